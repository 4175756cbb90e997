"""Puts a backup in the embedded database's place. Everything is checked before anything is replaced."""

import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings
from django.core.management.base import CommandError
from django.db import connection
from django.utils import timezone

from audit.log import TERMINAL, record
from integrations import editing, installation, revision
from integrations.models import Application, Message
from integrations.models.message import PENDING
from integrations.secrecy import vault
from integrations.secrecy.key_files import copy_keys
from integrations.storage import embedded
from integrations.storage.embedded import DATABASE


@dataclass
class Restored:
    set_aside: Path | None
    held: list[str]  # codes of the Applications that were set offline


def restore(backup: Path, keys: Path | None, *, hold: bool) -> Restored:
    if keys and keys.resolve() == settings.CMS_KEYS_DIR:
        keys = None
    with (
        embedded.hub_stopped("to restore its keys as well") if keys else nullcontext(),
        tempfile.TemporaryDirectory(dir=settings.CMS_DATA_DIR, prefix="restoring-") as folder,
    ):
        staged = Path(folder) / DATABASE.name
        _stage(backup, staged, keys or settings.CMS_KEYS_DIR)
        set_aside = _set_aside(stopped=keys is not None)
        if keys:
            copy_keys(keys, settings.CMS_KEYS_DIR)
        with _as_the_database(staged):
            installation.prepare()  # a backup from an earlier release is migrated
            held = _hold_what_was_waiting() if hold else []
            revision.bump()
            record(TERMINAL, "restored", detail=backup.name)
        _swap_in(staged)
    return Restored(set_aside, held)


def _stage(backup: Path, staged: Path, keys: Path) -> None:
    try:
        embedded.snapshot(backup, staged)
        with closing(embedded.connect(staged)) as database:
            proof, applied = embedded.key_proof(database), embedded.migrations(database)
    except sqlite3.DatabaseError as error:
        raise CommandError(f"{backup} is not a usable backup ({error}). Nothing was changed.") from None
    if applied - embedded.known_migrations():
        raise CommandError(f"{backup} comes from a later release. Upgrade first. Nothing was changed.")
    vault.check_proof(proof, keys, "Name the backup's own keys folder with --keys. Nothing was changed.")


def _set_aside(*, stopped: bool) -> Path | None:
    if not DATABASE.exists():
        return None
    prefix = f"before-restore-{timezone.now():%Y%m%d-%H%M%S}-"
    folder = Path(tempfile.mkdtemp(dir=settings.CMS_DATA_DIR, prefix=prefix))
    copy_keys(settings.CMS_KEYS_DIR, folder / "keys")
    try:
        embedded.snapshot(DATABASE, folder / DATABASE.name)
    except sqlite3.OperationalError:
        raise  # a full disk, say: the database itself may be sound
    except sqlite3.DatabaseError:
        with nullcontext() if stopped else embedded.hub_stopped("first: its database is damaged"):
            for name in (DATABASE.name + ending for ending in ("", "-wal", "-shm")):
                with suppress(FileNotFoundError):
                    DATABASE.with_name(name).rename(folder / name)
    return folder


@contextmanager
def _as_the_database(path: Path) -> Iterator[None]:
    connection.close()
    connection.settings_dict["NAME"] = path
    try:
        yield
    finally:
        connection.close()
        connection.settings_dict["NAME"] = DATABASE


def _hold_what_was_waiting() -> list[str]:
    """What waited when the backup was made has probably been sent since, and must not go twice unseen."""
    waiting = Message.objects.filter(status__in=PENDING).values("definition__application")
    applications = list(Application.objects.filter(pk__in=waiting))
    for application in applications:
        application.offline = True
        editing.save(TERMINAL, application)
    return [application.code for application in applications]


def _swap_in(staged: Path) -> None:
    """One SQLite transaction, so a running hub sees the old database or the new, never a mixture."""
    DATABASE.touch(0o600)
    with closing(embedded.connect(staged)) as source, closing(embedded.connect(DATABASE)) as live:
        with suppress(sqlite3.OperationalError), source:  # a new, empty file has given out no ids
            for table, last in embedded.last_ids(live).items():  # work in flight may still name them
                source.execute("UPDATE sqlite_sequence SET seq = max(seq, ?) WHERE name = ?", [last, table])
        source.backup(live)
