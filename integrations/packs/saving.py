"""Saves a Pack's entries, inside the import's transaction."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from copy import copy
from typing import Any

from django.core.exceptions import PermissionDenied, ValidationError
from django.utils.translation import gettext as _

from audit.log import Actor
from integrations import editing, exact_json
from integrations.access import agents
from integrations.packs.entries import Entry
from integrations.packs.errors import PackError, Problem
from integrations.packs.keys import Missing, Respelled
from integrations.packs.result import Change, Result
from integrations.packs.section import Section, sections_in
from integrations.packs.tools import ToolGuard, may_see


class Saver:
    def __init__(self, actor: Actor, guard: ToolGuard, result: Result, partial: bool) -> None:
        self.actor, self.guard, self.result, self.partial = actor, guard, result, partial
        self.found: dict[Any, Any] = {}
        self.stored: dict[Any, dict[Any, Any]] = {}
        self.claimed: dict[Any, Entry] = {}
        self.refused: set[Any] = set()

    def save_all(self, entries: list[Entry], progress: Callable[[int, int], None]) -> list[Problem]:
        """A refused entry gets a second turn: a later one may free its tool name or be what it refers to."""
        for done, entry in enumerate(entries, 1):
            self._try(entry)
            progress(done, len(entries))
        self.found.clear()
        return [problem for entry in entries if entry.row is None for problem in self._try(entry)]

    def _try(self, entry: Entry) -> list[Problem]:
        if entry.parent and entry.parent.row is None:
            return []
        try:
            entry.row = self._save(entry)
        except PackError as error:
            return error.problems
        except ValidationError as error:
            return list(_placed(error, entry))
        except agents.NeedsReview:
            raise
        except PermissionDenied as error:
            return [Problem(str(error), entry.path)]
        return []

    def _save(self, entry: Entry) -> Any:
        section, parent = entry.section, entry.parent and entry.parent.row
        row = section.model()
        section.place(row, parent)
        stored = self._stored(entry, row)
        name = (section.model, str(row))
        self.refused.add(name)
        if stored:
            if not may_see(self.actor, stored):
                raise PermissionDenied(_("Your Role does not allow this on %s.") % stored)
            row = copy(stored)
            section.place(row, parent)
        self._fill(entry, row, keep=bool(stored) and (self.partial or _only_holds_others(entry)))
        if stored and not self._prepare_change(section, stored, row):
            self.result.unchanged += 1
        else:
            if not stored:
                if self.actor.via in agents.DOORS and hasattr(row, "active"):
                    row.active = False
                self.guard.switch_off(section.bears_on(row))
            editing.save(self.actor, row)
            self.result.changes.append(_change(section, stored, row))
        self.refused.discard(name)
        return row

    def _stored(self, entry: Entry, row: Any) -> Any:
        section, identity = entry.section, entry.section.keys[0]
        path = (*entry.path, *identity.path)
        try:
            setattr(row, identity.field, identity.read(entry.given.get(identity.name), row, self.found))
        except ValueError as error:
            raise PackError(Problem(str(error), path)) from None
        if not (code := identity.write(row)):
            raise PackError(Problem(_("This key is required."), path))
        filters = section.namespace(entry.parent and entry.parent.row)
        namespace = (section, *filters.values())
        if self.claimed.setdefault((namespace, code), entry) is not entry:
            raise PackError(Problem(_("%s is in the Pack twice.") % code, path))
        if namespace not in self.stored:
            self.stored[namespace] = {identity.write(each): each for each in section.rows().filter(**filters)}
        return self.stored[namespace].get(code)

    def _fill(self, entry: Entry, row: Any, keep: bool) -> None:
        section, problems, follows_from_another = entry.section, [], False
        for key in section.all_keys:
            if key.name not in entry.given:
                if row.pk and not keep and (not key.kept_without or entry.mentions(key.kept_without)):
                    setattr(row, key.field, row._meta.get_field(key.field).get_default())
                continue
            try:
                value = key.read(entry.given[key.name], row, self.found)
            except ValueError as error:
                if isinstance(error, Missing) and error.target in self.refused:
                    follows_from_another = True
                else:
                    problems.append(Problem(str(error), (*entry.path, *key.path)))
            else:
                merges = keep and key is section.other_keys
                setattr(row, key.field, getattr(row, key.field) | value if merges else value)
        if problems or follows_from_another:
            raise PackError(*problems)

    def _prepare_change(self, section: Section, stored: Any, row: Any) -> bool:
        """Whether the row differs from the stored one. If so, the tools that this changes are now off."""
        if _is_only_spelling(section, _differences(section, stored, row), stored, row):
            return False
        has_switch = hasattr(row, "exposed")
        if has_switch:  # the rules of an exposed tool must not hide that it has to be switched off
            row.exposed, row.equipment_write_confirmed = False, True
        row.full_clean()  # two spellings of one meaning become the same
        if not (differences := _differences(section, stored, row)):
            return False
        editing.authorise(self.actor, editing.permission_for("change", stored), stored)
        if differences - {key.field for key in section.keys if key.harmless}:
            self.guard.switch_off(section.bears_on(stored))
        if has_switch:
            row.equipment_write_confirmed = False
            row.exposed = section.model.objects.filter(pk=row.pk, exposed=True).exists()
        return True


def _only_holds_others(entry: Entry) -> bool:
    """An Application or an Interface named by its code alone is where things go, not a wish for defaults."""
    return len(entry.given) == 1 and bool(sections_in(entry.section))


def _differences(section: Section, stored: Any, row: Any) -> set[str]:
    # Compared as text, because Python holds 1, 1.0 and true to be equal.
    fields = {
        key.field
        for key in section.all_keys
        if exact_json.dumps(key.write(stored)) != exact_json.dumps(key.write(row))
    }
    return fields | {section.parent_field} if _has_moved(section, stored, row) else fields


def _is_only_spelling(section: Section, fields: set[str], stored: Any, row: Any) -> bool:
    keys = [key for key in section.keys if key.field in fields and isinstance(key, Respelled)]
    with suppress(ValueError):  # validation will say what is wrong, and where
        return len(keys) == len(fields) and all(
            exact_json.dumps(key.respell(row)) == exact_json.dumps(key.write(stored)) for key in keys
        )
    return False


def _has_moved(section: Section, stored: Any, row: Any) -> bool:
    column = f"{section.parent_field}_id"
    return getattr(stored, column, None) != getattr(row, column, None)


def _change(section: Section, stored: Any, row: Any) -> Change:
    before, after, name = stored and section.entry(stored), section.entry(row), section.parent_field
    if stored and _has_moved(section, stored, row):
        before[name], after[name] = str(getattr(stored, name)), str(getattr(row, name))
    return Change(row, before, after)


def _placed(error: ValidationError, entry: Entry) -> Iterator[Problem]:
    section = entry.section
    paths = {key.field: key.path for key in section.keys}
    by_field = error.error_dict if hasattr(error, "error_dict") else {"": error.error_list}
    for field, errors in by_field.items():
        for each in errors:
            facts = each.params or {}
            path = (*entry.path, *paths.get(field, ()), *facts.get("path", ()))
            if each.code in ("blank", "null"):
                yield Problem(_("This key is required."), path)
            elif each.code == "invalid_choice":
                choices = section.model._meta.get_field(field).choices
                yield Problem(_("Give one of: %s.") % ", ".join(value for value, _label in choices), path)
            else:
                yield Problem(str(facts.get("text") or each.messages[0]), path)
