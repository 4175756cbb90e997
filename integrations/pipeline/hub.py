"""The running parts of one process: its catalogue, its journal and its share of the queue."""

import asyncio
import logging
import os
import secrets
import socket
from collections.abc import Awaitable, Callable, Coroutine
from contextvars import Context
from functools import partial
from typing import Any

from django.db.models import Q

from integrations.catalogue.keeper import Keeper
from integrations.database import DatabaseThreads, Unavailable
from integrations.pipeline import jobs, recovery
from integrations.pipeline.engine import Engine, LocalEngine
from integrations.pipeline.journal import Journal
from integrations.pipeline.queue import Queue
from integrations.pipeline.rows import Row

_SOLE_WORKER = "serve"

log = logging.getLogger("cms.hub")


def _process_name() -> str:
    """What its claims carry. A restarted container has the same host name and process id."""
    return f"{socket.gethostname()[:20]}:{os.getpid()}:{secrets.token_hex(5)}"


class Hub:
    DRAIN_SECONDS = 60  # how long a stop waits for sends in flight

    def __init__(self, engine_class: type[Engine] = Engine) -> None:
        self.loop = asyncio.get_running_loop()
        self.worker = _SOLE_WORKER if engine_class is LocalEngine else _process_name()
        self.stopping = False
        self.in_flight: dict[str, Row] = {}
        self.database = DatabaseThreads(4, "database")  # `await hub.database(function, *arguments)`
        self.journal = Journal()
        self.catalogue = Keeper(retire=lambda link: self.background(link.close(grace_seconds=10)))
        self.queue = Queue(self)
        self.engine = engine_class(self)
        self._work: set[asyncio.Task[Any]] = set()
        self._background: set[asyncio.Task[Any]] = set()

    async def start(self) -> None:
        await self.catalogue.start()
        self.background(self.repeat(partial(recovery.renew_claims, self), 1))
        if type(self.engine) is Engine:
            return
        if self.worker == _SOLE_WORKER:  # its predecessor is known to be dead: no need to wait for deadlines
            await recovery.settle_abandoned(self, Q(claimed_by=_SOLE_WORKER))
        await self.engine.start()
        self.background(self.repeat(self._keep_jobs_running, 1))
        self.background(self.repeat(partial(recovery.sweep, self), 1))

    async def stop(self) -> None:
        """Claims nothing more, and lets what is being sent reach its committed outcome."""
        self.stopping = True
        give_up_at = self.loop.time() + self.DRAIN_SECONDS
        while (self._work or self.queue.lanes) and self.loop.time() < give_up_at:  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        await self.engine.stop()
        unfinished = [*self._work, *self._background]
        for task in unfinished:
            task.cancel()
        await asyncio.gather(*unfinished, return_exceptions=True)
        await asyncio.gather(*(link.close() for link in self.catalogue.current.links.values()))
        await self.journal.close()
        self.catalogue.close()
        self.database.close()

    def spawn(self, work: Coroutine[Any, Any, Any]) -> "asyncio.Task[Any]":
        """For work that a stop waits for."""
        return self._track(work, self._work)

    def background(self, work: Coroutine[Any, Any, Any]) -> "asyncio.Task[Any]":
        """For work that a stop cancels."""
        return self._track(work, self._background)

    async def repeat(self, work: Callable[[], Awaitable[object]], seconds: float) -> None:
        while True:
            try:
                await work()
            except Unavailable:
                pass  # logged where it was met
            except Exception:
                log.exception("A repeating job failed, and will run again")
            await asyncio.sleep(seconds)

    async def _keep_jobs_running(self) -> None:
        for service in jobs.SERVICES:
            self.engine.ensure(service)
        await self.queue.look()

    def _track(self, work: Coroutine[Any, Any, Any], tasks: set["asyncio.Task[Any]"]) -> "asyncio.Task[Any]":
        task = self.loop.create_task(work, context=Context())  # not in the language of whoever began it
        tasks.add(task)
        task.add_done_callback(self._forget)
        return task

    def _forget(self, task: "asyncio.Task[Any]") -> None:
        self._work.discard(task)
        self._background.discard(task)
        if not task.cancelled() and (error := task.exception()) and not isinstance(error, Unavailable):
            log.error("A background task failed", exc_info=error)
