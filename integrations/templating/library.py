"""Every filter, test, method and function that a source may use. None is offered unmetered."""

import decimal
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from decimal import Decimal
from functools import partial, wraps
from typing import Any
from urllib.parse import quote
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from jinja2 import Undefined
from jinja2.defaults import DEFAULT_FILTERS, DEFAULT_TESTS
from jinja2.utils import Namespace

from integrations import exact_json
from integrations.templating import values
from integrations.templating.escaping import Fragment, JsonFragment, UrlFragment
from integrations.templating.meter import ITEM_BYTES, PIECE_BYTES, paid, spend
from integrations.templating.values import number, text

_ROUNDING = {"common": decimal.ROUND_HALF_UP, "floor": decimal.ROUND_FLOOR, "ceil": decimal.ROUND_CEILING}
_MAX_PATTERN = 200


def _metered(function: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(function)  # also carries over Jinja's mark for "pass me the context"
    def call(*arguments: Any, **named: Any) -> Any:
        result = function(*arguments, **named)
        return paid([paid(item) for item in result] if isinstance(result, Iterator) else result)

    return call


def _on_lists(function: Callable[..., Any]) -> Callable[..., Any]:
    position = 1 if hasattr(function, "jinja_pass_arg") else 0

    @wraps(function)
    def call(*arguments: Any, **named: Any) -> Any:
        items = arguments[position]
        # len() also reports a missing list, which `map` and `select` would take for an empty one.
        spend(len(items) * (PIECE_BYTES if isinstance(items, str) else 1))
        for option in (*arguments[position + 1 :], *named.values()):
            if isinstance(option, str):  # Jinja splits the name of an attribute into its steps
                spend(len(option) * PIECE_BYTES)
        return function(*arguments, **named)

    return call


def _on_text(name: str) -> Callable[..., Any]:
    def call(value: Any, *arguments: Any) -> Any:
        return getattr(text(value), name)(*arguments)

    return call


def _strip(side: str, value: Any, characters: str | None = None) -> str:
    return getattr(text(value), side)(characters and _short(characters))


def _pad(side: str, value: Any, width: int, *fill: str) -> str:
    spend(width)
    return getattr(text(value), side)(width, *fill)


def _replace(value: Any, old: Any, new: Any, count: int = -1) -> str:
    value, old, new = text(value), text(old), text(new)
    spend(value.count(old) * len(new))
    return value.replace(old, new, count)


def _split(value: Any, separator: str | None = None, most: int = -1) -> list[str]:
    value = text(value)
    spend(ITEM_BYTES * (len(value) // 2 if separator is None else value.count(separator)))
    return value.split(separator, most)


def _column(items: Any, attribute: Any) -> Any:
    return items if attribute is None else [values.look_up(i, attribute, "", values.Missing) for i in items]


def _join(items: Any, separator: Any = "", attribute: Any = None) -> str:
    return values.join(_column(items, attribute), separator)


def _sum(items: Any, attribute: Any = None, start: Any = 0) -> Any:
    for item in _column(items, attribute):
        start = values.calculate(number(start), "+", item)
    return start


def _round(value: Any, precision: int = 0, method: str = "common") -> Decimal:
    if method not in _ROUNDING:
        raise ValueError(f"the ways to round are {', '.join(_ROUNDING)}")
    rounded = Decimal(number(value)).quantize(Decimal(1).scaleb(-precision), _ROUNDING[method])
    return number(rounded + 0)  # the sum has no exponent, and is never -0


def _converter(kind: Callable[[Any], Any]) -> Callable[..., Any]:
    """Jinja's own would answer 0 for what is no number, and that 0 would be sent on."""

    def convert(value: Any, default: Any = None) -> Any:
        try:
            return default if default is not None and isinstance(value, Undefined) else kind(number(value))
        except ValueError:
            if default is None:
                raise
            return default

    return convert


class _Namespace(Namespace):
    def __repr__(self) -> str:
        return "namespace"  # Jinja's would write out, unmetered, all that it holds


def _as_list(value: Any) -> list[Any]:
    """For an XML element that may occur once, many times or not at all."""
    if isinstance(value, Undefined) or value is None:
        return []
    return value if isinstance(value, list) else [value]


def _range(*bounds: int) -> list[int]:
    numbers = range(*bounds)
    spend(ITEM_BYTES * len(numbers))
    return list(numbers)


def _date(value: Any, pattern: str | None = None, zone: str | None = None) -> str:
    try:
        moment = datetime.fromisoformat(text(value))
    except ValueError:
        raise ValueError("`date` needs an ISO 8601 date or time") from None
    if zone and moment.tzinfo is None:
        raise ValueError("a time with no offset cannot be moved to another zone")
    try:
        moment = moment.astimezone(ZoneInfo(_short(zone))) if zone else moment
    except (ZoneInfoNotFoundError, OSError):
        raise ValueError(f"there is no time zone {zone}") from None
    return moment.strftime(_short(pattern)) if pattern else moment.isoformat()


def _short(pattern: str) -> str:
    if len(pattern) > _MAX_PATTERN:
        raise ValueError(f"a pattern has at most {_MAX_PATTERN} characters")
    return pattern


_FOR_LISTS = (
    *(
        "dictsort",
        "groupby",
        "items",
        "list",
        "map",
        "max",
        "min",
        "reject",
        "rejectattr",
        "reverse",
        "select",
    ),
    *("selectattr", "sort", "unique"),
)
_FOR_TEXT: dict[str, Callable[..., Any]] = {
    **{name: _on_text(name) for name in ("upper", "lower", "title", "capitalize")},
    **{name: partial(_pad, name) for name in ("zfill", "ljust", "rjust", "center")},
    "replace": _replace,
    "split": _split,
}
_filters: dict[str, Callable[..., Any]] = {
    **{name: _on_lists(DEFAULT_FILTERS[name]) for name in _FOR_LISTS},
    **{name: DEFAULT_FILTERS[name] for name in ("count", "first", "last", "length")},
    **_FOR_TEXT,
    "abs": lambda value: abs(number(value)),
    "as_list": _as_list,
    "bool": bool,
    "date": _date,
    "decimal": _converter(Decimal),
    "float": _converter(Decimal),
    "format": values.printf,
    "int": _converter(int),
    "join": _on_lists(_join),
    "round": _round,
    "safe": lambda value: Fragment(text(value)),
    "string": text,
    "sum": _on_lists(_sum),
    "tojson": lambda value: JsonFragment(exact_json.dumps(values.plain(value))),
    "trim": partial(_strip, "strip"),
    "urlencode": lambda value: UrlFragment(quote(text(value), safe="")),
}
FILTERS = {name: _metered(function) for name, function in _filters.items()}
FILTERS["default"] = FILTERS["d"] = DEFAULT_FILTERS["default"]  # it makes nothing new


def _comparison(how: str) -> Callable[[Any, Any], bool]:
    return lambda left, right: values.compare(left, how, right)


_COMPARISONS = {
    "eq": ("eq", "==", "equalto"),
    "ne": ("ne", "!="),
    "in": ("in",),
    "gt": ("gt", ">"),
    "gteq": ("ge", ">="),
    "lt": ("lt", "<"),
    "lteq": ("le", "<="),
}
_JINJA_TESTS: dict[str, Any] = DEFAULT_TESTS
_KINDS = (
    *("defined", "undefined", "none", "boolean", "true", "false", "integer", "number", "string"),
    *("mapping", "sequence", "iterable"),
)
TESTS: dict[str, Callable[..., Any]] = {
    **{name: _JINJA_TESTS[name] for name in _KINDS},
    **{name: _comparison(how) for how, names in _COMPARISONS.items() for name in names},
    "divisibleby": lambda value, by: values.calculate(number(value), "%", by) == 0,
    "even": lambda value: number(value) % 2 == 0,
    "odd": lambda value: abs(number(value)) % 2 == 1,
    "startingwith": _metered(_on_text("startswith")),
    "endingwith": _metered(_on_text("endswith")),
}

METHODS: dict[str, Callable[..., Any]] = {
    **{name: FILTERS[name] for name in (*_FOR_TEXT, "items")},
    **{name: _metered(partial(_strip, name)) for name in ("strip", "lstrip", "rstrip")},
    **{name: _metered(_on_text(name)) for name in ("startswith", "endswith", "isdigit", "find")},
    "join": lambda separator, items: FILTERS["join"](items, separator),
    "keys": _metered(lambda holder: list(holder)),
    "values": _metered(lambda holder: [holder[key] for key in holder]),
    "get": lambda holder, key, default=None: DEFAULT_FILTERS["default"](
        values.look_up(holder, key, "", values.Absent), default
    ),
}

FUNCTIONS: dict[str, Callable[..., Any]] = {
    "range": _range,
    "dict": _metered(lambda **fields: fields),
    "namespace": lambda **fields: _Namespace(fields),
    "now": lambda: datetime.now(UTC).isoformat(timespec="milliseconds"),
}
