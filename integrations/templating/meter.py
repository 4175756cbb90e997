"""The time and memory that one run may use. Whatever can multiply a size pays before it runs."""

import asyncio
import decimal
from collections.abc import Callable
from contextvars import ContextVar
from time import monotonic, thread_time
from typing import Any, TypeVar

T = TypeVar("T")

MAX_SECONDS = 2.0  # of processor time, so that a busy machine fails no message
MAX_VALUE_BYTES = 16 << 20
MAX_TOTAL_BYTES = 128 << 20
ITEM_BYTES = 16
PIECE_BYTES = 64  # about what Python needs for the shortest string in a list
_ON_LOOP_SECONDS = 0.005
_LOOK_EVERY_SECONDS = 0.001
_ARITHMETIC = decimal.Context(prec=1000, rounding=decimal.ROUND_HALF_UP)


class LimitReached(Exception):
    pass


class OutOfTime(LimitReached):
    pass


class _Meter:
    __slots__ = ("bytes_left", "next_look", "seconds", "started")

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.bytes_left = MAX_TOTAL_BYTES
        self.next_look = monotonic() + _LOOK_EVERY_SECONDS
        self.started: float | None = None  # most runs end before the slower clock is first read

    def look_at_clock(self) -> None:
        if self.started is None:
            self.started = thread_time()
        elif thread_time() - self.started > self.seconds:
            raise OutOfTime(f"it ran for more than {self.seconds:g} s")
        self.next_look = monotonic() + _LOOK_EVERY_SECONDS


_current: ContextVar[_Meter] = ContextVar("meter")


def run(work: Callable[[], T], seconds: float | None = None) -> T:
    token = _current.set(_Meter(seconds or MAX_SECONDS))
    outer = decimal.getcontext()
    decimal.setcontext(_ARITHMETIC)
    try:
        return work()
    finally:
        decimal.setcontext(outer)
        _current.reset(token)


async def run_without_blocking(work: Callable[[], T]) -> T:
    """Nearly all work ends in microseconds. The rest starts over in a thread: it has no side effects."""
    try:
        return run(work, _ON_LOOP_SECONDS)
    except OutOfTime:
        return await asyncio.to_thread(run, work)


def spend(size: int = 0) -> None:
    """Pays for one value of this size, and for the time used so far."""
    meter = _current.get()
    meter.bytes_left -= max(size, 0)
    if size > MAX_VALUE_BYTES:
        raise LimitReached(f"it made a value larger than {MAX_VALUE_BYTES >> 20} MiB")
    if meter.bytes_left < 0:
        raise LimitReached(f"it used more than {MAX_TOTAL_BYTES >> 20} MiB of memory")
    if monotonic() > meter.next_look:
        meter.look_at_clock()


def weigh(value: Any) -> int:
    """Its size written out, where a list held twice counts twice. Gives up once past the limit."""
    if isinstance(value, str):
        return len(value)
    size, waiting = 0, [value]
    while waiting and size <= MAX_VALUE_BYTES:
        item = waiting.pop()
        if isinstance(item, str):
            size += len(item)
        elif isinstance(item, list | tuple | dict):
            spend()
            size += ITEM_BYTES * len(item)
            waiting.extend(item)
            if isinstance(item, dict):
                waiting.extend(item.values())
    return size


def paid(value: T) -> T:
    spend(weigh(value))
    return value
