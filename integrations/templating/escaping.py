"""How a value is written at each kind of place in a document, so that it stays a value."""

import re
from collections.abc import Callable
from typing import Any
from urllib.parse import quote_plus

from integrations import exact_json, media
from integrations.plain_data import as_text
from integrations.templating.meter import paid
from integrations.templating.values import plain


class Fragment(str):
    """A finished part of the document: a macro's output, or text marked `safe`."""


class JsonFragment(str):
    pass


class UrlFragment(str):
    pass


_XML = str.maketrans(
    {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"} | {each: f"&#{ord(each)};" for each in "'\r\n\t"}
)
_FORMULA = re.compile(r"[=@\t\r]|[+-](?![\d.,]*\Z)")


def _in_cdata(value: Any) -> str:
    text = as_text(value)
    return f"]]>{text.translate(_XML)}<![CDATA[" if re.search(r"[\]>\r]", text) else text


def _in_quoted_cell(value: Any) -> str:
    guard = "'" if isinstance(value, str) and _FORMULA.match(value) else ""
    return guard + as_text(value).replace('"', '""')


def _as_cell(value: Any) -> str:
    text = _in_quoted_cell(value)
    return f'"{text}"' if re.search(r'[",;|\t\r\n]', text) else text


_WRITERS: dict[str, Callable[[Any], str]] = {
    "text": as_text,
    "json": exact_json.dumps,
    "json string": lambda value: exact_json.dumps(as_text(value))[1:-1],
    "xml": lambda value: as_text(value).translate(_XML),
    "cdata": _in_cdata,
    "form": lambda value: quote_plus(as_text(value)),
    "csv": _as_cell,
    "quoted cell": _in_quoted_cell,
}
_FINISHED: dict[str, tuple[type, ...]] = {
    "json": (Fragment, JsonFragment),
    "form": (Fragment, UrlFragment),
    "json string": (),
    "quoted cell": (),
}
# For each place: what the template's own text must hold, up to and including the way out, and where to.
_EXITS = {
    "json": (re.compile(r'[^"]*"'), "json string"),
    "json string": (re.compile(r'(?:[^"\\]|\\.)*+"', re.DOTALL), "json"),
    "xml": (re.compile(r".*?<!\[CDATA\[", re.DOTALL), "cdata"),
    "cdata": (re.compile(r".*?\]\]>", re.DOTALL), "xml"),
    "csv": (re.compile(r'[^"]*"'), "quoted cell"),
    "quoted cell": (re.compile(r'[^"]*"'), "csv"),
}


def first_place(content_type: str) -> str:
    essence = content_type.partition(";")[0].strip().lower()
    known = {"text/csv": "csv", "text/tab-separated-values": "csv", "text/html": "xml"}
    return known.get(essence) or media.family(content_type)


def place_after(place: str, own_text: str) -> str:
    position = 0
    while place in _EXITS and (found := _EXITS[place][0].match(own_text, position)):
        place, position = _EXITS[place][1], found.end()
    return place


def write(value: Any, place: str) -> str:
    finished = isinstance(value, _FINISHED.get(place, Fragment))
    return paid(value if finished else _WRITERS[place](value if type(value) is str else plain(value)))
