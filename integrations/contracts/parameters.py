"""A parameter as an operator declares it, and the JSON Schema it stands for."""

from collections import Counter
from decimal import Decimal
from typing import Annotated, Any, Literal, Self

from django.utils.translation import gettext as _
from pydantic import AfterValidator, BaseModel, ConfigDict, TypeAdapter, field_validator, model_validator

from integrations.contracts.checking import Checker
from integrations.contracts.portable import PROPERTY_NAME

Type = Literal["string", "integer", "number", "decimal", "boolean", "date", "date-time", "list", "object"]

_SCHEMAS: dict[str, dict[str, str]] = {
    "decimal": {"type": "number", "format": "decimal"},
    "date": {"type": "string", "format": "date"},
    "date-time": {"type": "string", "format": "date-time"},
    "list": {"type": "array"},
}
RANGE_KEYWORDS = {
    **dict.fromkeys(("integer", "number", "decimal"), ("minimum", "maximum")),
    **dict.fromkeys(("date", "date-time"), ("formatMinimum", "formatMaximum")),
    "string": ("minLength", "maxLength"),
    "list": ("minItems", "maxItems"),
}


def _unique_aliases(parameters: list["Parameter"]) -> list["Parameter"]:
    for alias, count in Counter(parameter.alias for parameter in parameters).items():
        if count > 1:
            raise ValueError(_("The alias %s is used twice.") % alias)
    return parameters


Parameters = Annotated[list["Parameter"], AfterValidator(_unique_aliases)]


class Shape(BaseModel):
    """What a value may be. `min` and `max` bound a number or a date, or a text's or a list's length."""

    model_config = ConfigDict(extra="forbid")

    type: Type = "string"
    description: str = ""
    min: Any = None
    max: Any = None
    values: list[Any] | None = None
    items: "Shape | None" = None
    fields: Parameters | None = None  # an object without them is open to any keys

    @field_validator("items", mode="before", json_schema_input_type="Type | Shape | None")
    @classmethod
    def _type_name_is_enough(cls, items: Any) -> Any:
        return {"type": items} if isinstance(items, str) else items

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if (self.type == "list") != (self.items is not None):
            raise ValueError("A list needs `items`, its item type, and nothing else takes it.")
        if self.fields is not None and self.type != "object":
            raise ValueError("Only an object has `fields`.")
        self._settle_range()
        if self.values is not None:
            if not self.values or self.type in ("list", "object"):
                raise ValueError("`values` needs at least one value, and does not suit a list or an object.")
            unrestricted = self.model_copy(update={"values": None}).json_schema()
            self.values = [_fitted(value, unrestricted, "values") for value in self.values]
        return self

    def _settle_range(self) -> None:
        if self.min is None and self.max is None:
            return
        if self.type not in RANGE_KEYWORDS:
            raise ValueError(f"`min` and `max` do not suit the type {self.type}.")
        is_length = self.type in ("string", "list")
        bound: dict[str, Any] = {"type": "integer", "minimum": 0} if is_length else self._bare_schema()
        if self.min is not None:
            self.min = _fitted(self.min, bound, "min")
            bound["minimum" if is_length else RANGE_KEYWORDS[self.type][0]] = self.min
        if self.max is not None:
            self.max = _fitted(self.max, bound, "max")

    def _bare_schema(self) -> dict[str, Any]:
        return dict(_SCHEMAS.get(self.type) or {"type": self.type})

    def json_schema(self) -> dict[str, Any]:
        schema = self._bare_schema() if self.fields is None else object_schema(self.fields)
        if self.description:
            schema["description"] = self.description
        for keyword, bound in zip(RANGE_KEYWORDS.get(self.type, ()), (self.min, self.max), strict=False):
            if bound is not None:
                schema[keyword] = bound
        if self.values is not None:
            schema["enum"] = self.values
        if self.items:
            schema["items"] = self.items.json_schema()
        return schema


class Parameter(Shape):
    alias: str
    required: bool = False
    default: Any = None

    @field_validator("alias")
    @classmethod
    def _clients_accept_it(cls, alias: str) -> str:
        if not PROPERTY_NAME.fullmatch(alias):
            raise ValueError("An alias has 1 to 64 ASCII letters, digits, `_`, `-` or `.`.")
        return alias

    @model_validator(mode="after")
    def _default_fits(self) -> Self:
        if self.default is not None:
            self.default = _fitted(self.default, Shape.json_schema(self), "default")
        return self

    def json_schema(self) -> dict[str, Any]:
        schema = super().json_schema()
        return schema if self.default is None else schema | {"default": self.default}


def object_schema(parameters: list[Parameter]) -> dict[str, Any]:
    properties = {parameter.alias: parameter.json_schema() for parameter in parameters}
    schema = {"type": "object", "properties": properties, "additionalProperties": False}
    required = [each.alias for each in parameters if each.required and each.default is None]
    return schema | {"required": required} if required else schema


def _fitted(value: Any, schema: dict[str, Any], name: str) -> Any:
    value, problems = Checker(schema).check(Decimal(repr(value)) if isinstance(value, float) else value, name)
    if problems:
        raise ValueError(" ".join(problems))
    return value


Shape.model_rebuild()
Parameter.model_rebuild()
parse_parameters = TypeAdapter[list[Parameter]](Parameters).validate_python


def stored_form(shape: Shape) -> dict[str, Any]:
    """One spelling for each meaning, in reading order, so that history and Packs show real changes only."""
    order = ("alias", "type", "required", "default", "min", "max", "values", "description")
    given = shape.model_dump(exclude_defaults=True, exclude={"items", "fields"}) | {"type": shape.type}
    stored = {key: given[key] for key in order if key in given}
    if shape.items:
        stored["items"] = stored_form(shape.items)
    if shape.fields is not None:
        stored["fields"] = [stored_form(field) for field in shape.fields]
    return stored
