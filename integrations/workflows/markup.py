"""Tags in an event's result or documentation. That is free text, so no XML parser can read it."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass
from textwrap import dedent
from typing import NamedTuple

_OPENING = re.compile(r"<!--|<([A-Za-z][\w.-]*+)([^<>]*+)>")
_ATTRIBUTE = re.compile(r"""(?<![\w-])([\w-]++)\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|([^\s"']++))""")
AI = "imixs-ai"
FIELDS = {
    "TOOL": {"name", "description", "tags", "example"},
    "RESOURCE": {"description", "mimetype", "tags", "category", "content"},
}


class Element(NamedTuple):
    tag: str
    attributes: dict[str, str]
    inner: str | None  # None if it is never closed
    start: int
    end: int


def elements(text: str, only: str = "") -> Iterator[Element]:
    """The outermost elements, or with `only` those of that name at any depth. Comments are passed over."""
    position, closings = 0, _Closings(text)
    while opening := _OPENING.search(text, position):
        position, tag = opening.end(), (opening[1] or "").lower()
        if not tag:
            closing = closings.after(position, "-->")
            position = closing.end() if closing else position
        elif only in ("", tag):
            given = _ATTRIBUTE.findall(opening[2])
            attributes = {name.lower(): "".join(value) for name, *value in given}
            inner = "" if opening[2].endswith("/") else None
            if inner is None and (closing := closings.after(position, f"</{tag}>")):
                inner, position = text[position : closing.start()], closing.end()
            yield Element(tag, attributes, inner, opening.start(), position)


class _Closings:
    """Knows where each closing mark last occurs, so that unclosed tags cost no search each."""

    _MARK = re.compile(r"-->|</([A-Za-z][\w.-]*+)\s*+>")

    def __init__(self, text: str) -> None:
        self.text = text
        self.last = {self._name(mark): mark.start() for mark in self._MARK.finditer(text)}

    def after(self, position: int, name: str) -> re.Match[str] | None:
        marks = self._MARK.finditer(self.text, position) if self.last.get(name, -1) >= position else ()
        return next((mark for mark in marks if self._name(mark) == name), None)

    @staticmethod
    def _name(mark: re.Match[str]) -> str:
        return f"</{mark[1].lower()}>" if mark[1] else mark[0]


def without_ai_tags(text: str) -> str:
    pieces, position = [], 0
    for element in elements(text, AI):
        pieces.append(text[position : element.start])
        position = element.end
    return "".join([*pieces, text[position:]])


@dataclass
class Tag:
    """What one <imixs-ai> holds. A field may repeat."""

    fields: dict[str, list[str]]

    @classmethod
    def read(cls, inner: str) -> "Tag":
        """Raises ValueError with the name of a field that is never closed."""
        fields: dict[str, list[str]] = {}
        for element in elements(inner):
            if element.inner is None:
                raise ValueError(element.tag)
            if text := _text(element.inner, verbatim=element.tag == "content"):
                fields.setdefault(element.tag, []).append(text)
        return cls(fields)

    def text(self, name: str) -> str:
        return "\n".join(self.fields.get(name, []))

    @property
    def tags(self) -> list[str]:
        words = (word.strip() for word in re.split(r"[,;\n]", self.text("tags")))
        return list(dict.fromkeys(filter(None, words)))


def _text(inner: str, verbatim: bool) -> str:
    text = dedent(inner).strip()
    if text.startswith("<![CDATA[") and text.endswith("]]>"):
        return dedent(text[9:-3]).strip()
    # Only whole entities: html.unescape alone would also turn "&copy=1" into a sign.
    return text if verbatim else re.sub(r"&#?\w{1,8};", lambda entity: html.unescape(entity[0]), text)
