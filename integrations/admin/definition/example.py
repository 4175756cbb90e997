from typing import Any

from integrations.contracts.navigation import Schema, flatten, types_of

_DEEPEST = 8  # a schema may refer to itself
_BY_FORMAT = {"date": "2030-01-31", "date-time": "2030-01-31T08:00:00Z"}


def example_of(schema: Any, root: Schema, depth: int = 0) -> Any:
    """A value of the right shape, for a person to edit before a preview."""
    schema = flatten(schema, root)
    kind = next(iter(types_of(schema)), "string")
    if depth > _DEEPEST:
        return None
    if schema.get("default") is not None or schema.get("enum"):
        return schema["default"] if schema.get("default") is not None else schema["enum"][0]
    if kind == "object":
        return {
            name: example_of(inner, root, depth + 1) for name, inner in schema.get("properties", {}).items()
        }
    if kind == "array":
        return [example_of(schema.get("items", {}), root, depth + 1)]
    if kind in ("integer", "number"):
        return schema.get("minimum", min(1, schema.get("maximum", 1)))
    if kind == "boolean":
        return True
    return schema.get("formatMinimum") or _BY_FORMAT.get(schema.get("format", ""), "example")
