"""Drafts parameters from a sample of the input, for a person to correct."""

import re
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from typing import Any

from integrations import exact_json, media, xml_data

_DATE = re.compile(r"\d{4}-\d\d-\d\d(?P<time>T\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d))?")


def parameters_from_sample(sample: str) -> list[dict[str, Any]]:
    """Takes a JSON object, a list of them, or XML. Raises ValueError."""
    sample = sample.removeprefix("\ufeff").strip()
    data = xml_data.to_data(media.parse_xml(sample)) if sample.startswith("<") else exact_json.loads(sample)
    records = data if isinstance(data, list) else [data]
    if not all(isinstance(record, dict) for record in records) or not any(records):
        raise ValueError("it has no named values")
    return _fields(records)


def _fields(records: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """A key is required if every record gives it a value."""
    seen: dict[str, list[Any]] = {}
    for record in records:
        for key, value in record.items():
            seen.setdefault(key, []).extend([] if value is None else [value])
    return [
        {"alias": key, "required": len(values) == len(records), **_shape(values)}
        for key, values in seen.items()
    ]


def _shape(values: list[Any]) -> dict[str, Any]:
    types = set(map(_type_of, values))
    if "list" in types:  # in XML, a repeating element may occur once
        items = [item for value in values for item in (value if isinstance(value, list) else [value])]
        return {"type": "list", "items": _shape([item for item in items if item is not None])}
    if types == {"object"}:
        return {"type": "object", "fields": _fields(values) or None}
    if types == {"integer", "number"}:
        return {"type": "number"}
    return {"type": types.pop() if len(types) == 1 else "string"}


def _type_of(value: Any) -> str:
    if isinstance(value, str) and (match := _DATE.fullmatch(value)):
        with suppress(ValueError):
            datetime.fromisoformat(value)
            return "date-time" if match["time"] else "date"
    names = {bool: "boolean", int: "integer", Decimal: "number", list: "list", dict: "object"}
    return names.get(type(value), "string")
