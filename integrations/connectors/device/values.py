"""Values on their way to and from a device. What cannot be converted exactly raises ValueError."""

import math
import struct
from decimal import Decimal, InvalidOperation
from typing import Any

from integrations import exact_json

_TRUTHS = {"true": True, "false": False, "1": True, "0": False}


def shown(value: Any) -> str:
    text = exact_json.dumps(value)
    return text if len(text) <= 80 else f"a value of {len(text)} characters"


def as_number(value: Any) -> Decimal:
    """Text counts, since a CSV cell or an XML element is text."""
    try:
        number = Decimal(str(value))
        if number.is_finite() and abs(number.adjusted()) <= exact_json.MAX_EXPONENT:
            return number
    except InvalidOperation:
        pass
    raise ValueError(f"{shown(value)} is not a number")


def as_bool(value: Any) -> bool:
    truth = _TRUTHS.get(str(value).lower())
    if truth is None:
        raise ValueError(f"{shown(value)} is not true or false")
    return truth


def integer_range(bits: int, signed: bool) -> tuple[int, int]:
    return (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) if signed else (0, 2**bits - 1)


def from_float(number: float, bits: int = 64) -> Decimal | None:
    """The fewest digits that stand for it: a float32 holds 0.1, not 0.10000000149. None if not finite."""
    if not math.isfinite(number):
        return None
    if bits == 32:
        spellings = (float(f"{number:.{digits}g}") for digits in range(1, 10))
        number = next((each for each in spellings if _narrowed(each) == number), number)
    return Decimal(repr(number))


def to_float(number: Decimal, bits: int) -> float:
    """The nearest float, unless that is another whole number, or zero for what is not."""
    nearest = _narrowed(float(number)) if bits == 32 else float(number)
    held = from_float(nearest, bits)
    if held is None:
        raise ValueError(f"{shown(number)} is too large for a {bits}-bit float")
    if number != nearest and (abs(held - number) >= 0.5 or not nearest):
        raise ValueError(f"a {bits}-bit float would hold {shown(number)} as {shown(held)}")
    return nearest


def _narrowed(number: float) -> float:
    try:
        return struct.unpack(">f", struct.pack(">f", number))[0]
    except OverflowError:
        return math.inf
