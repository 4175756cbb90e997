"""One number that changes with any configuration change, in that change's transaction."""

import secrets
from typing import Any

from django.apps import apps
from django.contrib.auth.models import Group, User
from django.db import connection
from django.db.models import Model
from django.db.models.signals import m2m_changed, post_delete, post_save

from integrations.models import Installation, Outage

SQL = f"SELECT revision FROM {Installation._meta.db_table}"


def read() -> int:
    with connection.cursor() as cursor:
        cursor.execute(SQL)
        return (cursor.fetchone() or [0])[0]


def bump() -> None:
    # Random rather than counted, so that a restored database cannot come back with a number in use.
    number = secrets.randbits(62)
    if not Installation.objects.update(revision=number):
        Installation.objects.update_or_create(id=1, defaults={"revision": number})


def watch_configuration() -> None:
    """Configuration is whatever has a history, plus users, groups and outages."""
    with_history = [model for model in apps.get_models() if hasattr(model, "history")]
    watched: list[type[Model]] = [*with_history, User, Group, Outage]
    for model in watched:
        post_save.connect(_changed, sender=model)
        post_delete.connect(_changed, sender=model)
        for field in model._meta.many_to_many:
            m2m_changed.connect(_changed, sender=field.remote_field.through)


def _changed(action: str = "post", update_fields: frozenset[str] | None = None, **kwargs: Any) -> None:
    if action.startswith("post") and update_fields != {"last_login"}:
        bump()
