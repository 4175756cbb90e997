"""Models send "5", "true" and "[1,2]" for typed values. Converts where nothing is lost."""

from copy import deepcopy
from decimal import Decimal
from typing import Any

from integrations import exact_json
from integrations.contracts.navigation import Schema, flatten, types_of

_PYTHON_TYPES: dict[str, tuple[type, ...]] = {
    "integer": (int, Decimal),
    "number": (int, Decimal),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
}


class Overgrown(ValueError):
    def __init__(self) -> None:
        super().__init__(f"Its defaults and exponents would add more than {exact_json.MAX_BYTES >> 20} MB.")


class Conversion:
    """Of one value. A list of `{}` or of `1e400` grows many times over, so growth is counted."""

    __slots__ = ("_room", "_root")

    def __init__(self, root: Schema) -> None:
        self._root, self._room = root, exact_json.MAX_BYTES

    def convert(self, value: Any, schema: Any, depth: int = 0) -> Any:
        """What cannot be converted is left for the check to name. Raises Overgrown."""
        if depth > exact_json.MAX_DEPTH:  # text that holds JSON can nest further than its envelope did
            return value
        schema = flatten(schema, self._root)
        types = types_of(schema)
        if type(value) is str:
            if not types or "string" in types:
                return value
            value = _parsed(value, types)
        kind = type(value)
        if kind is dict and ("properties" in schema or "additionalProperties" in schema):
            return self._convert_object(value, schema, depth)
        if kind is list and "items" in schema and "prefixItems" not in schema:
            items = flatten(schema["items"], self._root)
            return [self.convert(item, items, depth + 1) for item in value]
        if (kind is int or kind is Decimal) and "number" not in types:
            if "integer" in types and kind is int:
                return value
            if "integer" in types and value == value.to_integral_value():
                self._grow(value.adjusted())
                return int(value)
            if "string" in types:
                return exact_json.dumps(value)
        return value

    def _convert_object(self, given: dict[str, Any], schema: Schema, depth: int) -> dict[str, Any]:
        properties = schema.get("properties", {})
        converted = {}
        for name, value in given.items():
            if name not in properties:
                others = None if "patternProperties" in schema else schema.get("additionalProperties")
                converted[name] = self.convert(value, others, depth + 1) if others else value
            elif value is not None:
                converted[name] = self.convert(value, properties[name], depth + 1)
            elif name in schema.get("required", ()):  # null for an optional argument means absent
                converted[name] = None
        for name, declared in properties.items():
            if (
                name not in converted
                and (default := flatten(declared, self._root).get("default")) is not None
            ):
                self._grow(len(exact_json.encode({name: default})))
                converted[name] = deepcopy(default) if type(default) in (dict, list) else default
        return converted

    def _grow(self, size: int) -> None:
        self._room -= max(size, 0)
        if self._room < 0:
            raise Overgrown


def _parsed(text: str, types: list[str]) -> Any:
    try:
        parsed = exact_json.loads(text.lower() if "boolean" in types and len(text) <= 5 else text)
    except exact_json.InvalidJson:
        return text
    return parsed if any(type(parsed) in _PYTHON_TYPES.get(name, ()) for name in types) else text
