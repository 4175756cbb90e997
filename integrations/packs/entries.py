"""Takes a Pack's data apart into entries, and refuses any key that the format does not have."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from django.utils.translation import gettext as _

from integrations.packs.errors import PackError, Path, Problem, no_such_key
from integrations.packs.scalars import settle
from integrations.packs.section import FORMAT_VERSION, Section, sections, sections_in

MAX_ENTRIES = 50_000


@dataclass(eq=False)
class Entry:
    section: Section
    path: Path
    parent: "Entry | None"
    given: dict[str, Any] = field(default_factory=dict)  # by key name, such as "retry.attempts"
    row: Any = None  # once it is saved, or found unchanged

    def mentions(self, name: str) -> bool:
        return name in self.given or any(key.startswith(f"{name}.") for key in self.given)


def entries_of(pack: Any, problems: list[Problem]) -> list[Entry]:
    """In the order they are to be saved."""
    if not isinstance(pack, dict) or "pack" not in pack:
        raise PackError(Problem(_("This is not a Pack: it must have the line `pack: %d`.") % FORMAT_VERSION))
    if str(pack["pack"]) != str(FORMAT_VERSION):
        raise PackError(Problem(_("This hub reads version %d of the format.") % FORMAT_VERSION, ("pack",)))
    top = sections_in(None)
    problems += [Problem(no_such_key(name, top), (name,)) for name in pack if name not in ("pack", *top)]
    entries = []
    for entry in _inside(None, pack, problems):
        entries.append(entry)
        if len(entries) > MAX_ENTRIES:
            raise PackError(Problem(_("A Pack holds at most %d entries.") % MAX_ENTRIES, entry.path))
    return sorted(entries, key=lambda entry: sections().index(entry.section))


def _inside(parent: Entry | None, data: dict[str, Any], problems: list[Problem]) -> Iterator[Entry]:
    for name, section in sections_in(parent.section if parent else None).items():
        path, items = (*(parent.path if parent else ()), name), data.get(name)
        if not isinstance(items, list):
            if settle(items) is not None:
                problems.append(Problem(_("Give a list: start each entry with a dash."), path))
            continue
        for index, item in enumerate(items):
            entry = Entry(section, (*path, index), parent)
            if isinstance(item, dict):
                problems += _take_keys(entry, item)
                yield entry
                yield from _inside(entry, item, problems)
            else:
                problems.append(Problem(_("Give keys and values."), entry.path))


def _take_keys(entry: Entry, data: dict[str, Any], group: tuple[str, ...] = ()) -> Iterator[Problem]:
    section, depth = entry.section, len(group)
    keys = {key.path[depth]: key for key in section.keys if key.path[:depth] == group}
    inner = {} if group else sections_in(section)
    for name, value in data.items():
        path = (*entry.path, *group, name)
        if name in inner:
            continue
        if name not in keys:
            if reason := section.left_out.get(name) or section.left_out.get("_".join((*group, name))):
                yield Problem(str(reason), path)
            elif section.other_keys and not group:
                entry.given.setdefault(section.other_keys.name, {})[name] = value
            else:
                yield Problem(no_such_key(name, [*keys, *inner]), path)
        elif len(keys[name].path) == depth + 1:
            entry.given[keys[name].name] = value
        elif isinstance(value, dict):
            yield from _take_keys(entry, value, (*group, name))
        elif settle(value) is not None:
            yield Problem(_("Give keys and values."), path)
