"""What a person is shown of a proposal, and a fingerprint that tells whether it still holds."""

import hashlib
from collections.abc import Iterator
from typing import Any

from integrations import exact_json
from integrations.access import agents
from integrations.models import Application, Connection, Definition, Interface, Workflow, workflow
from integrations.packs.result import Change, Result
from integrations.packs.section import sections


class Review:
    """Reads the database, so make it in the transaction of the import."""

    def __init__(self, result: Result) -> None:
        self.result = result
        self.relied_on = _relied_on([change.row for change in result.changes])

    @property
    def fingerprint(self) -> str:
        facts = [
            [(_name(change.row), change.before, change.after) for change in self.result.changes],
            [(_name(row), _entry(row)) for row in self.relied_on],
            sorted(map(_name, self.result.rows_switched_off)),
        ]
        return hashlib.sha256(exact_json.encode(facts)).hexdigest()

    def shown(self) -> dict[str, Any]:
        """After a dry run, since each reason is about the row as it is stored."""
        return {
            "changes": [
                _block(change) | {"created": change.created, "why": _why(change)}
                for change in self.result.changes
            ],
            "relied_on": [_block(Change(row, None, _entry(row))) for row in self.relied_on],
            "tools": self.result.tools_switched_off,
        }

    def interfaces(self) -> set[int]:
        """Those that it bears on, after a dry run. None at all if it adds one."""
        changes = self.result.changes
        if any(change.created and isinstance(change.row, Application | Interface) for change in changes):
            return set()
        rows = [change.row for change in changes] + [_stored(change) for change in changes]
        rows += [row for row in self.relied_on if isinstance(row, Definition)]
        return {pk for row in rows if row for pk in _interfaces_of(row)}


def _relied_on(changed: list[Any]) -> list[Any]:
    """A diff names a Connection or a Delivery by its code alone, and an agent may have drafted that."""
    seen, found, unread = set(map(_name, changed)), [], list(changed)
    while unread:
        for target in _targets(unread.pop()):
            if (name := _name(target)) not in seen:
                seen.add(name)
                found.append(target)
                unread.append(target)
    return sorted(found, key=_name)


def _targets(row: Any) -> Iterator[Any]:
    yield from filter(None, (getattr(row, field, None) for field in ("connection", "definition")))
    if isinstance(row, Definition):
        yield from row.destinations()
        if row.connection.kind == workflow.KIND:
            yield from Workflow.objects.filter(interface=row.interface_id, version=row.operation["model"])


def _interfaces_of(row: Any) -> list[int]:
    if isinstance(row, Application | Connection):
        application = row if isinstance(row, Application) else row.application
        return list(application.interface_set.values_list("pk", flat=True))
    return [row.pk if isinstance(row, Interface) else getattr(row, "definition", row).interface_id]


def _model(row: Any) -> Any:
    """A Definition reached through a reference is neither a Delivery nor a Collector by its class."""
    name = row.type if isinstance(row, Definition) else row._meta.model_name
    return row._meta.apps.get_model(row._meta.app_label, name)


def _name(row: Any) -> str:
    return f"{_model(row)._meta.label} {row}"


def _entry(row: Any) -> dict[str, Any]:
    return next(section for section in sections() if section.model is _model(row)).entry(row)


def _stored(change: Change) -> Any:
    return None if change.created else type(change.row).objects.get(pk=change.row.pk)


def _why(change: Change) -> str | None:
    return agents.why_review(_stored(change), change.row)


def _block(change: Change) -> dict[str, Any]:
    return {"model": _model(change.row)._meta.label, "name": str(change.row), "lines": change.all_lines}
