"""Turns what an operator's expression or script produced into JSON-ready data of a bounded size."""

import math
from collections.abc import Callable
from datetime import date, time
from decimal import Decimal
from typing import Any

from integrations import exact_json

MAX_DIGITS = exact_json.MAX_EXPONENT
_TOO_LONG = 10**MAX_DIGITS
_ITEM_BYTES = 4  # about the least that one item adds to JSON text


def checked_number(number: int | float | Decimal) -> int | Decimal:
    """A float becomes the Decimal it prints as. Raises ValueError for what JSON cannot carry."""
    if isinstance(number, int):
        if -_TOO_LONG < number < _TOO_LONG:
            return number
    elif not (math.isfinite(number) if isinstance(number, float) else number.is_finite()):
        raise ValueError(f"{number} is not a finite number")
    else:
        exact = Decimal(repr(number)) if isinstance(number, float) else number
        if abs(exact.adjusted()) < MAX_DIGITS:
            return exact
    raise ValueError(f"a number has more than {MAX_DIGITS} digits")


def refuse(value: Any) -> Any:
    raise ValueError(f"a value of the type {type(value).__name__} cannot be written as JSON")


def to_plain(value: Any, other: Callable[[Any], Any] = refuse, limit: int = exact_json.MAX_BYTES) -> Any:
    """Raises ValueError. `other` converts, or refuses, a value of any further type.

    Size is counted on the way, because a list that holds another twice doubles at each level.
    """
    left = limit

    def convert(item: Any, depth: int) -> Any:
        nonlocal left
        left -= len(item) + 1 if isinstance(item, str | bytes) else _ITEM_BYTES
        if left < 0:
            raise ValueError(f"the result is larger than {limit >> 20} MiB")
        if isinstance(item, str):
            return str(item) if item.isascii() else item.encode().decode()  # refuses half a surrogate pair
        if item is None:
            return None
        if isinstance(item, int | float | Decimal):
            number = checked_number(item)
            left -= max(len(str(number)) - _ITEM_BYTES, 0)
            return number
        if isinstance(item, date | time):
            return item.isoformat()
        if not isinstance(item, dict | list | tuple | set | frozenset | range):
            return other(item)
        if depth == exact_json.MAX_DEPTH:
            raise ValueError(f"the result is nested more than {depth} levels deep")
        if isinstance(item, dict):
            return {_key(convert(key, depth + 1)): convert(inner, depth + 1) for key, inner in item.items()}
        items = [convert(inner, depth + 1) for inner in item]
        return sorted(items, key=repr) if isinstance(item, set | frozenset) else items

    return convert(value, 0)


def as_text(value: Any) -> str:
    """Plain data as it reads in a sentence or a cell: nothing for null, JSON for all but text."""
    if isinstance(value, str):
        return value
    return "" if value is None else exact_json.dumps(value)


def _key(key: Any) -> str:
    if isinstance(key, str | int | Decimal):
        return as_text(key)
    raise ValueError("a key must be text or a number")
