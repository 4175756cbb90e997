"""Plain data as a JSON, XML, form or text body, and back."""

import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import quote

from lxml import etree

from integrations import exact_json, media, xml_data
from integrations.connectors.failures import Unsendable
from integrations.connectors.http.options import Operation, Placement
from integrations.connectors.written_size import check_written_size
from integrations.media import charset, known_charset
from integrations.xml_data import as_text

DEFAULT_PLACEMENT = Placement()
_SEPARATORS = {"form": ",", "spaceDelimited": "%20", "pipeDelimited": "%7C"}
_XML_ENCODING = re.compile(r"""\ufeff?<\?xml[^>]*?encoding\s*=\s*["']([\w.-]+)""")


def escape(value: Any, encoding: str | None = None) -> str:
    return quote(as_text(value), safe="", encoding=encoding)


def flat(value: Any) -> list[Any]:
    """A list's items, an object's keys and values in turn, or the value alone."""
    if isinstance(value, dict):
        return [part for pair in value.items() for part in pair]
    return value if isinstance(value, list) else [value]


def pairs(name: str, value: Any, placement: Placement, encoding: str | None = None) -> Iterator[str]:
    """One argument as the `name=value` pairs of a query or a form."""
    if value is None:
        return
    key = escape(name, encoding)
    if placement.style == "json":
        yield f"{key}={escape(exact_json.dumps(value), encoding)}"
    elif not isinstance(value, list | dict):
        yield f"{key}={escape(value, encoding)}"
    elif placement.style != "deepObject" and (placement.style != "form" or not placement.explode):
        yield f"{key}={_SEPARATORS[placement.style].join(escape(each, encoding) for each in flat(value))}"
    elif isinstance(value, list) and placement.style == "form":
        yield from (f"{key}={escape(each, encoding)}" for each in value if each is not None)
    else:
        # An object's keys come from the caller: only a declared explosion lets them be names of their own.
        is_exploded = placement.style == "form" and placement is not DEFAULT_PLACEMENT
        for inner, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from pairs(str(inner) if is_exploded else f"{name}[{inner}]", each, placement, encoding)


def write(data: Any, content_type: str, operation: Operation, placements: Mapping[str, Placement]) -> str:
    family = media.family(content_type)
    if family == "json":
        return exact_json.dumps(data)
    check_written_size(data)
    if family == "xml":
        if isinstance(data, str):  # a whole document
            media.parse_xml(data)
            return data
        namespace = operation.xml_namespace or None
        namespaces: Any = {None: namespace} if namespace else None
        root = etree.Element(etree.QName(namespace, operation.xml_root), nsmap=namespaces)
        return etree.tostring(xml_data.fill(root, data), encoding="unicode")
    if family == "form" and isinstance(data, dict):
        return "&".join(
            pair
            for name, value in data.items()
            for pair in pairs(name, value, placements.get(name, DEFAULT_PLACEMENT), charset(content_type))
        )
    if isinstance(data, dict) and len(data) <= 1:
        data = next(iter(data.values()), "")
    if family == "form" or isinstance(data, dict | list):
        raise Unsendable(f"This input cannot be written as {content_type}: use a Transformer's template.")
    return as_text(data)


def encode(body: str, content_type: str) -> bytes:
    """In the character set that the Content-Type, or else the XML declaration, promises."""
    declared = charset(content_type) or ((found := _XML_ENCODING.match(body)) and known_charset(found[1]))
    return body.encode(declared or "utf-8")


def read(body: bytes, content_type: str, reply_format: str = "auto", xml_lists: Any = ()) -> Any:
    """A reply that does not parse is kept as text: the request has been carried out all the same."""
    if not body:
        return None
    try:
        encoding = charset(content_type)
        match media.family(content_type) if reply_format == "auto" else reply_format:
            case "json":
                return exact_json.loads(body.decode(encoding) if encoding else body)
            case "xml":
                root = media.parse_xml(body.decode(encoding) if encoding else body)
                return xml_data.document_to_data(root, xml_lists)
            case "form":
                return media.parse_form(body.decode(), encoding=encoding or "utf-8")
        return body.decode(encoding or "utf-8", "replace")
    except (ValueError, LookupError):
        return body.decode("utf-8", "replace")
