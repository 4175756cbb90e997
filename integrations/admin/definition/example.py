from itertools import count
from typing import Any

from integrations import media
from integrations.contracts import FINISHED_BODY, Contract
from integrations.contracts.navigation import flatten, types_of

# A schema may refer to itself, many times at each level.
_DEEPEST, _MOST_NESTED_VALUES = 8, 300
_BODIES = {"json": "{}", "xml": "<example/>", "form": "example=1", "text": "example"}
_BY_FORMAT = {"date": "2030-01-31", "date-time": "2030-01-31T08:00:00Z"}


def example_of(contract: Contract) -> Any:
    """A value of the right shape, for a person to edit before a preview."""
    if contract.body_type:
        return {FINISHED_BODY: _BODIES[media.family(contract.body_type)]}
    root, nested = contract.schema, count()

    def example(schema: Any, depth: int) -> Any:
        if depth > _DEEPEST or (depth > 1 and next(nested) > _MOST_NESTED_VALUES):
            return None
        schema = flatten(schema, root)
        kind = next(iter(types_of(schema)), "string")
        if schema.get("default") is not None:
            return schema["default"]
        if schema.get("enum"):
            return schema["enum"][0]
        if kind == "object":
            found = {name: example(inner, depth + 1) for name, inner in schema.get("properties", {}).items()}
            return {name: value for name, value in found.items() if value is not None}
        if kind == "array":
            item = example(schema.get("items", {}), depth + 1)
            return [] if item is None else [item]
        if kind in ("integer", "number"):
            return schema.get("minimum", min(1, schema.get("maximum", 1)))
        if kind == "boolean":
            return True
        text = "example".ljust(min(schema.get("minLength", 0), 100), "x")[: schema.get("maxLength")]
        return schema.get("formatMinimum") or _BY_FORMAT.get(schema.get("format", ""), text)

    return example(root, 0)
