"""Many machines: procrastinate spreads the jobs, holds their locks and notices a dead worker.

A job only says what to run, such as "drain this lane". The Message table stays the truth, so a
job that is lost is simply asked for again.
"""

import asyncio
import logging
from contextlib import suppress
from typing import TYPE_CHECKING

from django.db import connection
from django.utils.module_loading import import_string
from procrastinate import App, JobContext, PsycopgConnector
from procrastinate.exceptions import ProcrastinateException
from procrastinate.jobs import Job, Status

from integrations.pipeline.engine import Engine

if TYPE_CHECKING:
    from integrations.pipeline.hub import Hub

HEARTBEAT_SECONDS = 2
DEAD_AFTER_SECONDS = 10
MAX_JOBS = 10_000  # lanes and listeners in one process; each is a mostly idle task

log = logging.getLogger("cms.cluster")
_DJANGO_ONLY = ("cursor_factory", "context", "prepare_threshold")


class ClusterEngine(Engine):
    def __init__(self, hub: "Hub") -> None:
        super().__init__(hub)
        self._app: App | None = None
        self._asked: set[str] = set()  # locks known to have a job, waiting or running
        self._running: dict[int, asyncio.Task[None]] = {}  # both by job id
        self._ended: set[int] = set()

    async def start(self) -> None:
        self._membership = self.hub.background(self.hub.repeat(self._take_part, 1))

    async def stop(self) -> None:
        self._membership.cancel()
        await asyncio.wait([self._membership], timeout=10)

    def ensure(self, job: str, key: int = 0) -> None:
        lock = f"{job}:{key}"
        if self._app and lock not in self._asked and not self.hub.stopping:
            self._asked.add(lock)
            self.hub.background(self._defer(self._app, lock, job, key))

    async def _defer(self, app: App, lock: str, job: str, key: int) -> None:
        with suppress(ProcrastinateException):  # another process asked first, or the next look asks again
            await app.configure_task("run", lock=lock, queueing_lock=lock).defer_async(job=job, key=key)

    async def _take_part(self) -> None:
        """Until the database goes away. A new pool each time, since an old one backs off for minutes."""
        given = connection.get_connection_params()
        parameters = {name: value for name, value in given.items() if name not in _DJANGO_ONLY}
        app = App(connector=PsycopgConnector(kwargs=parameters, min_size=1, max_size=3, timeout=5))

        @app.task(name="run", pass_context=True)
        async def run(context: JobContext, job: str, key: int) -> None:
            await self._run(context.job, job, key)

        try:
            async with app.open_async():
                self._app, tidying = app, asyncio.create_task(self.hub.repeat(lambda: self._tidy(app), 1))
                try:
                    await app.run_worker_async(
                        concurrency=MAX_JOBS,
                        delete_jobs="always",
                        install_signal_handlers=False,
                        shutdown_graceful_timeout=0,
                        fetch_job_polling_interval=1,
                        update_heartbeat_interval=HEARTBEAT_SECONDS,
                        stalled_worker_timeout=10 * DEAD_AFTER_SECONDS,
                    )
                finally:
                    self._app = None
                    tidying.cancel()
        except ProcrastinateException as error:
            log.error("This worker lost the database, and will join again: %s", error.__cause__ or error)

    async def _run(self, stored: Job, job: str, key: int) -> None:
        assert stored.id
        self._running[stored.id] = task = self.hub.background(import_string(job)(self.hub, key))
        try:
            await asyncio.wait([task])
        finally:
            task.cancel()
            await asyncio.wait([task])  # the lock is kept until it has let go
            del self._running[stored.id]
            self._ended.add(stored.id)
            self._asked.discard(str(stored.lock))

    async def _tidy(self, app: App) -> None:
        """Frees the locks of dead workers, and gives up any job that was taken from this one."""
        manager, running, ended = app.job_manager, dict(self._running), set(self._ended)
        with suppress(ProcrastinateException):
            jobs = list(await manager.list_jobs_async())
            stalled = list(await manager.get_stalled_jobs(seconds_since_heartbeat=DEAD_AFTER_SECONDS))
            self._asked = {str(job.lock) for job in jobs}
            for job_id in running.keys() - {job.id for job in jobs}:
                running[job_id].cancel()
            for job in [*stalled, *(job for job in jobs if job.id in ended)]:
                await manager.finish_job(job, Status.ABORTED, delete_job=True)
                self._asked.discard(str(job.lock))
            self._ended -= ended
