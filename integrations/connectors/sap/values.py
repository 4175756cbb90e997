"""ABAP's structures and tables as objects and lists, and the messages in RETURN."""

from typing import Any

from zeep import xsd

from integrations.connectors.soap.values import fields_of

_FAILING_TYPES = ("E", "A", "X")  # error, abort, exit


def _row_of(declared: Any) -> Any:
    """A table is an element that holds nothing but any number of `item`."""
    fields = fields_of(declared)
    return fields["item"].type if list(fields) == ["item"] and fields["item"].accepts_multiple else None


def parameters(arguments: dict[str, Any], input_type: Any) -> dict[str, Any]:
    """SAP sends a table back only if the request has it, RETURN included, so each is sent at least empty."""
    fields = fields_of(input_type)
    empty_tables: dict[str, Any] = {
        name: [] for name, field in fields.items() if _row_of(field.type) is not None
    }
    given = empty_tables | {name: value for name, value in arguments.items() if value is not None}
    return {name: _to_abap(value, getattr(fields.get(name), "type", None)) for name, value in given.items()}


def _to_abap(value: Any, declared: Any) -> Any:
    if isinstance(value, list) and (row := _row_of(declared)) is not None:
        return {"item": [_to_abap(each, row) for each in value]}
    if not isinstance(value, dict):
        return value
    # The WSDL calls every field of a structure required; SAP gives one that is left out its initial value.
    fields = fields_of(declared)
    return dict.fromkeys(fields, xsd.SkipValue) | {
        name: _to_abap(each, getattr(fields.get(name), "type", None))
        for name, each in value.items()
        if each is not None
    }


def from_abap(data: Any) -> Any:
    if isinstance(data, dict):
        if list(data) == ["item"] and isinstance(data["item"], list):
            return [from_abap(row) for row in data["item"]]
        return {name: from_abap(each) for name, each in data.items()}
    return data


def errors_in(result: Any) -> list[str]:
    """SAP's text for each failing row of RETURN, ET_RETURN and the like, a table or one structure."""
    errors = []
    for name, value in result.items() if isinstance(result, dict) else ():
        for row in (value if isinstance(value, list) else [value]) if "RETURN" in name.upper() else ():
            fields = {key.upper(): each for key, each in row.items()} if isinstance(row, dict) else {}
            if fields.get("TYPE") in _FAILING_TYPES:
                errors.append(
                    fields.get("MESSAGE") or f"SAP message {fields.get('ID')} {fields.get('NUMBER')}"
                )
    return errors
