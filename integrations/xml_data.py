"""XML as plain data and back. Names lose their namespace, and every value is text.

An attribute is the key `@name`, text beside attributes or children is `#text`, and a repeated
element is a list.
"""

import re
from collections.abc import Container
from decimal import Decimal
from typing import Any

from lxml import etree

from integrations import exact_json

XSI = "http://www.w3.org/2001/XMLSchema-instance"
NIL = f"{{{XSI}}}nil"
BOOLEANS = {"true": True, "1": True, "false": False, "0": False}
_NUMBER = re.compile(r"(?:\+|(-))?(?=\.?\d)(\d*)(?:(\.\d+)|\.)?([eE][+-]?\d+)?", re.ASCII)


def local_name(name: Any) -> str:
    return name.rpartition("}")[2]


def as_text(value: Any) -> str:
    """A value as XML, a URL or a form spells it: `true`, and every digit with no exponent."""
    if isinstance(value, str):
        return value
    return format(value, "f") if isinstance(value, Decimal) else exact_json.dumps(value)


def read_boolean(text: str) -> bool | str:
    """What is no boolean stays text."""
    return BOOLEANS.get(text.strip(), text)


def read_number(text: str) -> int | Decimal | str:
    """XML Schema also allows +7, 007 and .5. What is no finite number stays text."""
    if not (number := _NUMBER.fullmatch(text.strip())):
        return text
    sign, whole, fraction, exponent = number.groups("")
    try:
        return exact_json.loads(f"{sign}{whole.lstrip('0') or 0}{fraction}{exponent}")
    except exact_json.InvalidJson:
        return text


def to_data(element: etree._Element, lists: Container[str] = ()) -> Any:
    """The content of an element. Those named in `lists` are a list even when they occur once."""
    if element.get(NIL) in ("true", "1"):
        return None
    data: dict[str, Any] = {
        f"@{local_name(name)}": value for name, value in element.items() if XSI not in name
    }
    children: dict[str, list[Any]] = {}
    for child in element.iterchildren(etree.Element):
        children.setdefault(local_name(child.tag), []).append(to_data(child, lists))
    text = own_text(element)
    if not data and not children:
        return text
    data |= {name: found if len(found) > 1 or name in lists else found[0] for name, found in children.items()}
    return data | {"#text": text} if text.strip() else data


def document_to_data(root: etree._Element, lists: Container[str] = ()) -> dict[str, Any]:
    """The content under the name of its root."""
    return {local_name(root.tag): to_data(root, lists)}


def own_text(element: etree._Element) -> str:
    """Whole, even where a comment interrupts it."""
    return "".join([element.text or "", *(child.tail or "" for child in element)])


def fill(element: etree._Element, value: Any) -> etree._Element:
    """Writes a value into an element; children share its namespace. Raises ValueError."""
    if value is None:
        element.set(NIL, "true")
    elif isinstance(value, list):
        fill(element, {"item": value})
    elif not isinstance(value, dict):
        element.text = as_text(value)
    else:
        namespace = etree.QName(element).namespace
        for name, inner in value.items():
            if "{" in name or name == "@xmlns":
                raise ValueError(f"Invalid name {name!r}")
            if name == "#text":
                element.text = as_text(inner)
            elif name.startswith("@"):
                if inner is not None:
                    element.set(name[1:], as_text(inner))
            else:
                for each in inner if isinstance(inner, list) else [inner]:
                    fill(etree.SubElement(element, etree.QName(namespace, name)), each)
    return element
