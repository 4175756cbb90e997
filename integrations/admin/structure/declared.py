"""The nodes for whatever a pydantic model declares, so that no connector kind needs form code."""

from decimal import Decimal
from enum import Enum
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _
from pydantic import BaseModel
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from integrations.admin.structure.nodes import Group, Map, Node, Rows, Single, Value
from integrations.plain_data import as_text


@cache
def node_for(declaration: Any) -> Node:
    """`declaration` is a model, or a type such as list[Model]."""
    return _node(declaration)


def _node(annotation: Any, multiline: bool = False, **common: Any) -> Node:
    origin, arguments = get_origin(annotation) or annotation, get_args(annotation)
    if origin is Annotated:
        return _node(arguments[0], multiline, **common)
    if origin in (Union, UnionType):
        kinds = [each for each in arguments if each is not NoneType]
        common["nullable"] = len(kinds) < len(arguments)
        if len(kinds) == 1:
            return _node(kinds[0], multiline, **common)
        if all(get_origin(each) is Literal for each in kinds):
            return _choice([value for each in kinds for value in get_args(each)], common)
        return Value(kind="any", multiline=multiline, **common)
    if origin is Literal:
        return _choice(arguments, common)
    if origin in (list, tuple, set, frozenset):
        return Rows(make_row=lambda: _node(arguments[0] if arguments else Any), **common)
    if origin is dict:
        value = _node(arguments[1] if arguments else Any, label=_("Value"))
        return Map(make_row=lambda: Group(children={"key": Value(label=_("Name")), "value": value}), **common)
    if isinstance(origin, type) and issubclass(origin, Enum):
        return _choice([member.value for member in origin], common)
    if isinstance(origin, type) and issubclass(origin, BaseModel):
        if common.get("nullable"):
            return Single(make_row=lambda: node_for(origin), **common)
        fields = origin.model_fields.items()
        return Group(children={info.alias or name: _field(name, info) for name, info in fields}, **common)
    if origin is bool:
        yes_or_no = [(True, _("Yes")), (False, _("No"))]
        return (
            Value(choices=yes_or_no, **common) if common.get("nullable") else Value(kind="switch", **common)
        )
    if origin in (int, float, Decimal):
        return Value(kind="number", **common)
    return Value(kind="any" if origin is Any else "text", multiline=multiline, **common)


def _choice(values: Any, common: dict[str, Any]) -> Value:
    return Value(choices=[(value, _visible(value)) for value in values], **common)


def _visible(value: Any) -> str:
    """A tab or a line ending, as a CSV dialect offers, would be an empty-looking choice."""
    text = as_text(value)
    return text if text.strip() == text else repr(text)


def _field(name: str, info: FieldInfo) -> Node:
    common: dict[str, Any] = {
        "label": _(info.title or str(capfirst(name.replace("_", " ")))),
        "help": _(info.description) if info.description else "",
        "required": info.is_required(),
    }
    if not info.is_required():
        default = info.get_default(call_default_factory=True)
        common["default"] = default if isinstance(default, Decimal) else to_jsonable_python(default)
    extra = info.json_schema_extra
    return _node(info.annotation, isinstance(extra, dict) and bool(extra.get("multiline")), **common)
