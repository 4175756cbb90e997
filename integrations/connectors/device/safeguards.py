"""What an operator declares about a write, whatever the protocol."""

from collections import Counter
from collections.abc import Iterable
from decimal import Decimal
from typing import Any, Self

from django.utils.translation import gettext as _
from pydantic import Field, model_validator

from integrations.connectors.base import Options
from integrations.connectors.device.values import as_bool, as_number, shown
from integrations.connectors.named_values import value_named

Scalar = int | Decimal | bool | str
Point = dict[str, Any]  # one of the declarations below, as a request holds it


class Named(Options):
    name: str = Field(min_length=1, max_length=100, title="Name", description="Its key in input and replies.")


class Picking(Options):
    pick: str = Field(
        "",
        title="Picked by",
        description="An argument that gives the name, or the names, to read. Without it, all are read.",
    )


class Bounded(Named):
    min: Decimal | None = Field(None, title="Lowest value")
    max: Decimal | None = Field(None, title="Highest value")

    @model_validator(mode="after")
    def _bounds_are_in_order(self) -> Self:
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("`min` is above `max`.")
        return self

    def check_bounds(self, value: Any) -> None:
        for each in value if isinstance(value, list) else [value]:
            if self.min is not None and as_number(each) < self.min:
                raise ValueError(f"{shown(each)} is below the lowest value allowed, {shown(self.min)}")
            if self.max is not None and as_number(each) > self.max:
                raise ValueError(f"{shown(each)} is above the highest value allowed, {shown(self.max)}")


class Input(Bounded):
    value: Scalar | None = Field(
        None, title="Fixed value", description="Empty takes the argument of the same name."
    )

    def fit(self, value: Any) -> Any:
        """The value as the device will hold it, as far as is known without asking. Raises ValueError."""
        raise NotImplementedError

    def filled(self, given: Any) -> Point:
        wanted = value_named(self.name, given) if self.value is None else self.value
        try:
            if wanted is None:
                raise ValueError("null cannot be written")
            self.check_bounds(wanted)
            self.check_bounds(value := self.fit(wanted))
        except ValueError as error:
            raise ValueError(f"{self.name}: {error}.") from None
        return self.model_dump(exclude_defaults=True) | {"value": value}


class Target(Input):
    max_step: Decimal | None = Field(
        None, gt=0, title="Largest step", description="How far one write may move it from its current value."
    )
    read_back: bool = Field(
        True, title="Read back", description="Switch off for a command that the device clears by itself."
    )


class Condition(Bounded):
    equals: Scalar | None = Field(None, title="Must equal")
    one_of: list[Scalar] = Field([], title="Must be one of")

    @model_validator(mode="after")
    def _asks_something(self) -> Self:
        if self.equals is None and not self.one_of and self.min is None and self.max is None:
            raise ValueError("A precondition needs `equals`, `one_of`, `min` or `max`.")
        return self


def check_names(points: Iterable[Named]) -> None:
    for name, count in Counter(point.name for point in points).items():
        if count > 1:
            raise ValueError(_("The name %s is used twice.") % name)


def unmet(condition: Point, read: Any) -> str | None:
    """What the value read should have been, if it is not."""
    if "equals" in condition and not _same(condition["equals"], read):
        return shown(condition["equals"])
    if "one_of" in condition and not any(_same(each, read) for each in condition["one_of"]):
        return f"one of {', '.join(map(shown, condition['one_of']))}"
    if "min" in condition and not (_is_number(read) and read >= condition["min"]):
        return f"at least {shown(condition['min'])}"
    if "max" in condition and not (_is_number(read) and read <= condition["max"]):
        return f"at most {shown(condition['max'])}"
    return None


def is_within_step(target: Point, read: Any) -> bool:
    wanted = target["value"]
    return _is_number(read) and _is_number(wanted) and abs(wanted - read) <= target["max_step"]


def _is_number(value: Any) -> bool:
    return type(value) in (int, Decimal)


def _same(expected: Any, read: Any) -> bool:
    """In the type of what was read, since a form gives text."""
    try:
        if isinstance(read, bool):
            return as_bool(expected) == read
        return as_number(expected) == read if _is_number(read) else str(expected) == read
    except ValueError:
        return False
