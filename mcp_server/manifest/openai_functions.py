"""OpenAI's strict mode has no optional parameter: it is required, and may be null."""

from typing import Any


def tool_from(definition: dict[str, Any]) -> dict[str, Any]:
    """Takes the bare function, or either wrapping: that of Chat Completions or that of Responses."""
    function = definition.get("function", definition)
    tool = {key: function[key] for key in ("name", "description") if key in function}
    return tool | ({"input_schema": _relaxed(function["parameters"])} if function.get("parameters") else {})


def _relaxed(schema: Any) -> Any:
    if not isinstance(schema, dict):
        return schema
    schema = dict(schema)
    if properties := schema.get("properties"):
        optional = {
            name: inner for name, each in properties.items() if (inner := _without_null(each)) is not None
        }
        schema["properties"] = properties | optional
        schema["required"] = [name for name in schema.get("required", []) if name not in optional]
    for key in schema.keys() & {"properties", "$defs"}:
        schema[key] = {name: _relaxed(inner) for name, inner in schema[key].items()}
    if "items" in schema:
        schema["items"] = _relaxed(schema["items"])
    if "anyOf" in schema:
        schema["anyOf"] = [_relaxed(choice) for choice in schema["anyOf"]]
    return schema


def _without_null(schema: Any) -> dict[str, Any] | None:
    """None if it does not allow null."""
    if not isinstance(schema, dict):
        return None
    kept, allows_null = dict(schema), schema.get("nullable") is True
    for key, null in (("type", "null"), ("enum", None), ("anyOf", {"type": "null"})):
        if isinstance(choices := schema.get(key), list) and null in choices:
            kept[key], allows_null = [choice for choice in choices if choice != null], True
    kept.pop("nullable", None)
    if kept.get("default", "") is None:
        del kept["default"]
    if isinstance(kept.get("type"), list) and len(kept["type"]) == 1:
        [kept["type"]] = kept["type"]
    if len(kept.get("anyOf", [])) == 1:
        kept = kept.pop("anyOf")[0] | kept
    return kept if allows_null else None
