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
from procrastinate.manager import JobManager
from psycopg import AsyncConnection

from integrations.pipeline.engine import Engine

if TYPE_CHECKING:
    from integrations.pipeline.hub import Hub

HEARTBEAT_SECONDS = 2
DEAD_AFTER_SECONDS = 10
HAND_OVER_SECONDS = 5  # a process that takes longer to stop leaves its jobs to the others
MAX_JOBS = 10_000  # lanes and listeners in one process; each is a mostly idle task

log = logging.getLogger("cms.cluster")
_DJANGO_ONLY = ("cursor_factory", "context", "prepare_threshold")


async def _commit_at_once(session: AsyncConnection) -> None:
    """So that a process which freezes holds no job's row."""
    await session.set_autocommit(True)


class _Manager(JobManager):
    async def finish_job(self, job: Job, status: Status, delete_job: bool) -> None:
        with suppress(ProcrastinateException):  # another process was first, or `_tidy` tries again
            await super().finish_job(job, status, delete_job)


class ClusterEngine(Engine):
    def __init__(self, hub: "Hub") -> None:
        super().__init__(hub)
        self._app: App | None = None
        self._asked: set[str] = set()  # locks known to have a job, waiting or running
        self._running: dict[str, tuple[int, asyncio.Task[None]]] = {}  # job id and task, by lock
        self._ended: set[int] = set()  # jobs whose end the database may not have heard of

    async def start(self) -> None:
        self._membership = self.hub.background(self.hub.repeat(self._take_part, 1))
        self.hub.background(self._leave_when_stopping())

    async def _leave_when_stopping(self) -> None:
        while not self.hub.stopping:  # noqa: ASYNC110
            await asyncio.sleep(1)
        await asyncio.sleep(HAND_OVER_SECONDS)
        await self.stop()

    async def stop(self) -> None:
        if not self._membership.cancelling():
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
        await self.hub.catalogue.fresh()  # raises for as long as it is away
        given = connection.get_connection_params()
        parameters = {name: value for name, value in given.items() if name not in _DJANGO_ONLY}
        pool = PsycopgConnector(
            kwargs=parameters, configure=_commit_at_once, min_size=1, max_size=3, timeout=5
        )
        app = App(connector=pool)
        app.job_manager = _Manager(pool)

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
            if self._membership.cancelling():  # the error took the place of the cancellation
                raise asyncio.CancelledError from None
            log.error("This worker lost the database, and will join again: %s", error.__cause__ or error)

    async def _run(self, stored: Job, job: str, key: int) -> None:
        assert stored.id and stored.lock
        try:
            await self._let_go(stored.lock)  # after a stall, a process can be given a job it still runs
            task = self.hub.background(import_string(job)(self.hub, key))
            self._running[stored.lock] = stored.id, task
            try:
                await asyncio.wait([task])
            finally:
                await self._let_go(stored.lock, stored.id)  # the lock is kept until then
        finally:
            self._ended.add(stored.id)
            self._asked.discard(stored.lock)

    async def _let_go(self, lock: str, only: int | None = None) -> None:
        if (running := self._running.get(lock)) and only in (None, running[0]):
            running[1].cancel()
            await asyncio.wait([running[1]])
            if self._running.get(lock) is running:
                del self._running[lock]

    async def _tidy(self, app: App) -> None:
        """Frees the locks of dead workers, and gives up any job that was taken from this one."""
        manager, running, ended = app.job_manager, dict(self._running.values()), set(self._ended)
        with suppress(ProcrastinateException):
            jobs = list(await manager.list_jobs_async())
            stalled = list(await manager.get_stalled_jobs(seconds_since_heartbeat=DEAD_AFTER_SECONDS))
            self._asked = {str(job.lock) for job in jobs}
            for job_id in running.keys() - {job.id for job in jobs}:
                running[job_id].cancel()
            for job in [*stalled, *(job for job in jobs if job.id in ended)]:
                await manager.finish_job(job, Status.ABORTED, delete_job=True)
                self._asked.discard(str(job.lock))
            self._ended -= ended - {job.id for job in jobs}
