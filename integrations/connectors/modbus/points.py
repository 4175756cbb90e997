"""Where a value lives in a device, and how it is spelt there."""

from collections.abc import Sequence
from decimal import Context, Decimal, localcontext
from typing import Any, Literal, Self, get_args

from pydantic import Field, model_validator

from integrations.connectors.base import Options
from integrations.connectors.device.safeguards import Condition, Named, Picking, Target, check_names
from integrations.connectors.device.values import (
    as_bool,
    as_number,
    from_float,
    integer_range,
    shown,
    to_float,
)
from integrations.connectors.modbus.words import from_words, to_words, word_count

BIT_TABLES = ("coil", "discrete")
MAX_POINTS = 1000
_WIDE = Context(prec=100)  # the usual 28 digits cannot hold a scaled 64-bit value
_FLOAT_NOISE = Decimal("1e-6")  # of one step: 0.1 + 0.2, worked out in floats, means 0.3

Table = Literal["holding", "input", "coil", "discrete"]
TABLES = get_args(Table)
NumberType = Literal["int16", "uint16", "int32", "uint32", "float32", "int64", "uint64", "float64"]


class Place(Named):
    table: Table = Field("holding", title="Table")
    address: int = Field(
        ge=0, le=65535, title="Address", description="Counts from 0, as on the wire: register 40001 is 0."
    )
    type: Literal[NumberType, "bool"] | None = Field(
        None, title="Type", description="A register needs one, unless a single bit is read."
    )
    order: Literal["ABCD", "CDAB", "BADC", "DCBA"] = Field(
        "ABCD", title="Byte order", description="A is the most significant byte. CDAB swaps the words."
    )
    scale: Decimal = Field(Decimal(1), title="Scale", description="The value is raw * scale + offset.")
    offset: Decimal = Field(Decimal(0), title="Offset")
    bit: int | None = Field(
        None, ge=0, le=15, title="Bit", description="One bit of a register; 0 is the lowest."
    )

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if self.table in BIT_TABLES and self.bit is not None:
            raise ValueError("Only a register has `bit`.")
        if self.is_bit:
            if self.type not in (None, "bool") or self.is_scaled or self.order != "ABCD":
                raise ValueError("A single bit takes no number type, order, scale or offset.")
        elif self.type in (None, "bool"):
            raise ValueError("A register needs a number `type`, such as int16, or a `bit`.")
        if not self.scale:
            raise ValueError("The scale cannot be 0.")
        if self.address + self.size > 65536:
            raise ValueError(f"A {self.type} at {self.address} runs past the last address, 65535.")
        return self

    @property
    def is_bit(self) -> bool:
        return self.table in BIT_TABLES or self.bit is not None

    @property
    def is_scaled(self) -> bool:
        return self.scale != 1 or self.offset != 0

    @property
    def size(self) -> int:
        return 1 if self.is_bit else word_count(str(self.type))

    def decode(self, words: Sequence[int]) -> Any:
        if self.is_bit:
            return bool(words[0] >> (self.bit or 0) & 1)
        raw = from_words(words, str(self.type), self.order)
        number = raw if isinstance(raw, int) else from_float(raw, 16 * self.size)
        return number if number is None else self._scaled(number)

    def _scaled(self, raw: int | Decimal) -> int | Decimal:
        return _WIDE.fma(raw, self.scale, self.offset) if self.is_scaled else raw


class Precondition(Condition, Place):
    pass


class WrittenPlace(Target, Place):
    table: Literal["holding", "coil"] = Field("holding", title="Table")
    function: Literal[5, 6, 15, 16] | None = Field(
        None, title="Function code", description="Empty is 5 for a coil, 6 for one register and 16 for more."
    )
    round: bool = Field(
        False, title="Round", description="Take the nearest step, instead of refusing a value between two."
    )

    @model_validator(mode="after")
    def _can_be_written(self) -> Self:
        if self.bit is not None:
            raise ValueError("One bit of a register cannot be written without risk to the other fifteen.")
        if self.is_bit and (self.min, self.max, self.max_step) != (None, None, None):
            raise ValueError("A coil takes no `min`, `max` or `max_step`.")
        if self.function not in (None, *self._functions):
            raise ValueError(f"The function code must be {' or '.join(map(str, self._functions))} here.")
        if self.value is not None:
            self.filled({})
        return self

    @property
    def _functions(self) -> tuple[int, ...]:
        return (5, 15) if self.is_bit else (6, 16) if self.size == 1 else (16,)

    @property
    def function_code(self) -> int:
        return self.function or self._functions[0]

    def fit(self, value: Any) -> Any:
        return self.decode(self.encode(value))

    def encode(self, value: Any) -> list[int]:
        if self.is_bit:
            return [as_bool(value)]
        number_type, number = str(self.type), as_number(value)
        with localcontext(_WIDE):
            raw = (number - self.offset) / self.scale
            fitted = to_float(raw, 16 * self.size) if "float" in number_type else self._steps(raw, number)
        return to_words(fitted, number_type, self.order)

    def _steps(self, raw: Decimal, number: Decimal) -> int:
        nearest = raw.to_integral_value("ROUND_HALF_UP")
        lowest, highest = integer_range(16 * self.size, signed=not str(self.type).startswith("u"))
        if not lowest <= nearest <= highest:
            ends = sorted((self._scaled(lowest), self._scaled(highest)))
            raise ValueError(
                f"{shown(number)} is outside {shown(ends[0])} to {shown(ends[1])}, all it can hold"
            )
        if not self.round and abs(raw - nearest) > _FLOAT_NOISE:
            step, instead = shown(abs(self.scale)), shown(self._scaled(int(nearest)))
            raise ValueError(f"it moves in steps of {step}, so it can hold {instead} but not {shown(number)}")
        return int(nearest)


class Read(Picking):
    points: list[Place] = Field(min_length=1, max_length=MAX_POINTS, title="Points")

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        check_names(self.points)
        return self


class Write(Options):
    points: list[WrittenPlace] = Field(
        min_length=1, max_length=MAX_POINTS, title="Points", description="Written one by one, in this order."
    )
    preconditions: list[Precondition] = Field(
        [], max_length=MAX_POINTS, title="Preconditions", description="Read just before the write."
    )

    @model_validator(mode="after")
    def _points_differ(self) -> Self:
        check_names(self.points)
        check_names(self.preconditions)
        owners: dict[tuple[str, int], WrittenPlace] = {}
        for point in self.points:
            for address in range(point.address, point.address + point.size):
                if (other := owners.setdefault((point.table, address), point)) is not point:
                    raise ValueError(f"{other.name} and {point.name} both write address {address}.")
        return self

    @property
    def inputs(self) -> list[WrittenPlace]:
        return self.points
