from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from django.utils.translation import gettext as _

from audit.log import Actor
from integrations import editing
from integrations.access import scope
from integrations.packs.errors import PackError, Problem
from integrations.packs.keys import Reference
from integrations.packs.section import FORMAT_VERSION, Section, sections, sections_in
from integrations.packs.yaml_writing import write_yaml


def export_pack(actor: Actor, applications: Iterable[str] = ()) -> str:
    return write_yaml(export_data(actor, applications))


def export_data(actor: Actor, applications: Iterable[str] = ()) -> dict[str, Any]:
    """What the actor may see of these Applications and the credentials they use; with none named, of all."""
    wanted = set(applications)
    exporter = _Exporter(actor)
    top = dict(sections_in(None))
    section = top.pop("applications")
    rows = [row for row in exporter.rows[section][None] if not wanted or row.code in wanted]
    if unknown := wanted - {row.code for row in rows}:
        raise PackError(Problem(_("There is no Application %s.") % ", ".join(sorted(unknown))))
    pack = {"pack": FORMAT_VERSION, "applications": exporter.entries(section, rows)}
    for name, section in top.items():
        if rows := [row for row in exporter.rows[section][None] if not wanted or row in exporter.referred_to]:
            pack[name] = exporter.entries(section, rows)
    return pack


class _Exporter:
    def __init__(self, actor: Actor) -> None:
        self.rows = {section: _by_parent(actor, section) for section in sections()}
        self.referred_to: set[Any] = set()

    def entries(self, section: Section, rows: list[Any]) -> list[dict[str, Any]]:
        # Sorted here, because databases disagree on the order of text.
        return [self._entry(section, row) for row in sorted(rows, key=section.keys[0].write)]

    def _entry(self, section: Section, row: Any) -> dict[str, Any]:
        self.referred_to |= {getattr(row, key.field) for key in section.keys if isinstance(key, Reference)}
        entry = section.entry(row)
        for name, inner in sections_in(section).items():
            if rows := self.rows[inner][row.pk]:
                entry[name] = self.entries(inner, rows)
        return entry


def _by_parent(actor: Actor, section: Section) -> dict[Any, list[Any]]:
    rows = section.rows()
    if actor.user:
        rows = scope.visible(rows, actor.user, editing.permission_for("view", section.model()))
    grouped = defaultdict(list)
    for row in rows:
        grouped[getattr(row, f"{section.parent_field}_id", None)].append(row)
    return grouped
