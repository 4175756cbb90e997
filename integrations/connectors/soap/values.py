"""Values as a WSDL's types declare them. zeep alone would round a double and read "no" as true."""

import re
from typing import Any

from zeep import xsd

from integrations.xml_data import BOOLEANS, as_text, read_boolean, read_number

_NUMBER_TYPES = (xsd.Decimal, xsd.Float, xsd.Double)  # the integer types derive from Decimal


def fields_of(declared: Any) -> dict[str, Any]:
    """The child elements of a type, by name."""
    found = getattr(declared, "elements", ()) if isinstance(declared, xsd.ComplexType) else ()
    return {name: element for name, element in found if isinstance(element, xsd.Element)}


def spell(value: Any, declared: Any, name: str = "The input") -> Any:
    """An argument with its scalars as text, ready for zeep. Raises ValueError."""
    if isinstance(value, list):
        return [spell(each, declared, name) for each in value]
    if isinstance(value, dict):
        fields = fields_of(declared)
        return {key: spell(each, getattr(fields.get(key), "type", None), key) for key, each in value.items()}
    if value is None or value is xsd.SkipValue:
        return value
    text = as_text(value)
    if isinstance(declared, xsd.Boolean) and text not in BOOLEANS:
        raise ValueError(f"{name} must be true or false")
    if isinstance(declared, xsd.Integer) and not re.fullmatch(r"[+-]?[0-9]+", text):
        raise ValueError(f"{name} must be a whole number")
    return text


def conform(data: Any, declared: Any) -> Any:
    """XML read as text, given its declared lists, numbers and booleans. The undeclared stays as it came."""
    if fields := fields_of(declared):
        if isinstance(data, str) and not data.strip():
            data = {}
        if not isinstance(data, dict):
            return data
        for name, element in fields.items():
            if element.accepts_multiple:
                found = data.get(name, [])
                data[name] = [
                    conform(each, element.type) for each in (found if isinstance(found, list) else [found])
                ]
            elif name in data:
                data[name] = conform(data[name], element.type)
        return data
    if not isinstance(data, str):
        return data
    if isinstance(declared, xsd.Boolean):
        return read_boolean(data) if data else None
    if isinstance(declared, _NUMBER_TYPES):
        return read_number(data) if data else None
    return data
