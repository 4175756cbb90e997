"""The texts marked for gettext in Python and in templates. Scripts get theirs from a template."""

import ast
import re
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

from babel.messages.extract import DEFAULT_KEYWORDS, extract
from django.utils.translation import templatize

ROOT = Path(__file__).resolve().parent.parent
SOURCES = ("cms", "mcp_server", "integrations", "audit", "templates")
_FUNCTIONS = DEFAULT_KEYWORDS | {
    "gettext_noop": None,
    **{f"{name}_lazy": DEFAULT_KEYWORDS[name] for name in ("gettext", "ngettext", "pgettext", "npgettext")},
}
_LITERAL = r"""u?(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_CALL = re.compile(rf"\b(?:n?p?gettext|_)\({_LITERAL}(?:, (?:{_LITERAL}|count))*\)")


class Text(NamedTuple):
    id: str | tuple[str, ...]  # a singular and a plural, if it has both
    place: str
    context: str | None = None


def source_files(pattern: str) -> list[Path]:
    found = (path for source in SOURCES for path in (ROOT / source).rglob(pattern))
    return sorted(path for path in found if "migrations" not in path.parts)


def marked_in(path: Path, place: str) -> Iterator[Text]:
    code = path.read_text(encoding="utf-8")
    if path.suffix == ".html":  # Django leaves the calls among rubble that is not Python
        code = "\n".join(_CALL.findall(templatize(code)))
    for _line, text, _comments, context in extract("python", BytesIO(code.encode()), _FUNCTIONS):
        yield Text(text, place, context)


def check_steps_in(path: Path, place: str) -> Iterator[Text]:
    """A connector names each step of "Test connection" by yielding it from an AsyncIterator[str]."""
    for function in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        returns = function.returns if isinstance(function, ast.AsyncFunctionDef) else None
        if returns and ast.unparse(returns) == "AsyncIterator[str]":
            for step in (node.value for node in ast.walk(function) if isinstance(node, ast.Yield)):
                for name in (step.body, step.orelse) if isinstance(step, ast.IfExp) else (step,):
                    if isinstance(name, ast.Constant):
                        yield Text(str(name.value), place)


def refusals_in(path: Path, place: str) -> Iterator[Text]:
    """A check of settings refuses with a ValueError, whose sentence the form translates."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        match node:
            case ast.Call(ast.Name("ValueError"), [ast.Constant(str(text))]) if text.endswith("."):
                yield Text(text, place)


def own_texts() -> Iterator[Text]:
    for path in source_files("*.py") + source_files("*.html"):
        place = path.relative_to(ROOT).as_posix()
        yield from marked_in(path, place)
        if path.suffix == ".py":
            yield from check_steps_in(path, place)
        if path.suffix == ".py" and place.startswith("integrations/"):
            yield from refusals_in(path, place)
