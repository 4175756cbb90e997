"""Database work for code on the event loop: it goes to threads, and a lost database has one name."""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from django.db import InterfaceError, OperationalError, connection

T = TypeVar("T")

log = logging.getLogger("cms.database")


class Unavailable(Exception):
    """Something the hub depends on is away. The text is for the caller, and names no host."""


class DatabaseThreads:
    def __init__(self, count: int, name: str) -> None:
        self._pool = ThreadPoolExecutor(count, thread_name_prefix=name)

    def __call__(self, work: Callable[..., T], *args: Any) -> "asyncio.Future[T]":
        """Raises Unavailable. `work` runs again if the database had dropped this thread's connection."""
        return asyncio.get_running_loop().run_in_executor(self._pool, _reconnecting, work, args)

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)


def _reconnecting(work: Callable[..., T], args: tuple[Any, ...]) -> T:
    was_open = connection.connection is not None
    try:
        return work(*args)
    except (OperationalError, InterfaceError) as error:
        dropped = was_open and (connection.connection is None or not connection.is_usable())
        connection.close()
        if not dropped:
            log.error("The database is not available: %s", str(error).partition("\n")[0])
            is_full = "full" in str(error) or "space" in str(error)
            cause = "its disk is full" if is_full else "it is away or busy"
            raise Unavailable(f"The hub cannot use its database: {cause}. Try again shortly.") from None
    return _reconnecting(work, args)
