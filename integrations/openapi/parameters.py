"""A JSON Schema as parameters, which are easier to edit, where they can say all that it says."""

from typing import Any

from integrations.contracts import parse_parameters
from integrations.contracts.navigation import Schema
from integrations.contracts.parameters import RANGE_KEYWORDS, stored_form


def as_parameters(schema: Schema) -> list[dict[str, Any]] | None:
    try:
        return [stored_form(parameter) for parameter in parse_parameters(_fields(schema))]
    except ValueError:
        return None


def _fields(schema: Schema) -> list[dict[str, Any]]:
    properties, required = schema.get("properties", {}), schema.get("required", [])
    if schema.get("additionalProperties") or set(required) - set(properties):
        raise ValueError("it takes keys that it does not declare")
    return [
        {"alias": name, "required": name in required} | _shape(inner) for name, inner in properties.items()
    ]


def _shape(schema: Schema) -> dict[str, Any]:
    rest = dict(schema)
    kind = rest.pop("type", None)
    if not isinstance(kind, str):
        raise ValueError("it has no single type")
    kind = "list" if kind == "array" else rest.pop("format", kind)
    shape = {"type": kind, "description": rest.pop("description", ""), "values": rest.pop("enum", None)}
    for key, keyword in zip(("min", "max"), RANGE_KEYWORDS.get(kind, ()), strict=False):
        shape[key] = rest.pop(keyword, None)
    if kind == "list":
        shape["items"] = _shape(rest.pop("items"))
    elif kind == "object" and "properties" in rest:
        shape["fields"] = _fields(rest)
        rest = {
            key: to
            for key, to in rest.items()
            if key not in ("properties", "required", "additionalProperties")
        }
    elif rest.get("additionalProperties") is True:
        del rest["additionalProperties"]
    if rest:
        raise ValueError("it has a rule that a parameter cannot hold")
    return shape
