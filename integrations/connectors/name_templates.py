"""{placeholders} in a topic or a file's path. An argument fills a part of one level, and adds none."""

import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from typing import Any

from integrations.connectors.failures import Unsendable
from integrations.xml_data import as_text

PLACEHOLDER = re.compile(r"\{([A-Za-z0-9_.-]+)\}")


def check(template: str, always_given: set[str] | None) -> None:
    if set("{}") & set(PLACEHOLDER.sub("", template)):
        raise ValueError(f"The braces in {template} must each hold an argument's alias, as in {{order}}.")
    if always_given is not None and (lacking := set(PLACEHOLDER.findall(template)) - always_given):
        raise ValueError(f"{template} uses {', '.join(sorted(lacking))}, which must be a required parameter.")


def as_glob(template: str) -> str:
    return PLACEHOLDER.sub("*", template)


def may_coincide(first: str, second: str) -> bool:
    """Whether some name could fit both globs, judged by how they begin and end."""
    (head, tail), (other_head, other_tail) = _ends(first), _ends(second)
    if first == head or second == other_head:
        name, glob = (first, second) if first == head else (second, first)
        return fnmatchcase(name, glob)
    begin_alike = head.startswith(other_head) or other_head.startswith(head)
    return begin_alike and (tail.endswith(other_tail) or other_tail.endswith(tail))


def _ends(glob: str) -> tuple[str, str]:
    literals = re.split(r"[*?]|\[.*?\]", glob)
    return literals[0], literals[-1]


def fill(template: str, arguments: Any, is_unfit: Callable[[str], object], keep: str = "") -> str:
    def filled(placeholder: re.Match[str]) -> str:
        if (alias := placeholder[1]) == keep:
            return placeholder[0]
        value = arguments.get(alias) if isinstance(arguments, dict) else None
        if value is None or value == "" or isinstance(value, dict | list):
            raise Unsendable(f"{template} needs {alias}, as a text or a number.")
        text = as_text(value)
        if not text.isprintable() or is_unfit(text):
            raise Unsendable(f"{alias} is {text[:80]!r}, which cannot be a part of {template}.")
        return text

    return PLACEHOLDER.sub(filled, template)
