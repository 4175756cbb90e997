"""Each node draws one part of a value as inputs, and reads that part back from them.

Inputs are named by their path, such as operation.points.0.address. Nodes convert but never judge:
what is wrong reaches the model's validation, and comes back as problems with a path.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from django.http import QueryDict
from django.template.loader import render_to_string

from integrations import exact_json
from integrations.plain_data import as_text

ABSENT: Any = object()  # nothing was given, so the declared default applies
Path = tuple[str | int, ...]


@dataclass
class Drawing:
    """What the nodes of one field share while they are drawn."""

    disabled: bool = False
    problems: list[tuple[Path, str]] = field(default_factory=list)
    row_kinds: list["Node"] = field(default_factory=list)  # each needs a blank row for the Add button

    def take_problems(self, path: Path) -> list[str]:
        """Inner nodes ask first, so a problem is shown as near to its cause as it can be."""
        taken = [text for where, text in self.problems if where[: len(path)] == path]
        self.problems = [each for each in self.problems if each[0][: len(path)] != path]
        return taken


@dataclass(eq=False, kw_only=True)
class Node(ABC):
    label: Any = ""
    help: Any = ""
    required: bool = False
    nullable: bool = False
    default: Any = ABSENT
    for_types: tuple[str, ...] = ()  # it applies only while the field `type` beside it is one of these
    folded: bool = False

    @abstractmethod
    def read(self, data: QueryDict, name: str, stored: Any) -> Any: ...

    @abstractmethod
    def draw(self, drawing: Drawing, name: str, value: Any, path: Path) -> str: ...

    def _render(self, template: str, drawing: Drawing, name: str, path: Path, **more: Any) -> str:
        context = {"node": self, "name": name, "disabled": drawing.disabled, **more}
        return render_to_string(
            f"hub/structure/{template}.html", context | {"problems": drawing.take_problems(path)}
        )


def literal(text: str) -> Any:
    """5 is a number and true is a boolean; what is not JSON is text."""
    try:
        return exact_json.loads(text)
    except exact_json.InvalidJson:
        return text


def _unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


@dataclass(eq=False, kw_only=True)
class Value(Node):
    kind: Literal["text", "number", "switch", "any"] = "text"
    choices: list[tuple[Any, Any]] = field(default_factory=list)
    multiline: bool = False
    suggestions: str = ""  # the id of a <datalist>

    def _text(self, value: Any) -> str:
        if value is ABSENT:
            return ""
        looks_like_more = self.kind == "any" and isinstance(value, str) and literal(value) != value
        return exact_json.dumps(value) if looks_like_more else as_text(value)

    def read(self, data: QueryDict, name: str, stored: Any) -> Any:
        if self.kind == "switch":
            return name in data
        if name not in data:
            return ABSENT
        text = _unix_lines(str(data[name]))
        if stored is not ABSENT and text == _unix_lines(self._text(stored)):
            return stored  # untouched, so not even a line ending changes
        for choice, _label in self.choices:
            if text == as_text(choice):
                return choice
        if text:
            return text if self.kind == "text" else literal(text)
        if self.nullable:
            return None
        return "" if self.kind == "text" and self.default is not ABSENT else ABSENT

    def draw(self, drawing: Drawing, name: str, value: Any, path: Path) -> str:
        value = self.default if value is ABSENT else value
        text = self._text(value)
        options = [(as_text(choice), label) for choice, label in self.choices]
        if options and (self.nullable or self.default is ABSENT):
            options.insert(0, ("", "—"))
        if options and text not in dict(options):
            options.append((text, text))
        multiline = self.multiline or "\n" in _unix_lines(text)
        return self._render(
            "value", drawing, name, path, text=text, on=value is True, options=options, multiline=multiline
        )


@dataclass(eq=False, kw_only=True)
class Group(Node):
    children: dict[str, Node]

    def read(self, data: QueryDict, name: str, stored: Any) -> Any:
        stored = stored if isinstance(stored, dict) else {}
        found = {
            key: child.read(data, f"{name}.{key}", stored.get(key, child.default))
            for key, child in self.children.items()
            if not child.for_types or data.get(f"{name}.type") in child.for_types
        }
        return {key: value for key, value in found.items() if value is not ABSENT}

    def draw(self, drawing: Drawing, name: str, value: Any, path: Path) -> str:
        value = self.default if value is ABSENT else value
        value = value if isinstance(value, dict) else {}
        plain, folded, nested = parts = list[str](), list[str](), list[str]()
        for key, child in self.children.items():
            place = folded if child.folded else nested if isinstance(child, Rows) else plain
            place.append(child.draw(drawing, f"{name}.{key}", value.get(key, ABSENT), (*path, key)))
        unfolded = any(child.folded and value.get(key) is not None for key, child in self.children.items())
        return self._render("group", drawing, name, path, parts=parts, unfolded=unfolded)


@dataclass(eq=False, kw_only=True)
class Rows(Node):
    """A list. Each row sends its key under the list's own name, which gives the rows' order."""

    make_row: Callable[[], Node]  # called late, since a row may hold rows of its own kind
    add_label: Any = ""
    single = False

    @cached_property
    def row(self) -> Node:
        return self.make_row()

    def rows_of(self, value: Any) -> list[Any]:
        return list(value) if isinstance(value, list | tuple) else []

    def value_of(self, rows: list[Any]) -> Any:
        return rows

    def path_of(self, path: Path, number: int) -> Path:
        return (*path, number)

    def read(self, data: QueryDict, name: str, stored: Any) -> Any:
        if name.count(".") > 2 * exact_json.MAX_DEPTH + 4:  # what was read so far is refused as too deep
            return ABSENT
        before = {str(number): row for number, row in enumerate(self.rows_of(stored))}
        keys = dict.fromkeys(data.getlist(name))
        found = (self.row.read(data, f"{name}.{key}", before.get(key, ABSENT)) for key in keys)
        rows = [row for row in found if row is not ABSENT and row != {}]
        if not rows and self.nullable and stored not in ([], {}):
            return None
        return self.value_of(rows)

    def draw(self, drawing: Drawing, name: str, value: Any, path: Path) -> str:
        if self.row not in drawing.row_kinds:
            drawing.row_kinds.append(self.row)
        rows = self.rows_of(self.default if value is ABSENT else value)
        if not rows and self.required and not self.single:
            rows = [ABSENT]
        drawn = [
            draw_row(self.row, drawing, name, str(number), row, self.path_of(path, number))
            for number, row in enumerate(rows)
        ]
        return self._render("rows", drawing, name, path, rows=drawn, kind=drawing.row_kinds.index(self.row))


def draw_row(node: Node, drawing: Drawing, name: str, key: str, value: Any, path: Path) -> str:
    content = node.draw(drawing, f"{name}.{key}", value, path)
    context = {"name": name, "key": key, "content": content, "disabled": drawing.disabled}
    return render_to_string("hub/structure/row.html", context | {"plain": isinstance(node, Value)})


class Single(Rows):
    """A group that may be missing: a list of at most one row."""

    single = True

    def rows_of(self, value: Any) -> list[Any]:
        return [value] if isinstance(value, dict) else []

    def value_of(self, rows: list[Any]) -> Any:
        return rows[0] if rows else None

    def path_of(self, path: Path, number: int) -> Path:
        return path


class RepeatedKeys(list[Any]):
    """The rows of a Map that cannot be a dict. The field refuses them, and they are drawn again as typed."""


class Map(Rows):
    """Its row is a Group of `key` and `value`."""

    def rows_of(self, value: Any) -> list[Any]:
        if isinstance(value, dict):
            return [{"key": key, "value": inner} for key, inner in value.items()]
        return super().rows_of(value)

    def value_of(self, rows: list[Any]) -> Any:
        found = {row.get("key", ""): row.get("value", "") for row in rows}
        return found if len(found) == len(rows) else RepeatedKeys(rows)
