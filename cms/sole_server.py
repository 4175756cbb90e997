"""Without Redis each server would keep limits of its own, so only one may run."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.core.management.base import CommandError
from django.db import Error, connection, connections
from django.db.backends.base.base import BaseDatabaseWrapper
from filelock import FileLock, Timeout

from integrations.storage.embedded import SERVE_LOCK

_LOCK = 0x434D5353
_REFUSAL = "Another `serve` uses this database. Several need PostgreSQL (DATABASE_URL) and Redis (REDIS_URL)."
_REFUSALS_BORNE = 15  # one a second: PostgreSQL drops this server's own broken session sooner than that


@contextmanager
def held() -> Iterator[None]:
    if connection.vendor == "sqlite":
        try:
            lock = FileLock(SERVE_LOCK).acquire(timeout=1)
        except Timeout:
            raise CommandError(_REFUSAL) from None
        with lock:
            yield
        return
    holder, ended, ousted = connections.create_connection("default"), threading.Event(), threading.Event()
    holder.inc_thread_sharing()
    if not _take(holder):
        holder.close()
        raise CommandError(_REFUSAL)
    keeper = threading.Thread(target=_keep, args=(holder, ended, ousted), name="sole-server", daemon=True)
    keeper.start()
    try:
        yield
    finally:
        ended.set()
        keeper.join(5)
    if ousted.is_set():
        raise CommandError(_REFUSAL)


def _take(holder: BaseDatabaseWrapper) -> bool:
    """Servers with Redis share the lock; one without it needs it alone. Its holder may take it again."""
    function = "pg_try_advisory_lock_shared" if settings.REDIS_URL else "pg_try_advisory_lock"
    with holder.cursor() as cursor:
        cursor.execute(f"SELECT {function}(%s)", [_LOCK])
        return cursor.fetchone()[0]


def _keep(holder: BaseDatabaseWrapper, ended: threading.Event, ousted: threading.Event) -> None:
    """A restart of the database frees the lock. If another server takes it first, this one stops."""
    refusals = 0
    while not ended.wait(1):
        try:
            refusals = 0 if _take(holder) else refusals + 1
        except Error:
            holder.close()
        if refusals == _REFUSALS_BORNE:
            ousted.set()
            os.kill(os.getpid(), signal.SIGTERM)
            break
    holder.close()
