"""A section of the Pack format: a list of one model's rows."""

from collections.abc import Iterable
from functools import cache, cached_property
from typing import Any, ClassVar

from django.db.models import Model, QuerySet
from django.utils.module_loading import import_string

from integrations.contracts.navigation import Schema
from integrations.packs.keys import Describe, Key, Reference

# In the order they are saved: what is referred to comes first.
SECTIONS = [
    "integrations.packs.sections.Credentials",
    "integrations.packs.sections.Applications",
    "integrations.packs.sections.Connections",
    "integrations.packs.sections.Interfaces",
    "integrations.workflows.pack_section.Workflows",
    "integrations.packs.sections.Deliveries",
    "integrations.packs.sections.Collectors",
    "integrations.packs.triggers.Triggers",
    "mcp_server.pack_sections.Resources",
    "mcp_server.pack_sections.Folders",
    "mcp_server.pack_sections.Prompts",
]
FORMAT_VERSION = 1


class Section:
    name: ClassVar[str]
    model: ClassVar[Any]
    parent: ClassVar["type[Section] | None"] = None
    parent_field: ClassVar[str] = ""
    keys: ClassVar[tuple[Key, ...]]  # the first one tells an entry from its neighbours
    other_keys: ClassVar[Key | None] = None  # a JSON field that takes every key not named above
    left_out: ClassVar[dict[str, Any]] = {}  # each field that no Pack carries, and why

    def place(self, row: Any, parent: Any) -> None:
        if self.parent_field:
            setattr(row, self.parent_field, parent)

    def namespace(self, parent: Any) -> dict[str, Any]:
        """A filter for the rows among which the first key is unique."""
        return {self.parent_field: parent} if self.parent_field else {}

    def bears_on(self, row: Any) -> Iterable[Model]:
        """Whatever does something else once this row is added or changed; each has `exposed`."""
        return [row] if hasattr(row, "exposed") and row.pk else []

    def more_schema(self, describe: Describe) -> Schema:
        """How an entry's schema ends: by default, no other key is allowed."""
        return {"additionalProperties": False}

    def rows(self) -> QuerySet[Any]:
        joined = [key.field for key in self.keys if isinstance(key, Reference)]
        joined += [field.name for field in self.model._meta.fields if field.name == "application"]
        rows = self.model.objects.order_by()
        return rows.select_related(*joined) if joined else rows

    @cached_property
    def all_keys(self) -> tuple[Key, ...]:
        return (*self.keys, self.other_keys) if self.other_keys else self.keys

    @cached_property
    def defaults(self) -> dict[str, Any]:
        blank = self.model()
        return {key.name: key.write(blank) for key in self.all_keys}

    def entry(self, row: Any) -> dict[str, Any]:
        """The row as a Pack writes it, without the sections inside it."""
        entry: dict[str, Any] = {}
        for key in self.keys:
            value = key.write(row)
            if key.always_written or value != self.defaults[key.name]:
                group = entry.setdefault(key.path[0], {}) if len(key.path) > 1 else entry
                group[key.path[-1]] = value
        return entry | (self.other_keys.write(row) if self.other_keys else {})


@cache
def sections() -> list[Section]:
    return [import_string(path)() for path in SECTIONS]


@cache
def sections_in(parent: Section | None) -> dict[str, Section]:
    owner = type(parent) if parent else None
    return {section.name: section for section in sections() if section.parent is owner}
