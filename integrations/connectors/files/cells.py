"""Numbers and dates as people spell them. Each reader raises ValueError."""

import re
from datetime import datetime
from decimal import Decimal

from dateutil import parser as date_parser


class StoredNumber(str):
    """A number that a workbook held as one, so its point is surely a decimal point."""


def _spelling(mark: str, group: str) -> re.Pattern[str]:
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{group} '\u2019\u00a0\u202f]\d{{3}})+"
    return re.compile(rf"([-+\u2212]?)({whole}|(?=[{mark}]))(?:[{mark}](\d+))?([eE][-+]?\d\d?)?", re.ASCII)


_NUMBERS = {".": _spelling(".", ","), ",": _spelling(",", ".")}
_BOOLEANS = dict.fromkeys(("true", "yes", "1"), True) | dict.fromkeys(("false", "no", "0"), False)
_YEAR_FIRST = re.compile(r"\d{4}([-/.]\d\d?[-/.]\d\d?|\d{4})(?=$|[ T])")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)(?=$|[ ,T])")
# Two defaults that share no part: a text gives the same date with both only if it is complete.
_DEFAULTS = (datetime(2000, 1, 1), datetime(2004, 3, 2))


def _sign_first(text: str) -> str:
    return f"-{text[:-1]}" if text.endswith("-") else text  # as SAP prints a negative number


def possible_marks(text: str) -> str:
    """The decimal marks under which it is a number: none, one or both."""
    return "".join(mark for mark, spelling in _NUMBERS.items() if spelling.fullmatch(_sign_first(text)))


def plain_number(text: str, mark: str) -> str:
    found = _NUMBERS["." if isinstance(text, StoredNumber) else mark].fullmatch(_sign_first(text))
    if not found:
        raise ValueError(f"is not a number with the decimal mark `{mark}`")
    sign, whole, fraction, exponent = found.groups("")
    digits = whole if whole.isdigit() else re.sub(r"\D", "", whole) or "0"
    return f"{'-' if sign.strip('+') else ''}{digits}{'.' if fraction else ''}{fraction}{exponent}"


def number(text: str, mark: str) -> Decimal:
    plain = plain_number(text, mark)
    if "e" in plain.lower() and Decimal(plain).as_tuple().exponent > 0 and Decimal(plain).adjusted() > 10:  # type: ignore[operator]
        raise ValueError("has lost digits to a spreadsheet's scientific notation")
    return Decimal(plain)


def integer(text: str, mark: str) -> int:
    if text.isascii() and text.isdigit():
        return int(text)
    value = number(text, mark)
    if value != int(value):
        raise ValueError("is not a whole number")
    return int(value)


def boolean(text: str) -> bool:
    if (value := _BOOLEANS.get(text.lower())) is None:
        raise ValueError("is not true, false, yes, no, 1 or 0")
    return value


def possible_orders(text: str) -> set[str] | None:
    """The orders that a date such as 01/02/2027 allows. None if the order makes no difference."""
    found = _YEAR_LAST.match(text)
    if not found or int(found[1]) == int(found[3]):
        return None
    orders = {"day_first"} if int(found[3]) <= 12 else set()
    return orders | {"month_first"} if int(found[1]) <= 12 and found[2] != "." else orders


def moment(text: str, order: str | None) -> datetime:
    """Keeps the zone that the text has, or its lack of one."""
    try:
        if found := _YEAR_LAST.match(text):
            day, month = (found[3], found[1]) if order == "month_first" else (found[1], found[3])
            year = datetime.strptime(found[4], "%y").year if len(found[4]) == 2 else found[4]
            text = f"{year}-{month:0>2}-{day:0>2}{text[found.end() :].lstrip(',')}"
        elif not _YEAR_FIRST.match(text) and not re.search(r"[A-Za-z]{3}", text):
            raise ValueError
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            first, second = (date_parser.parse(text, default=each, tzinfos=_zone) for each in _DEFAULTS)
        if first != second:
            raise ValueError
        return first
    except (ValueError, OverflowError):
        raise ValueError("is not a date") from None


def _zone(name: str | None, offset: int | None) -> int | None:
    if name and offset is None:
        raise ValueError  # a name such as CST stands for several zones
    return offset


def date(text: str, order: str | None) -> str:
    value = moment(text, order)
    if value.time() != datetime.min.time():
        raise ValueError("has a time of day, but the column's type is date")
    return value.date().isoformat()
