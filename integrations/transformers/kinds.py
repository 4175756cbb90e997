"""The three kinds of Transformer. Each is compiled once, and gives data or a finished body."""

from abc import ABC, abstractmethod
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, model_validator

from integrations import expressions, media
from integrations.expressions import NOTHING, Expression, ExpressionError
from integrations.plain_data import to_plain
from integrations.sandbox import Script, ScriptError
from integrations.templating import meter
from integrations.templating.compiler import FAULTS, describe
from integrations.templating.template import Template

NAMES = {"input"}


class TransformerError(ValueError):
    pass


class Body(str):
    """Text that is sent as it is."""


class Transformer(ABC):
    @abstractmethod
    async def _apply(self, given: Any) -> Any: ...

    async def apply(self, given: Any) -> Any:
        """Plain data, or a Body. Raises TransformerError."""
        try:
            return await self._apply(given)
        except (ExpressionError, ScriptError) as error:
            raise TransformerError(str(error)) from None
        except meter.OutOfTime as error:
            raise TransformerError(f"The mapping failed: {error}.") from None

    @property
    def always_gives(self) -> set[str] | None:
        """The names that an operation can count on afterwards; None means unknown."""
        return None


class MappingTransformer(Transformer):
    def __init__(self, fields: dict[str, Any]) -> None:
        self._fields = _compile(to_plain(fields), "")

    async def _apply(self, given: Any) -> Any:
        return await meter.run_without_blocking(lambda: _fill(self._fields, {"input": given}, ""))

    @property
    def always_gives(self) -> set[str] | None:
        return set(self._fields)


def _compile(shape: Any, path: str) -> Any:
    if isinstance(shape, dict):
        return {name: _compile(inner, f"{path}.{name}") for name, inner in shape.items()}
    if isinstance(shape, list):
        return [_compile(inner, path) for inner in shape]
    if not isinstance(shape, str):
        return shape
    try:
        expression = Expression(shape, strict=True)
        expressions.refuse_unknown(f"`{shape}`", expression.variables, NAMES)
    except ExpressionError as error:
        raise ExpressionError(f"{path[1:]}: {error}") from None
    return expression


def _fill(shape: Any, context: dict[str, Any], path: str) -> Any:
    if isinstance(shape, Expression):
        try:
            return shape.value(context)
        except meter.OutOfTime:
            raise
        except FAULTS as fault:
            raise ExpressionError(f"The mapping failed at {path[1:]}: {describe(fault)}.") from None
    if isinstance(shape, dict):
        pairs = ((name, _fill(inner, context, f"{path}.{name}")) for name, inner in shape.items())
        return {name: value for name, value in pairs if value is not NOTHING}
    if isinstance(shape, list):
        return [value for inner in shape if (value := _fill(inner, context, path)) is not NOTHING]
    return shape


class TemplateTransformer(Transformer):
    def __init__(self, source: str, content_type: str) -> None:
        self._template = Template(source, content_type, NAMES)

    async def _apply(self, given: Any) -> Any:
        return Body(await self._template.render(input=given))


class ScriptTransformer(Transformer):
    def __init__(self, source: str, content_type: str) -> None:
        self._script, self._content_type = Script(source), content_type

    async def _apply(self, given: Any) -> Any:
        return await self._script.run({"input": given}, convert=self._convert)

    def _convert(self, result: Any) -> Any:
        if not isinstance(result, str | dict | list | tuple):
            raise ValueError("it must return a dict, a list, or the finished body as text")
        result = to_plain(result)
        if not isinstance(result, str):
            return result
        try:
            media.check_body(result, self._content_type)
        except ValueError as error:
            raise ValueError(f"it is not {self._content_type}: {error}") from None
        return Body(result)


class TransformerSpec(BaseModel):
    """A Transformer as it is stored, and as a Pack writes it."""

    model_config = ConfigDict(extra="forbid")

    mapping: dict[str, Any] | None = Field(None, description="Each field's Jinja expression.")
    template: str | None = Field(None, description="A Jinja template of the whole body.")
    script: str | None = Field(None, description="Python that returns the new payload.")

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> "TransformerSpec":
        given = [each for each in (self.mapping, self.template, self.script) if each is not None]
        if len(given) != 1 or not given[0]:
            raise ValueError("Give exactly one of mapping, template and script, and not an empty one.")
        return self

    def compile(self, content_type: str) -> Transformer:
        """Raises ValueError."""
        if self.mapping is not None:
            return MappingTransformer(self.mapping)
        if self.template is not None:
            return TemplateTransformer(self.template, content_type)
        return ScriptTransformer(str(self.script), content_type)
