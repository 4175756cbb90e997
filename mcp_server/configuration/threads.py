"""The configuration server's own threads, so that an import never takes one from a tool call."""

import time
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from integrations.database import DatabaseThreads, then_close

T = TypeVar("T")

_readers = DatabaseThreads(2, "configuration-read")
_writer = DatabaseThreads(1, "configuration-write")
_rested_at = 0.0


def read(work: Callable[..., T], *args: Any) -> Awaitable[T]:
    return _readers(then_close, work, *args)


def write(work: Callable[..., T], *args: Any) -> Awaitable[T]:
    return _writer(_after_a_rest, work, *args)


def _after_a_rest(work: Callable[..., T], *args: Any) -> T:
    """SQLite has one writer and no queue for it, so imports leave it free for as long as they held it."""
    global _rested_at
    time.sleep(max(_rested_at - time.monotonic(), 0))
    started = time.monotonic()
    try:
        return then_close(work, *args)
    finally:
        _rested_at = 2 * time.monotonic() - started
