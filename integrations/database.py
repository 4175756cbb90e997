"""Database work for code on the event loop: it goes to threads, and a lost database has one name."""

import asyncio
import logging
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from django.db import InterfaceError, InternalError, OperationalError, connection, connections

T = TypeVar("T")
# A process that freezes in the middle of a commit would else hold its locks against all the others.
_SESSION = "SET idle_in_transaction_session_timeout = '10s';"
# A backlog comes and goes faster than PostgreSQL's statistics follow, and the queue needs few rows at a time.
BY_INDEX_ONLY = "SET jit = off;" + "".join(
    f"SET enable_{plan} = off;" for plan in ("seqscan", "bitmapscan", "hashjoin", "mergejoin", "sort")
)
_DEADLOCK = "40P01"

log = logging.getLogger("cms.database")


class Unavailable(Exception):
    """Something the hub depends on is away. The text is for the caller, and names no host."""


def then_close(work: Callable[..., T], *args: Any) -> T:
    """For a thread that is idle nearly always, and so should keep no connection."""
    try:
        return work(*args)
    finally:
        connection.close()


_thread = threading.local()


def _close_with_this_thread() -> None:
    """Django would leave the session open until the garbage collector found it."""
    _thread.alive = threading.Event()  # any object: it is dropped as the thread ends, in that thread
    weakref.finalize(_thread.alive, connections["default"].close).atexit = False


class DatabaseThreads:
    def __init__(self, count: int, name: str, session: str = "") -> None:
        """`session` is SQL that each new connection to PostgreSQL runs first."""
        self._pool = ThreadPoolExecutor(count, name, initializer=_close_with_this_thread)
        self._session = _SESSION + session

    def __call__(self, work: Callable[..., T], *args: Any) -> "asyncio.Future[T]":
        """Raises Unavailable. `work` runs again after a deadlock, or if its connection had been dropped."""
        return asyncio.get_running_loop().run_in_executor(self._pool, self._reconnecting, work, args)

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)

    def _reconnecting(self, work: Callable[..., T], args: tuple[Any, ...]) -> T:
        before = connection.connection
        try:
            if before is None and connection.vendor == "postgresql":
                with connection.cursor() as cursor:
                    cursor.execute(self._session)
            return work(*args)
        except (OperationalError, InterfaceError, InternalError) as error:
            # A transaction that fails to roll back has already replaced its connection.
            dropped = before is not None and (
                connection.connection is not before or not connection.is_usable()
            )
            connection.close()
            if not dropped and getattr(error.__cause__, "sqlstate", None) != _DEADLOCK:
                log.error("The database is not available: %s", str(error).partition("\n")[0])
                is_disk = any(word in str(error) for word in ("disk", "space"))
                cause = "its disk is full or failing" if is_disk else "it is away or busy"
                raise Unavailable(f"The hub cannot use its database: {cause}. Try again shortly.") from None
        return self._reconnecting(work, args)
