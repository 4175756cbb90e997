"""Finds what a command's arguments name, or says what there is."""

from typing import Any

from django.core.management.base import CommandError
from django.db.models import QuerySet

from integrations.models import Application, Interface

_SHOWN = 20


def find(rows: QuerySet[Any], field: str, value: str, noun: str = "") -> Any:
    if row := rows.filter(**{field: value}).first():
        return row
    names = list(rows.order_by(field).values_list(field, flat=True)[: _SHOWN + 1])
    listed = ", ".join(names[:_SHOWN]) + (" and more" if len(names) > _SHOWN else "")
    others = f"There are: {listed}." if names else "There are none yet."
    raise CommandError(f"There is no {noun or rows.model._meta.verbose_name} {value}. {others}")


def find_application(code: str) -> Application:
    return find(Application.objects.all(), "code", code)


def split_interface(name: str) -> tuple[str, str]:
    application, _, interface = name.partition("/")
    if not application or not interface:
        raise CommandError(f"Write the Interface as APPLICATION/INTERFACE, not {name}.")
    return application, interface


def find_interface(name: str) -> Interface:
    application, code = split_interface(name)
    return find(find_application(application).interface_set.all(), "code", code)
