"""Reaches this process's Hub, from the event loop or from ordinary code such as a view or a command."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from contextvars import Context
from typing import TypeVar

from django.db import connection

from integrations.pipeline.engine import Engine
from integrations.pipeline.hub import Hub

T = TypeVar("T")

_serving: Hub | None = None


@asynccontextmanager
async def running(engine_class: type[Engine] = Engine) -> AsyncIterator[Hub]:
    global _serving
    hub = Hub(engine_class)
    await hub.start()
    if engine_class is not Engine:
        _serving = hub
    try:
        yield hub
    finally:
        await hub.stop()
        if _serving is hub:
            _serving = None


def is_serving() -> bool:
    return _serving is not None


def serving_hub() -> Hub:
    assert _serving, "only `serve` and `worker` have one"
    return _serving


def call(work: Callable[[Hub], Awaitable[T]]) -> T:
    """Runs `work(hub)` and waits. Outside `serve` it gets a Hub of its own, with no queue."""
    # The journal could not get the write lock, nor the catalogue see this transaction's changes.
    assert not connection.in_atomic_block, "the pipeline cannot be called inside a transaction"

    async def on(hub: Hub) -> T:
        return await work(hub)

    async def alone() -> T:
        async with running() as hub:
            return await work(hub)

    if _serving:
        # In an empty context, or what the hub stores and sends would follow the screen's language.
        return Context().run(asyncio.run_coroutine_threadsafe, on(_serving), _serving.loop).result()
    with ThreadPoolExecutor(1) as thread:  # the calling thread may have a loop of its own
        return thread.submit(asyncio.run, alone()).result()
