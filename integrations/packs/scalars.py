"""What an unquoted value means. Where text is wanted, `007`, `NO` and `1.10` are that text."""

import re
from typing import Any

from integrations import exact_json
from integrations.contracts.navigation import Schema, flatten, types_of

_NULLS = ("", "~", "null", "Null", "NULL")
_BOOLEANS = {"true": True, "True": True, "TRUE": True, "false": False, "False": False, "FALSE": False}
_NUMBER = re.compile(r"([-+]?)(0|[1-9][0-9]*|(?=\.))(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_HEXADECIMAL = re.compile(r"0x[0-9a-fA-F]{1,64}")


class Unquoted(str):
    __slots__ = ()


def meaning(text: str) -> Any:
    """By YAML 1.2, except that fractions are exact and digits after a leading zero are text."""
    if text in _NULLS:
        return None
    if text in _BOOLEANS:
        return _BOOLEANS[text]
    if number := _NUMBER.fullmatch(text):
        sign, whole, fraction, exponent = number.groups("")
        try:
            return exact_json.loads(f"{sign.strip('+')}{whole or 0}{fraction}{exponent}")
        except exact_json.InvalidJson:
            return str(text)
    return int(text, 16) if _HEXADECIMAL.fullmatch(text) else str(text)


def settle(value: Any, schema: Any = None, root: Schema | None = None) -> Any:
    """A copy of the value in which nothing is `Unquoted` any more."""
    root = root or schema or {}
    schema = flatten(schema, root)
    if isinstance(value, dict):
        properties, others = schema.get("properties", {}), schema.get("additionalProperties")
        if "values" in properties and "fields" in properties and value.get("type", "string") == "string":
            properties = properties | _OF_A_TEXT_PARAMETER
        return {key: settle(inner, properties.get(key, others), root) for key, inner in value.items()}
    if isinstance(value, list):
        return [settle(item, schema.get("items"), root) for item in value]
    if not isinstance(value, Unquoted):
        return value
    is_text = types_of(schema) == ["string"] and value not in ("", "~", "null")
    return str(value) if is_text else meaning(value)


_OF_A_TEXT_PARAMETER = {"default": {"type": "string"}, "values": {"items": {"type": "string"}}}
