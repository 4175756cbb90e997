"""Runs named jobs so that each runs at most once at a time in the whole installation.

A job is the dotted path of an `async def job(hub, key)`. It may run for ever, and should end soon
after `hub.stopping` is set or when it is cancelled.
"""

import asyncio
from typing import TYPE_CHECKING

from django.utils.module_loading import import_string

if TYPE_CHECKING:
    from integrations.pipeline.hub import Hub


class Engine:
    """Runs nothing: for a command, whose queued messages `serve` finds by itself."""

    def __init__(self, hub: "Hub") -> None:
        self.hub = hub

    async def start(self) -> None:
        pass

    def ensure(self, job: str, key: int = 0) -> None:
        """Starts the job unless it is running. Cheap, and safe to call again and again."""

    async def stop(self) -> None:
        pass


class LocalEngine(Engine):
    """One machine: a job is a task of the one `serve` process."""

    def __init__(self, hub: "Hub") -> None:
        super().__init__(hub)
        self._running: dict[tuple[str, int], asyncio.Task[None]] = {}

    def ensure(self, job: str, key: int = 0) -> None:
        task = self._running.get((job, key))
        if (task is None or task.done()) and not self.hub.stopping:
            self._running[job, key] = self.hub.background(import_string(job)(self.hub, key))
