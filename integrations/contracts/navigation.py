"""Finding one's way in a JSON Schema that uses references and `allOf`."""

from typing import Any
from urllib.parse import unquote

Schema = dict[str, Any]


def flatten(schema: Any, root: Schema, seen: frozenset[str] = frozenset()) -> Schema:
    """One level of a schema, with its reference, its `allOf` and an "or null" choice folded in.

    Good for converting and describing a value. Validation always uses the schema as it was written.
    """
    if not isinstance(schema, dict):
        return {}
    if "$ref" not in schema and "allOf" not in schema and "anyOf" not in schema:
        return schema
    own = dict(schema)
    parts = list(own.pop("allOf", []))
    choices = [choice for choice in own.get("anyOf", []) if choice != {"type": "null"}]
    if len(choices) == 1:
        parts += choices
        del own["anyOf"]
    if (reference := own.pop("$ref", None)) and reference not in seen:
        parts.append(_follow(reference, root))
        seen |= {reference}
    merged: Schema = {}
    for part in [*(flatten(part, root, seen) for part in parts), own]:
        properties = merged.get("properties", {}) | part.get("properties", {})
        required = list(dict.fromkeys(merged.get("required", []) + part.get("required", [])))
        merged |= part | {key: to for key, to in (("properties", properties), ("required", required)) if to}
    return merged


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
    declared = schema.get("type", [])
    return [declared] if isinstance(declared, str) else declared
