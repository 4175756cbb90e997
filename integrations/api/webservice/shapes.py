"""A contract as XML elements: the one description behind both the WSDL and the reading of a request."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from integrations import exact_json, xml_data
from integrations.contracts import Contract
from integrations.contracts.navigation import Schema, flatten, types_of
from integrations.contracts.portable import MAX_NODES, PROPERTY_NAME

JSON_TEXT = "json"  # what XML Schema cannot describe travels as JSON in a string
_SCALARS = {"string": "string", "integer": "integer", "number": "decimal", "boolean": "boolean"}
_FORMATS = {"date": "date", "date-time": "dateTime"}


def xml_name(name: str) -> str:
    """An XML name cannot start with a digit, `-` or `.`; this is the escape that .NET and SQL use."""
    return name if name[0].isalpha() or name[0] == "_" else f"_x{ord(name[0]):04X}_{name[1:]}"


def code_of(element_name: str) -> str:
    return re.sub(r"^_x(00(?:3[0-9]|2D))_", lambda found: chr(int(found[1], 16)), element_name)


@dataclass
class Shape:
    kind: str  # "object", "array", JSON_TEXT or a type of XML Schema
    schema: Schema
    members: dict[str, "Shape"] = field(default_factory=dict)  # an array has one, `item`

    @classmethod
    def of(cls, contract: Contract) -> "Shape":
        shape = _unfold(contract.schema, contract.schema, frozenset(), itertools.count())
        return shape if shape.kind == "object" else cls("object", shape.schema)

    def read(self, data: Any) -> Any:
        """An element's content as the contract's value. What does not fit is left for the check to name."""
        if self.kind in ("object", "array"):
            data = {} if isinstance(data, str) and not data.strip() else data
            if not isinstance(data, dict):
                return data
            members = self._read_members(data)
            return members.get("item", []) if self.kind == "array" and members.keys() <= {"item"} else members
        if not isinstance(data, str) or self.kind == "string":
            return data
        if self.kind in ("integer", "decimal"):
            return xml_data.read_number(data)
        if self.kind == "boolean":
            return xml_data.read_boolean(data)
        try:
            return exact_json.loads(data) if self.kind == JSON_TEXT else data.strip()
        except exact_json.InvalidJson:
            return data

    def _read_members(self, data: dict[str, Any]) -> dict[str, Any]:
        rest, members = dict(data), {}
        for name, shape in self.members.items():
            is_given = xml_name(name) in rest
            found = rest.pop(xml_name(name), [])
            repeated = (
                shape if self.kind == "array" else shape.members["item"] if shape.kind == "array" else None
            )
            if repeated and (is_given or name in self.schema.get("required", ())):
                members[name] = [
                    repeated.read(each) for each in (found if isinstance(found, list) else [found])
                ]
            elif is_given:
                members[name] = shape.read(found)
        return rest | members


def _unfold(original: Any, root: Schema, ancestors: frozenset[int], nodes: Iterator[int]) -> Shape:
    schema = flatten(original, root)
    types = [name for name in types_of(schema) if name != "null"] or ["object"] * ("properties" in schema)
    kind = types[0] if len(types) == 1 else None
    if kind in _SCALARS:
        return Shape(
            _FORMATS.get(schema.get("format", ""), kind) if kind == "string" else _SCALARS[kind], schema
        )
    inner = {"item": schema.get("items")} if kind == "array" else schema.get("properties")
    if not kind or not inner or id(original) in ancestors or next(nodes) > MAX_NODES:
        return Shape(JSON_TEXT, schema)
    if not all(map(PROPERTY_NAME.fullmatch, inner)):
        return Shape(JSON_TEXT, schema)
    ancestors |= {id(original)}
    return Shape(kind, schema, {name: _unfold(each, root, ancestors, nodes) for name, each in inner.items()})
