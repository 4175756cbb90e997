"""Finding one's way in a JSON Schema that uses references and `allOf`."""

from typing import Any
from urllib.parse import unquote

Schema = dict[str, Any]

_JSON_TYPES = {
    str: "string",
    bool: "boolean",
    int: "integer",
    list: "array",
    dict: "object",
    type(None): "null",
}


def flatten(schema: Any, root: Schema, seen: frozenset[str] = frozenset()) -> Schema:
    """One level of a schema, with its reference, its `allOf` and an "or null" choice folded in.

    Good for converting and describing a value. Validation always uses the schema as it was written.
    """
    if not isinstance(schema, dict):
        return {}
    if "$ref" not in schema and "allOf" not in schema and "anyOf" not in schema and "oneOf" not in schema:
        return schema
    own = dict(schema)
    parts = list(own.pop("allOf", []))
    for keyword in ("anyOf", "oneOf"):
        choices = [choice for choice in own.get(keyword, []) if choice != {"type": "null"}]
        if len(choices) == 1:
            parts += choices
            del own[keyword]
        elif choices and all(isinstance(choice, dict) and types_of(choice) for choice in choices):
            parts.insert(
                0, {"type": list(dict.fromkeys(name for each in choices for name in types_of(each)))}
            )
    if (reference := own.pop("$ref", None)) and reference not in seen:
        parts.append(_follow(reference, root))
        seen |= {reference}
    merged: Schema = {}
    for part in [*(flatten(part, root, seen) for part in parts), own]:
        properties = all_properties(merged, part)
        required = list(dict.fromkeys(merged.get("required", []) + part.get("required", [])))
        merged |= part | {key: to for key, to in (("properties", properties), ("required", required)) if to}
    return merged


def all_properties(first: Schema, second: Schema) -> Schema:
    """Of two schemas that both apply. A property that both declare must fit both."""
    properties = dict(first.get("properties", {}))
    for name, inner in second.get("properties", {}).items():
        properties[name] = {"allOf": [properties[name], inner]} if name in properties else inner
    return properties


def _follow(reference: str, root: Schema) -> Any:
    if reference != "#" and not reference.startswith("#/"):
        return {}
    target: Any = root
    for step in unquote(reference).split("/")[1:]:
        key = step.replace("~1", "/").replace("~0", "~")
        target = target[int(key)] if isinstance(target, list) else target.get(key, {})
    return target


def schema_at(root: Schema, path: list[str | int]) -> Schema:
    schema = flatten(root, root)
    for step in path:
        inner = schema.get("items") if isinstance(step, int) else schema.get("properties", {}).get(step)
        schema = flatten(inner, root)
    return schema


def types_of(schema: Schema) -> list[str]:
    declared = schema.get("type")
    if declared is None:
        values = [schema["const"]] if "const" in schema else schema.get("enum", ())
        return list(dict.fromkeys(_JSON_TYPES.get(type(value), "number") for value in values))
    return [declared] if isinstance(declared, str) else declared
