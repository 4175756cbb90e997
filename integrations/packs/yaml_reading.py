"""YAML text as plain data, within limits.

It is built from the parser's events, so that a limit is met before the memory is spent. An unquoted
value stays as it was typed until its place in the format says what it is: see scalars.py.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import yaml
from django.utils.translation import gettext as _

from integrations.exact_json import MAX_DEPTH
from integrations.packs.errors import PackError, Problem
from integrations.packs.scalars import Unquoted

MAX_VALUES = 2_000_000
MAX_REPEATED = 20 * 1024 * 1024  # what aliases may add, in characters
_VALUE_WEIGHT = 20  # a value counts as this many characters more than it has


def read_yaml(text: str | bytes, unquoted: Callable[[str], Any] = Unquoted) -> Any:
    """Raises PackError."""
    try:
        return _Reader(yaml.parse(text, yaml.CBaseLoader), unquoted).document()
    except yaml.MarkedYAMLError as error:
        raise PackError(_explained(error, text)) from None
    except yaml.reader.ReaderError as error:
        data = text.encode() if isinstance(text, str) else text
        message = _("This is not UTF-8 text (%s). Save the file as UTF-8.") % error.reason
        raise PackError(Problem(message, line=data.count(b"\n", 0, error.position) + 1)) from None


def _explained(error: Any, text: str | bytes) -> Problem:
    """The parser often stops a line or two after the slip, and rarely names it."""
    line, began = error.problem_mark.line + 1, error.context_mark
    cause = f"{error.problem} ({error.context} from line {began.line + 1})" if began else error.problem
    message = _("This is not YAML: %s.") % cause
    lines = (text.encode() if isinstance(text, str) else text).split(b"\n", line)[:line]
    slips = {
        rb"^ *\t": _("Line %d is indented with a tab: use spaces."),
        rb"(^ *|:)\xc2\xa0": _("Line %d has a no-break space, as in text copied from a web page."),
        rb"^```": _("Line %d is a code fence: remove it."),
        rb"[{\[].*: [^\"'{\[,]+\{": _("On line %d, put the value that holds { in quotes."),
    }
    for number in range(len(lines), max(len(lines) - 3, 0), -1):
        for pattern, advice in slips.items():
            if re.search(pattern, lines[number - 1][:300]):
                return Problem(f"{message} {advice % number}", line=line)
    return Problem(message, line=line)


class _Reader:
    def __init__(self, events: Iterator[Any], unquoted: Callable[[str], Any]) -> None:
        self.events = events
        self.unquoted = unquoted
        self.anchors: dict[str, tuple[Any, int, int]] = {}  # the value, its weight and its height
        self.values = self.weight = self.repeated = self.deepest = 0

    def document(self) -> Any:
        found = None
        for event in self.events:
            if isinstance(event, yaml.DocumentStartEvent):
                value = self.value(next(self.events), 0)
                if value not in ("", None):
                    if found is not None:
                        raise _refusal(event, _("A second document starts here. Give one document a file."))
                    found = value
        return found

    def value(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self.repeat(event, depth)
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            raise _refusal(event, _("Tags are not read. Put text that starts with ! in quotes."))
        if not event.anchor:
            return self.content(event, depth)
        weight, deepest, self.deepest = self.weight, self.deepest, depth
        value = self.content(event, depth)
        self.anchors[event.anchor] = (value, self.weight - weight, self.deepest - depth)
        self.deepest = max(deepest, self.deepest)
        return value

    def content(self, event: Any, depth: int) -> Any:
        self.values += 1
        self.weight += _VALUE_WEIGHT
        if self.values > MAX_VALUES:
            raise _refusal(event, _("The file holds more than %d values.") % MAX_VALUES)
        if isinstance(event, yaml.ScalarEvent):
            self.weight += len(event.value)
            return event.value if event.style or event.tag else self.unquoted(event.value)
        self.descend(event, depth + 1)
        if isinstance(event, yaml.MappingStartEvent):
            return self.mapping(depth + 1)
        return [self.value(item, depth + 1) for item in self.until(yaml.SequenceEndEvent)]

    def mapping(self, depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for key in self.until(yaml.MappingEndEvent):
            if not isinstance(key, yaml.ScalarEvent):
                raise _refusal(key, _("A key must be plain text. Put text that starts with { in quotes."))
            self.weight += len(key.value)
            value = self.value(next(self.events), depth)
            if key.value == "<<" and not key.style:
                for source in value if isinstance(value, list) else [value]:
                    if not isinstance(source, dict):
                        raise _refusal(key, _("Only keys and values can be merged with <<."))
                    merged = source | merged
            elif key.value in own:
                raise _refusal(key, _("The key %s is given twice.") % key.value[:100])
            else:
                own[key.value] = value
        return merged | own if merged else own

    def repeat(self, event: Any, depth: int) -> Any:
        if event.anchor not in self.anchors:
            raise _refusal(
                event, _("No finished value above has this anchor. Quote text that starts with *.")
            )
        value, weight, height = self.anchors[event.anchor]
        self.weight += weight
        self.repeated += weight
        if self.repeated > MAX_REPEATED:
            raise _refusal(event, _("The aliases expand to more than %d MB.") % (MAX_REPEATED >> 20))
        self.descend(event, depth + height)
        return value

    def descend(self, event: Any, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise _refusal(event, _("This is nested more than %d levels deep.") % MAX_DEPTH)
        self.deepest = max(self.deepest, depth)

    def until(self, end: type) -> Iterator[Any]:
        while not isinstance(event := next(self.events), end):
            yield event


def _refusal(event: Any, message: str) -> PackError:
    return PackError(Problem(message, line=event.start_mark.line + 1))


def with_lines(text: str | bytes, problems: list[Problem]) -> list[Problem]:
    """Each problem at its key's line, or its entry's if the key is missing. `text` has been read before."""
    documents = yaml.compose_all(text, yaml.CBaseLoader)
    root = next((node for node in documents if not isinstance(node, yaml.ScalarNode)), None)
    placed = [replace(problem, line=_line(root, problem) if root else 1) for problem in problems]
    return sorted(placed, key=lambda problem: problem.line or 0)


def _line(node: Any, problem: Problem) -> int:
    mark = node.start_mark
    for step in problem.path:
        if isinstance(node, yaml.SequenceNode) and isinstance(step, int) and step < len(node.value):
            node = node.value[step]
            mark = node.start_mark
        elif isinstance(node, yaml.MappingNode):
            for key, value in node.value:
                if key.value == step:
                    node, mark = value, key.start_mark
                    break
    return int(mark.line) + 1
