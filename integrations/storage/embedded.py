"""The SQLite database as a file."""

import os
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from django.conf import settings
from django.core.management.base import CommandError
from django.db.migrations.loader import MigrationLoader
from filelock import FileLock, Timeout

from integrations.models import Installation

DATABASE: Path = settings.CMS_DATA_DIR / "hub.sqlite3"
SERVE_LOCK: Path = settings.CMS_DATA_DIR / "serve.lock"
BUSY_SECONDS = 20


def connect(path: Path) -> sqlite3.Connection:
    """Never creates the file."""
    return sqlite3.connect(f"{path.resolve().as_uri()}?mode=rw", uri=True, timeout=BUSY_SECONDS)


def snapshot(source: Path, target: Path) -> None:
    """One moment's state as a single private file, whole or not at all. Writers are not held up."""
    descriptor, name = tempfile.mkstemp(dir=target.parent, prefix=f".{target.name}-")
    os.close(descriptor)
    draft = Path(name)
    try:
        with closing(connect(source)) as original, closing(connect(draft)) as copy:
            original.backup(copy)
            copy.execute("PRAGMA journal_mode=DELETE")
            verdict = copy.execute("PRAGMA quick_check(1)").fetchone()[0]
        if verdict != "ok":
            raise sqlite3.DatabaseError(f"it is damaged: {verdict}")
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def hub_stopped(purpose: str) -> Iterator[None]:
    """Also keeps it from starting meanwhile."""
    try:
        lock = FileLock(SERVE_LOCK).acquire(timeout=0)
    except Timeout:
        raise CommandError(f"The hub is running. Stop it {purpose}.") from None
    with lock:
        yield


def key_proof(database: sqlite3.Connection) -> str:
    row = database.execute(f"SELECT key_proof FROM {Installation._meta.db_table}").fetchone()
    if not row or not row[0]:
        raise sqlite3.DatabaseError("no hub has ever started on it")
    return str(row[0])


def migrations(database: sqlite3.Connection) -> set[tuple[str, str]]:
    return set(database.execute("SELECT app, name FROM django_migrations"))


def known_migrations() -> set[tuple[str, str]]:
    return set(MigrationLoader(None).graph.nodes)


def last_ids(database: sqlite3.Connection) -> dict[str, int]:
    """The highest id that each table has ever given out, deleted rows included."""
    return dict(database.execute("SELECT name, seq FROM sqlite_sequence"))
