"""Encrypts everything again under a new key, in small transactions beside a running hub."""

import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from cryptography.fernet import Fernet, InvalidToken
from django.apps import apps
from django.db import connection, transaction

from integrations.secrecy import vault

BATCH = 100
PAUSE_SECONDS = 0.02  # lets the hub's own writes through


@dataclass
class Rotation:
    rewritten: int = 0
    unreadable: Counter[str] = field(default_factory=Counter)  # by column


def rotate() -> Rotation:
    """Every value opens with the key file at every moment, so an interruption harms nothing."""
    newest = vault.add_encryption_key()
    rotation = Rotation()
    while True:  # again, for what was encrypted just before the new key and committed after its table's turn
        rewritten_before = rotation.rewritten
        rotation.unreadable.clear()
        for table, key, column in _text_columns():
            _rotate_column(table, key, column, newest, rotation)
        if rotation.rewritten == rewritten_before:
            return rotation


def _text_columns() -> Iterator[tuple[str, str, str]]:
    """Encrypted text identifies itself, so no list of columns can fall out of date."""
    for model in apps.get_models():
        meta = model._meta
        if meta.managed and not meta.proxy and meta.app_label in ("integrations", "mcp_server"):
            for each in meta.local_concrete_fields:
                if each.get_internal_type() == "TextField":
                    yield meta.db_table, str(meta.pk.column), str(each.column)


def _rotate_column(table: str, key: str, column: str, newest: Fernet, rotation: Rotation) -> None:
    name = f"{table}.{column}"
    table, key, column = map(connection.ops.quote_name, (table, key, column))
    encrypted = f"SELECT {key} FROM {table} WHERE {column} LIKE '{vault.TOKEN_PREFIX}%%'"
    with connection.cursor() as cursor:
        cursor.execute(f"{encrypted} ORDER BY {key} LIMIT {BATCH}", [])
        while batch := cursor.fetchall():
            changes = []
            for (pk,) in batch:
                cursor.execute(f"SELECT {column} FROM {table} WHERE {key} = %s", [pk])
                for (token,) in cursor.fetchall():
                    try:
                        if token and not _is_under(newest, token):
                            changes.append((vault.encrypt(vault.decrypt(token)), pk, token))
                    except (InvalidToken, ValueError):
                        rotation.unreadable[name] += 1
            if changes:
                with transaction.atomic():  # a value that changed meanwhile is left as its writer made it
                    cursor.executemany(
                        f"UPDATE {table} SET {column} = %s WHERE {key} = %s AND {column} = %s", changes
                    )
                rotation.rewritten += len(changes)
                time.sleep(PAUSE_SECONDS)
            cursor.execute(f"{encrypted} AND {key} > %s ORDER BY {key} LIMIT {BATCH}", batch[-1])


def _is_under(key: Fernet, token: str) -> bool:
    try:
        key.extract_timestamp(token)  # checks the signature without decrypting
    except InvalidToken:
        return False
    return True
