"""The inline editor of an input contract. An object holds parameters, and a list holds one shape."""

from typing import Any

from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from integrations.admin.structure.nodes import ABSENT, Group, Node, Rows, Single, Value, literal
from integrations.plain_data import as_text

_TYPES = {
    "string": _("Text"),
    "integer": _("Integer"),
    "number": _("Number"),
    "decimal": _("Decimal"),
    "boolean": _("Yes or no"),
    "date": _("Date"),
    "date-time": _("Date and time"),
    "list": _("List"),
    "object": _("Object"),
}
_TEXTS = ("string", "date", "date-time")
_SINGLE_VALUES = (*_TEXTS, "integer", "number", "decimal")
_RANGED = (*_SINGLE_VALUES, "list")


class Shape(Group):
    def read(self, data: QueryDict, name: str, stored: Any) -> Any:
        shape = super().read(data, name, stored)

        def typed(value: Any) -> Any:
            """007 stays 007 for a text."""
            return as_text(value) if shape.get("type") in _TEXTS else literal(as_text(value))

        if shape.get("default") is not None:
            shape["default"] = typed(shape["default"])
        if shape.get("values"):
            shape["values"] = [typed(value) for value in shape["values"]]
        if "alias" in shape:
            shape["alias"] = shape["alias"].strip()
        left_blank = "alias" in self.children and not any(
            shape[key] for key in shape.keys() - {"type", "required"}
        )
        return ABSENT if left_blank else shape


def _parameters(**more: Any) -> Rows:
    return Rows(make_row=lambda: _PARAMETER, **more)


_TYPE = Value(label=_("Type"), choices=list(_TYPES.items()), default="string")
_DETAILS: dict[str, Node] = {
    "description": Value(label=_("Description"), default=""),
    "min": Value(
        label=_("Minimum (value or length)"), kind="number", nullable=True, for_types=_RANGED, folded=True
    ),
    "max": Value(
        label=_("Maximum (value or length)"), kind="number", nullable=True, for_types=_RANGED, folded=True
    ),
    "values": Rows(
        label=_("Allowed values"),
        make_row=Value,
        nullable=True,
        for_types=(*_SINGLE_VALUES, "boolean"),
        folded=True,
    ),
    "items": Single(label=_("Each item"), make_row=lambda: _ITEM, required=True, for_types=("list",)),
    "fields": _parameters(label=_("Fields"), add_label=_("Add field"), nullable=True, for_types=("object",)),
}
_ITEM: Node = Shape(children={"type": _TYPE, **_DETAILS})
_PARAMETER = Shape(
    children={
        "alias": Value(label=_("Alias"), required=True),
        "type": _TYPE,
        "required": Value(label=_("Required"), kind="switch"),
        "default": Value(label=_("Default"), nullable=True, folded=True),
        **_DETAILS,
    }
)

PARAMETERS = _parameters(add_label=_("Add parameter"))
