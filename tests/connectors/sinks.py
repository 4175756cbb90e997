"""Runs a connector's `listen` without a hub."""

import asyncio
import time
from contextlib import asynccontextmanager, suppress
from uuid import uuid4

from integrations import exact_json
from integrations.connectors.listening import Item, Problem, Sink


class MemorySink(Sink):
    """Keeps the hub's promises in memory. Set `fails_after` to crash once that many commits are in."""

    def __init__(self):
        self.name, self.state = f"test{uuid4().hex[:12]}", {}
        self.stored, self.keys = [], set()
        self.connections = self.commits = 0
        self.fails_after = None

    async def connected(self):
        self.connections += 1

    async def has(self, key):
        return key in self.keys

    async def commit(self, items, state=None):
        if self.commits == self.fails_after:
            self.fails_after = None
            raise RuntimeError("the database is away")
        self.commits += 1
        for item in items:
            if item.key is None or item.key not in self.keys:
                self.keys.add(item.key)
                self.stored.append(item)
        if state is not None:
            self.state = exact_json.load_stored(exact_json.dumps(state))

    @property
    def contents(self):
        return [each.content for each in self.stored if isinstance(each, Item)]

    @property
    def problems(self):
        return [each for each in self.stored if isinstance(each, Problem)]


@asynccontextmanager
async def listening(connector, operation, sink):
    """Once connected, gives `until(look)`, which polls and raises whatever ended `listen`."""
    task = asyncio.create_task(connector.listen(operation, sink))

    async def until(look, seconds=30):
        deadline = time.monotonic() + seconds
        while not (found := look()):
            if task.done():
                task.result()
            assert time.monotonic() < deadline, f"still not so after {seconds} s: {sink.stored[-5:]}"
            await asyncio.sleep(0.01)
        return found

    before = sink.connections
    try:
        await until(lambda: sink.connections > before)
        yield until
    finally:
        if not task.done():
            task.cancel()
            with suppress(asyncio.CancelledError):
                await task
        await connector.close()
