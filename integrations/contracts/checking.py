"""Checks a value against a schema, and words each problem so that an agent can correct it."""

from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from typing import Any

import jsonschema_rs

from integrations import exact_json
from integrations.contracts.conversion import Conversion, Overgrown
from integrations.contracts.navigation import Schema, flatten, schema_at
from integrations.contracts.wording import describe

MAX_PROBLEMS = 50
_MORE = "There may be more problems."
_SHOWN_CHARACTERS = 60
_FULL_REPORT_BYTES = 100_000  # the library builds every error at once, and a long list can hold millions
_SELF_EXPLANATORY = {
    *("type", "enum", "format", "minimum", "maximum", "formatMinimum", "formatMaximum"),
    *("minLength", "maxLength", "minItems", "maxItems"),
}


class _NotBefore:
    def __init__(self, parent: Schema, bound: str, path: Any) -> None:
        self.bound = datetime.fromisoformat(bound.upper())

    def out_of_range(self, moment: datetime) -> bool:
        return moment < self.bound

    def validate(self, value: Any) -> None:
        if isinstance(value, str) and self.out_of_range(datetime.fromisoformat(value.upper())):
            raise ValueError("out of range")


class _NotAfter(_NotBefore):
    def out_of_range(self, moment: datetime) -> bool:
        return moment > self.bound


class Checker:
    def __init__(self, schema: Schema) -> None:
        """Raises ValueError if the schema is not valid, or refers to anything outside itself."""
        self.schema = schema
        self._validator = jsonschema_rs.validator_for(
            schema,
            offline=True,
            validate_formats=True,
            keywords={"formatMinimum": _NotBefore, "formatMaximum": _NotAfter},
            pattern_options=jsonschema_rs.RegexOptions(),  # linear time, whatever the pattern
        )

    def check(self, value: Any, name: str = "") -> tuple[Any, list[str]]:
        """The value with lossless conversions and defaults applied, and what is still wrong with it."""
        try:
            value = Conversion(self.schema).convert(value, self.schema)
        except Overgrown as error:
            return value, [f"{_spell(name, [])} is too large. {error}"]
        return value, self.problems(value, name)

    def problems(self, value: Any, name: str = "") -> list[str]:
        """What is wrong with the value just as it is."""
        if self._validator.is_valid(value):
            return []
        if len(exact_json.encode(value)) > _FULL_REPORT_BYTES:
            return [*self._first_problem(value, name), _MORE]
        found = (text for error in self._validator.iter_errors(value) for text in self._word(error, name))
        return [*dict.fromkeys(islice(found, MAX_PROBLEMS)), *([_MORE] if any(found) else [])]

    def _first_problem(self, value: Any, name: str) -> Iterator[str]:
        try:
            self._validator.validate(value)
        except jsonschema_rs.ValidationError as error:
            yield from self._word(error, name)

    def misfit_defaults(self) -> list[str]:
        """The arguments whose own default breaks the schema."""
        errors = self._validator.iter_errors(Conversion(self.schema).convert({}, self.schema))
        return sorted({str(error.instance_path[0]) for error in errors if error.instance_path})

    def _word(self, error: jsonschema_rs.ValidationError, name: str) -> Iterator[str]:
        path = error.instance_path
        schema = schema_at(self.schema, path)
        properties = schema.get("properties", {})
        keyword, facts = error.kind.name, error.kind.as_dict()
        if keyword == "required":
            wanted = describe(flatten(properties.get(facts["property"], {}), self.schema))
            yield f"{_spell(name, [*path, facts['property']])} is required: {wanted}."
        elif keyword in ("additionalProperties", "unevaluatedProperties"):
            allowed = f"Allowed: {', '.join(properties)}." if properties else "None is allowed."
            extra = [_spell(name, [*path, key]) for key in facts["unexpected"][:MAX_PROBLEMS]]
            yield f"{', '.join(extra)}: no such argument. {allowed}"
        elif keyword in _SELF_EXPLANATORY and "type" in schema:
            yield f"{_spell(name, path)} must be {describe(schema)}; got {_short(error.instance)}."
        else:
            yield f"{_spell(name, path)}: {_cut(error.message, 300)}."


def _spell(name: str, path: list[str | int]) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{_cut(step, _SHOWN_CHARACTERS)}" for step in path)
    return (name + "".join(steps)).removeprefix(".") or "The input"


def _short(value: Any) -> str:
    text = exact_json.dumps(value)
    # Half of a long value could be half of a secret, which the scan would no longer recognise.
    return text if len(text) <= _SHOWN_CHARACTERS else f"a value of {len(text)} characters"


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else f"…{text[-length:].partition(' ')[2]}"
