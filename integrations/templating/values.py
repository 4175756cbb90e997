"""What lookups and operators do to plain data."""

import operator
import re
from decimal import Context, Decimal, InvalidOperation
from typing import Any

from jinja2 import ChainableUndefined, Undefined
from jinja2.runtime import LoopContext
from jinja2.utils import Namespace

from integrations.plain_data import MAX_DIGITS, as_text, checked_number, refuse, to_plain
from integrations.templating.meter import MAX_VALUE_BYTES, paid, spend, weigh

_ROUNDED = Context(prec=34)  # for a quotient or a root that never ends
_LOOP_FIELDS = frozenset(
    ("index", "index0", "revindex", "revindex0", "first", "last", "length", "previtem", "nextitem", "depth")
)
_PLACEHOLDER = re.compile(r"%(?:%|([-+0]*)(\d*)(\.\d+)?([sdifxX]))")
_ARITHMETIC = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "//": operator.floordiv,
    "%": operator.mod,
}
_COMPARISONS = {
    "eq": operator.eq,
    "ne": operator.ne,
    "gt": operator.gt,
    "gteq": operator.ge,
    "lt": operator.lt,
    "lteq": operator.le,
    "in": lambda item, whole: item in whole,
}


class Absent(ChainableUndefined):
    """A field that is not there, in a rule: it is false, empty, and equal to nothing."""

    __slots__ = ()

    @property
    def _undefined_message(self) -> str:
        return self._undefined_hint or f"{self._undefined_name} is missing"


class Missing(Absent):
    """The same in a Transformer, where only `if`, `or`, `default` and `is defined` may meet it."""

    __slots__ = ()
    __iter__ = __str__ = __len__ = __eq__ = __ne__ = __contains__ = Undefined._fail_with_undefined_error
    __hash__ = Undefined._fail_with_undefined_error


def look_up(holder: Any, key: Any, path: str, undefined: type[Absent]) -> Any:
    """Reads an item, never a Python attribute. `path` is how the source spells the holder."""
    found: Any = undefined
    if isinstance(holder, dict):
        found = holder.get(key, undefined)
    elif isinstance(holder, Undefined):
        return holder
    elif isinstance(holder, list | tuple | str) and isinstance(key, int):
        found = holder[key] if -len(holder) <= key < len(holder) else undefined
    elif isinstance(holder, Namespace) and isinstance(key, str) and not key.startswith("_"):
        found = getattr(holder, key, undefined)
    elif key in (_LOOP_FIELDS if isinstance(holder, LoopContext) else getattr(holder, "_fields", ())):
        found = getattr(holder, key)  # of a loop, or of a group that `groupby` made
    if found is undefined:
        name = text(key)[:100]
        return undefined(name=f"{path}.{name}" if path else name)
    return Decimal(repr(found)) if type(found) is float else found


def plain(value: Any) -> Any:
    return to_plain(value, _absent_is_null, MAX_VALUE_BYTES)


def _absent_is_null(value: Any) -> Any:
    if isinstance(value, Missing):
        value._fail_with_undefined_error()
    return None if isinstance(value, Undefined) else refuse(value)


def text(value: Any) -> str:
    return str(value) if isinstance(value, str) else as_text(plain(value))


def number(value: Any) -> Any:
    """Text is read as a number only where a filter asks for one."""
    if isinstance(value, Undefined):
        value._fail_with_undefined_error()
    if isinstance(value, int | float | Decimal):
        return checked_number(value)
    try:
        if isinstance(value, str) and len(value) <= MAX_DIGITS:
            return checked_number(Decimal(value))
    except InvalidOperation:
        pass
    raise ValueError(f"{_kind(value)} is not a number")


def calculate(left: Any, sign: str, right: Any) -> Any:
    if sign == "+" and any(isinstance(left, kind) and isinstance(right, kind) for kind in (str, list)):
        spend(weigh(left) + weigh(right))
        return left + right
    if sign == "*" and isinstance(left, int) and isinstance(right, str | list):
        left, right = right, left
    if sign == "*" and isinstance(left, str | list) and isinstance(right, int):
        spend(weigh(left) * right)
        return left * right
    if sign == "%" and isinstance(left, str):
        return printf(left, *(right if isinstance(right, tuple) else [right]))
    if isinstance(left, str) or isinstance(right, str):
        raise ValueError(f"{sign} needs numbers: read text as one with `| decimal`, or join text with ~")
    spend()
    return checked_number(_calculate(number(left), sign, number(right)) + 0)  # so 5 * 1e3 is 5000, not 5E+3


def _calculate(left: Any, sign: str, right: Any) -> Any:
    if sign in ("/", "//", "%") and not right:
        raise ValueError("division by zero")
    if sign == "/":
        quotient = Decimal(left) / right
        ends = len(quotient.as_tuple().digits) < MAX_DIGITS
        return quotient if ends else _ROUNDED.plus(quotient)
    if sign == "**":
        if abs(right) > MAX_DIGITS:
            raise ValueError(f"an exponent is at most {MAX_DIGITS}")
        return left**right if isinstance(right, int) and right >= 0 else _ROUNDED.power(left, right)
    result = _ARITHMETIC[sign](left, right)
    if sign in ("//", "%") and isinstance(result, Decimal) and (left < 0) != (right < 0) and left % right:
        return result - 1 if sign == "//" else result + right  # Decimal truncates, where int floors
    return result


def compare(left: Any, how: str, right: Any) -> bool:
    if how == "notin":
        return not compare(left, "in", right)
    spend()
    for side in (left, right):
        if isinstance(side, Missing):
            side._fail_with_undefined_error()
        if isinstance(side, Undefined):
            return how == "ne"
    try:
        return bool(_COMPARISONS[how](left, right))
    except TypeError:
        if left is None or right is None:
            return False
        raise ValueError(f"{_kind(left)} cannot be compared with {_kind(right)}") from None


def concatenate(*parts: Any) -> str:
    return join(parts)


def join(items: Any, separator: Any = "") -> str:
    separator = text(separator)
    parts = [paid(text(item)) for item in items]
    spend(sum(map(len, parts)) + len(separator) * len(parts))
    return separator.join(parts)


def printf(pattern: str, *arguments: Any) -> str:
    """Python's own % would pass a Decimal through a float."""
    waiting = list(reversed(arguments))

    def fill(found: re.Match[str]) -> str:
        flags, width, precision, kind = found.groups("")
        spend(int(width or 0) + int(precision[1:] or 0))
        if not kind:
            return "%"
        if not waiting:
            raise ValueError("the format has more placeholders than values")
        align = "<" if "-" in flags else ">" if kind == "s" else ""
        if kind == "s":
            return paid(format(text(waiting.pop()), f"{align}{width}{precision}"))
        spec = align + "+" * ("+" in flags) + "0" * ("0" in flags and not align) + width
        if kind == "f":
            return format(Decimal(number(waiting.pop())), f"{spec}{precision or '.6'}f")
        return format(int(number(waiting.pop())), spec + kind.replace("i", "d"))

    filled = paid(_PLACEHOLDER.sub(fill, text(pattern)))
    if waiting:
        raise ValueError("the format has more values than placeholders (%s, %d, %f, %x)")
    return filled


def _kind(value: Any) -> str:
    """An error names the kind of a value and not the value, which may be encrypted content."""
    kinds = ((str, "this text"), (int | Decimal, "a number"), (dict, "an object"), (list | tuple, "a list"))
    return next((name for kind, name in kinds if isinstance(value, kind)), "null")
