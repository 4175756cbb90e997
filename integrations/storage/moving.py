"""Copies the embedded database into an empty PostgreSQL one, row by row, in one transaction."""

import sqlite3
from collections.abc import Callable
from typing import Any

import psycopg
from django.apps import apps
from django.contrib.auth.models import User
from django.core.management.base import CommandError
from django.db import DatabaseError, connection, transaction
from django.db.models import AutoField, Model

from integrations.models import Application, Credential, OutboundCredential
from integrations.storage import embedded


def copy_everything(source: sqlite3.Connection, report: Callable[[str, int], None]) -> None:
    if any(model._default_manager.exists() for model in (Application, User, Credential, OutboundCredential)):
        raise CommandError("The PostgreSQL database is already in use by a hub. Name a new, empty one.")
    tables = {name for (name,) in source.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
    models = [
        model
        for model in apps.get_models(include_auto_created=True)
        if model._meta.db_table in tables and not model._meta.proxy
    ]
    last_ids = embedded.last_ids(source)
    try:
        with transaction.atomic(), connection.cursor() as cursor:
            # Migrating left the default Roles and permissions there, under other ids.
            cursor.execute(f"TRUNCATE {', '.join(_quoted(model._meta.db_table) for model in models)} CASCADE")
            for model in models:
                table, key = model._meta.db_table, model._meta.pk
                report(table, _copy_table(source, cursor, model))
                if isinstance(key, AutoField) and last_ids.get(table):
                    cursor.execute(
                        "SELECT setval(pg_get_serial_sequence(%s, %s), %s)",
                        [_quoted(table), key.column, last_ids[table]],
                    )
            cursor.execute("ANALYZE")
    except (psycopg.Error, DatabaseError) as error:
        raise CommandError(f"Nothing was moved. PostgreSQL answered: {error}") from None


def _copy_table(source: sqlite3.Connection, cursor: Any, model: type[Model]) -> int:
    """SQLite's text for dates, booleans and JSON is text that COPY reads as it is."""
    table = _quoted(model._meta.db_table)
    columns = ", ".join(_quoted(str(field.column)) for field in model._meta.local_concrete_fields)
    with cursor.copy(f"COPY {table} ({columns}) FROM STDIN") as copy:
        for row in source.execute(f"SELECT {columns} FROM {table}"):
            # PostgreSQL's text holds no NUL. Content never has one, being JSON; an error's text may.
            copy.write_row([cell.replace("\0", "\ufffd") if type(cell) is str else cell for cell in row])
    return int(cursor.rowcount)


def _quoted(name: str) -> str:
    return connection.ops.quote_name(name)
