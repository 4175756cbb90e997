"""Content-Types: the family and character set of one, and whether a finished body parses as it."""

import codecs
import re
from functools import lru_cache
from typing import Any, Literal
from urllib.parse import parse_qs

from lxml import etree

from integrations import exact_json

Family = Literal["json", "xml", "form", "text"]

_CHARSET = re.compile(r""";\s*charset\s*=\s*["']?([\w.:-]{1,40})""", re.ASCII | re.IGNORECASE)
# Python has these codecs too. They yield half a surrogate pair, or take time with the square of the length.
_NOT_CHARSETS = {"idna", "punycode", "raw-unicode-escape", "undefined", "unicode-escape", "utf-7"}


@lru_cache(maxsize=256)
def family(content_type: str) -> Family:
    essence = content_type.partition(";")[0].strip().lower()
    if essence.endswith(("/json", "+json")):
        return "json"
    if essence.endswith(("/xml", "+xml")):
        return "xml"
    return "form" if essence == "application/x-www-form-urlencoded" else "text"


@lru_cache(maxsize=256)
def charset(content_type: str) -> str | None:
    """Raises LookupError if it names one that the hub does not know."""
    return known_charset(found[1]) if (found := _CHARSET.search(content_type)) else None


def known_charset(name: str) -> str:
    if codecs.lookup(name).name in _NOT_CHARSETS:
        raise LookupError(f"unknown encoding: {name}")
    return name


def parse_xml(document: str | bytes) -> etree._Element:
    """Raises ValueError. No entity is ever resolved, here or by whoever gets the document next."""
    is_text = isinstance(document, str)
    parser = etree.XMLParser(resolve_entities=False, no_network=True, encoding="utf-8" if is_text else None)
    try:
        root = etree.fromstring(document.encode() if isinstance(document, str) else document, parser)
    except etree.XMLSyntaxError as error:
        raise ValueError(error.msg) from None
    if root.getroottree().docinfo.doctype:
        raise ValueError("a DOCTYPE is not allowed")
    if root.xpath(f"boolean({'/*' * (exact_json.MAX_DEPTH + 1)})"):
        raise exact_json.TooDeep
    return root


def parse_form(body: str, **options: Any) -> dict[str, str | list[str]]:
    """A repeated name is a list. The options are those of `parse_qs`."""
    fields = parse_qs(body, keep_blank_values=True, **options)
    return {name: values if len(values) > 1 else values[0] for name, values in fields.items()}


def check_body(body: str, content_type: str) -> None:
    """Raises ValueError, saying where the body stops parsing."""
    match family(content_type):
        case "json":
            exact_json.loads(body)
        case "xml":
            parse_xml(body)
        case "form":
            parse_form(body, strict_parsing=True, errors="strict")
