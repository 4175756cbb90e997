"""Who changed what. To revert is to open an old version in the ordinary form, and save it."""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from django.core.exceptions import ValidationError
from django.core.paginator import Paginator
from django.http import Http404
from django.utils.text import capfirst
from django.utils.translation import gettext as _

from integrations import exact_json
from integrations.models import Definition
from integrations.models.fields import EncryptedTextField

PAGE_SIZE = 20


class Change(NamedTuple):
    label: str
    before: str
    after: str


def latest_version(row: Any) -> int | None:
    if not hasattr(row, "history"):
        return None
    return row.history.order_by("-history_id").values_list("history_id", flat=True).first()


def refuse_if_stale(row: Any, opened_on: str | None) -> None:
    """Or a form left open would undo, unseen, what someone did meanwhile, such as freezing writes."""
    if opened_on and opened_on != str(latest_version(row)):
        raise ValidationError(
            _("Someone changed this while you were editing: see History. Save again to replace their change.")
        )


def restore(row: Any, version: str, names: Collection[str]) -> None:
    """Gives `row` the values of an old version, in memory, except references to what was deleted."""
    is_number = version.isascii() and version.isdigit()
    record = is_number and hasattr(row, "history") and row.history.filter(history_id=version).first()
    if not record:
        raise Http404
    for field in _tracked(row, record):
        value = getattr(record, field.attname)
        gone = field.is_relation and value and not field.related_model._base_manager.filter(pk=value).exists()
        if field.name in names and not gone:
            setattr(row, field.attname, value)
    row.restored_from = record
    row.restored_members = _members(row, [record])[record.pk]


def page_of(row: Any, number: str | None) -> dict[str, Any]:
    records = row.history.select_related("history_user").order_by("-history_id")
    page = Paginator(records, PAGE_SIZE).get_page(number)
    start = (page.number - 1) * PAGE_SIZE
    found = list(records[start : start + PAGE_SIZE + 1])  # one more, to compare the last with
    values = _values(row, found)
    earlier = values[1:] + values[-1:]  # the first version of all has nothing to differ from
    versions = [
        {"record": record, "changes": list(_changes(before, after))}
        for record, after, before in zip(found[:PAGE_SIZE], values, earlier, strict=False)
    ]
    return {"page": page, "versions": versions}


def _tracked(row: Any, record: Any) -> list[Any]:
    kept = {field.name for field in record.tracked_fields}
    return [
        field
        for field in row._meta.concrete_fields
        if field.name in kept and not field.primary_key and not isinstance(field, EncryptedTextField)
    ]


def _members(row: Any, records: list[Any]) -> dict[int, dict[str, list[Any]]]:
    """For each record, the ids in its many-to-many fields."""
    members: dict[int, dict[str, list[Any]]] = {record.pk: {} for record in records}
    for field in records[0]._history_m2m_fields:
        for each in members.values():
            each[field.name] = []
        links = getattr(records[0], field.name).model.objects.filter(history__in=records)
        for version, member in links.values_list("history_id", field.m2m_reverse_name()):
            members[version][field.name].append(member)
    return members


def _values(row: Any, records: list[Any]) -> list[dict[str, str]]:
    """Each record as {label: text}, with structured fields opened to their single values."""
    if not records:
        return []
    members = _members(row, records)
    values: list[dict[str, str]] = [{} for _record in records]
    for field in [*_tracked(row, records[0]), *records[0]._history_m2m_fields]:
        stored: list[Any] = [
            members[each.pk][field.name] if field.many_to_many else getattr(each, field.attname)
            for each in records
        ]
        if model := field.related_model or (Definition if field.name == "forward_to" else None):
            stored = _named(model, stored)
        labels = dict(field.flatchoices)
        for shown, value in zip(values, stored, strict=True):
            shown.update(_leaves(capfirst(field.verbose_name), labels.get(value, value) if labels else value))
    return values


def _named(model: Any, stored: list[Any]) -> list[str]:
    lists = [each if isinstance(each, list) else [each] if each else [] for each in stored]
    rows = model._base_manager.select_related().in_bulk({pk for each in lists for pk in each})
    return [", ".join(sorted(str(rows.get(pk) or _("(deleted)")) for pk in each)) for each in lists]


def _leaves(label: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _leaves(f"{label} › {key}", inner)
    elif isinstance(value, list) and any(isinstance(each, dict) for each in value):
        if all(isinstance(each, dict) and "alias" in each for each in value):
            yield label, ", ".join(str(each["alias"]) for each in value)
            yield from _leaves(label, {each["alias"]: each | {"alias": None} for each in value})
        else:
            yield from _leaves(label, dict(enumerate(value, 1)))
    elif value == []:
        yield label, _("(none)")
    elif isinstance(value, bool):
        yield label, _("Yes") if value else _("No")
    elif value not in (None, ""):
        yield label, exact_json.dumps(value) if isinstance(value, list) else str(value)


def _changes(before: dict[str, str], after: dict[str, str]) -> Iterator[Change]:
    for label in after | before:
        if before.get(label) != after.get(label):
            yield Change(label, before.get(label, ""), after.get(label, ""))
