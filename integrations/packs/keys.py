"""A key of the Pack format: how one model field is read, written and described to editors."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

from django.core.exceptions import ObjectDoesNotExist
from django.db import models
from django.utils.translation import gettext as _
from pydantic import TypeAdapter
from pydantic import ValidationError as WrongType

from integrations import exact_json
from integrations.contracts.navigation import Schema, flatten, types_of
from integrations.models import Application, Delivery
from integrations.packs.scalars import settle

Describe = Callable[[Any], Schema]  # a Python type to its JSON Schema

_PYTHON_TYPES: dict[type, type] = {
    models.BooleanField: bool,
    models.IntegerField: int,
    models.FloatField: float,
    models.CharField: str,
    models.TextField: str,
}
_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


@cache
def schema_of(annotation: Any) -> Schema:
    return _adapter(annotation).json_schema()


class Missing(ValueError):
    """A reference to something that is neither in the hub nor, so far, taken from the Pack."""

    def __init__(self, model: type[models.Model], name: str) -> None:
        super().__init__(
            _("There is no %(noun)s %(name)s.") % {"noun": model._meta.verbose_name, "name": name}
        )
        self.target = (model, name)


@dataclass
class Key:
    """`Key("retry.attempts")` stands for the field `retry_attempts`, with its type, default and help text."""

    name: str
    field: str = ""
    holds: Any = None  # the Python type inside a JSON field, which decides what unquoted values mean
    harmless: bool = False  # a change to it leaves what an exposed tool does and accepts as it was
    always_written: bool = False  # exported even at its default
    kept_without: str = ""  # an entry without this key leaves the stored value, instead of the default

    def __post_init__(self) -> None:
        self.field = self.field or self.name.replace(".", "_")
        self.path = tuple(self.name.split("."))

    def python_type(self, row: Any) -> Any:
        field = row._meta.get_field(self.field)
        return self.holds or next((to for kind, to in _PYTHON_TYPES.items() if isinstance(field, kind)), Any)

    def read(self, given: Any, row: Any, found: dict[Any, Any]) -> Any:
        """The field's value. Raises ValueError. Earlier keys are set on `row`; `found` remembers look-ups."""
        wanted = self.python_type(row)
        schema = schema_of(wanted)
        value = settle(given, schema)
        if value is None:
            return row._meta.get_field(self.field).get_default()
        if wanted in _PYTHON_TYPES.values():
            return _simple(value, wanted)
        shape = types_of(flatten(schema, schema))
        if shape == ["array"] and not isinstance(value, list):
            raise ValueError(_("Give a list."))
        if shape == ["object"] and not isinstance(value, dict):
            raise ValueError(_("Give keys and values."))
        return value

    def write(self, row: Any) -> Any:
        value = getattr(row, self.field)
        if isinstance(value, float) and value.is_integer():
            return int(value)
        is_plain = value is None or type(value) in (str, int, bool)
        return value if is_plain else exact_json.load_stored(exact_json.dumps(value))

    def json_schema(self, model: Any, describe: Describe) -> Schema:
        field = model._meta.get_field(self.field)
        schema = describe(self.python_type(model))
        return schema | {"enum": [value for value, _label in field.choices]} if field.choices else schema


class Respelled(Key):
    """Validation stores it in one spelling. Knowing which spares an unchanged row that validation."""

    def respell(self, row: Any) -> Any:
        raise NotImplementedError


def _simple(value: Any, wanted: type) -> Any:
    advice = {
        bool: _("Give true or false."),
        int: _("Give a whole number."),
        float: _("Give a number, such as 2.5."),
        str: _("Give text. Put it in quotes if it starts with { or [."),
    }
    try:
        converted = _adapter(wanted).validate_python(value)
    except WrongType:
        raise ValueError(advice[wanted]) from None
    if (isinstance(value, bool) and wanted is not bool) or converted != converted:
        raise ValueError(advice[wanted])
    if wanted is str and "\0" in converted:
        raise ValueError(_("Text cannot hold the NUL character."))
    return converted


@dataclass
class Reference(Key):
    """A foreign key, written as its target's code or name. What has an Application is sought in the row's."""

    by: str = "code"

    def python_type(self, row: Any) -> Any:
        return str

    def read(self, given: Any, row: Any, found: dict[Any, Any]) -> Any:
        if not (name := super().read(given, row, found)):
            return None
        model = row._meta.get_field(self.field).related_model
        if not hasattr(model, "application"):
            return _find(model, name, found, **{self.by: name})
        owner = row.application.code
        return _find(model, f"{owner}/{name}", found, application__code=owner, **{self.by: name})

    def write(self, row: Any) -> Any:
        target = getattr(row, self.field, None)
        return target and getattr(target, self.by)


class Destinations(Key):
    def python_type(self, row: Any) -> Any:
        return list[str]

    def read(self, given: Any, row: Any, found: dict[Any, Any]) -> Any:
        destinations = []
        for name in super().read(given, row, found):
            if not isinstance(name, str) or name.count("/") != 1:
                raise ValueError(_("Write each destination as APPLICATION/DELIVERY."))
            owner, code = name.split("/")
            destinations.append(_find(Delivery, name, found, application__code=owner, code=code).pk)
        return destinations

    def write(self, row: Any) -> Any:
        return [str(destination) for destination in row.destinations()]


class ProducerTransformers(Key):
    """Written under each producer Application's code, and stored under its id."""

    def read(self, given: Any, row: Any, found: dict[Any, Any]) -> Any:
        specs = super().read(given, row, found)
        return {str(_find(Application, code, found, code=code).pk): spec for code, spec in specs.items()}

    def write(self, row: Any) -> Any:
        return {each.code: row.producer_transformers[str(each.pk)] for each in row.producers()}


def _find(model: Any, name: str, found: dict[Any, Any], /, **filters: str) -> Any:
    if (model, name) not in found:
        try:
            found[model, name] = model.objects.get(**filters)
        except (ObjectDoesNotExist, ValueError):
            raise Missing(model, name) from None
    return found[model, name]
