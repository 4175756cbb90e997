"""Without Redis each server would keep limits of its own, so only one may run."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.core.management.base import CommandError
from django.db import connection, connections
from filelock import FileLock, Timeout

from integrations.storage.embedded import SERVE_LOCK

_LOCK = 0x434D5353
_REFUSAL = "Another `serve` uses this database. Several need PostgreSQL (DATABASE_URL) and Redis (REDIS_URL)."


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
    # Servers with Redis share the lock; one without it needs it alone.
    function = "pg_try_advisory_lock_shared" if settings.REDIS_URL else "pg_try_advisory_lock"
    holder = connections.create_connection("default")
    try:
        with holder.cursor() as cursor:
            cursor.execute(f"SELECT {function}(%s)", [_LOCK])
            if not cursor.fetchone()[0]:
                raise CommandError(_REFUSAL)
        yield
    finally:
        holder.close()
