"""Work on a large payload goes to a thread, so that other calls are answered meanwhile."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")

_BULKY, _PER_ITEM = 100_000, 20  # that many characters, or 5,000 values: a few milliseconds of work
_threads = ThreadPoolExecutor(2, "bulky")  # few, since each job holds many times its payload in memory


def outweighs(value: Any, limit: int, per_item: int) -> bool:
    """Counts characters, and `per_item` for each member of a list or dict. Stops at the limit."""
    waiting = [value]
    for item in waiting:
        kind = type(item)
        if kind is str or kind is bytes:
            if (limit := limit - len(item)) < 0:
                return True
        elif kind is dict or kind is list:
            if (limit := limit - per_item * len(item)) < 0:
                return True
            waiting += item.values() if kind is dict else item
    return False


def is_large(payload: Any) -> bool:
    return outweighs(payload, _BULKY, _PER_ITEM)


async def work_on(payload: Any, work: Callable[..., T], *arguments: Any) -> T:
    """Calls `work(*arguments)`: in a thread if the payload is large, and otherwise at once."""
    if is_large(payload):
        return await asyncio.get_running_loop().run_in_executor(_threads, work, *arguments)
    return work(*arguments)
