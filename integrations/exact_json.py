"""JSON that keeps every digit: fractions are Decimals, and integers have up to 4,300 digits."""

from decimal import Decimal, InvalidOperation
from typing import Any

import msgspec

MAX_BYTES = 10 * 1024 * 1024
MAX_DEPTH = 64
MAX_EXPONENT = 400  # past any float; 1e999999999 would take minutes to compare with a bound
_PLAIN_DOWN_TO = -40


class InvalidJson(ValueError):
    pass


class TooDeep(InvalidJson):
    def __init__(self) -> None:
        super().__init__(f"it is nested more than {MAX_DEPTH} levels deep")


def _read_decimal(text: str) -> Decimal:
    number = Decimal(text)
    if not -MAX_EXPONENT <= number.adjusted() <= MAX_EXPONENT:
        raise InvalidOperation
    return number


def number_text(number: Decimal) -> str:
    """The digits as they were written: str() alone would turn 0.00000001 into 1E-8."""
    return format(number, "f") if _PLAIN_DOWN_TO < number.adjusted() < 0 else str(number)


def _write_decimal(number: Decimal) -> msgspec.Raw:
    return msgspec.Raw(number_text(number) if number.is_finite() else "null")


_decode = msgspec.json.Decoder(float_hook=_read_decimal).decode
encode = msgspec.json.Encoder(decimal_format=_write_decimal).encode


def dumps(value: Any) -> str:
    return encode(value).decode()


def pretty(value: Any) -> str:
    return msgspec.json.format(dumps(value))


def load_stored(text: str | bytes) -> Any:
    """For JSON that the hub wrote itself, which may wrap a value of the greatest depth."""
    return _decode(text)


def loads(text: str | bytes) -> Any:
    """For JSON from outside."""
    try:
        data = text.encode() if isinstance(text, str) else text
        value = _decode(data.removeprefix(b"\xef\xbb\xbf"))
    except RecursionError:
        raise TooDeep from None
    except InvalidOperation:
        raise InvalidJson(f"a number has an exponent past {MAX_EXPONENT}") from None
    except (msgspec.DecodeError, UnicodeError) as error:
        raise InvalidJson(str(error)) from None
    if data.count(b"[") + data.count(b"{") > MAX_DEPTH:
        check_depth(value)
    return value


def check_depth(value: Any) -> None:
    level: list[Any] = [[value]]
    for _ in range(MAX_DEPTH + 1):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
        if not level:
            return
    raise TooDeep
