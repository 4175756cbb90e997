"""What a serving hub does by itself."""

import asyncio
from collections.abc import Callable
from typing import TYPE_CHECKING

from django.utils import timezone
from django.utils.module_loading import import_string

from integrations.database import BY_INDEX_ONLY, DatabaseThreads
from integrations.models import Installation

if TYPE_CHECKING:
    from integrations.pipeline.hub import Hub

# Jobs that always run, once in the whole installation: see engine.py.
SERVICES = [
    "integrations.pipeline.jobs.run_periodic",
    "integrations.triggers.firing.run",
    "integrations.pipeline.listeners.supervise",
]

# Plain functions, and the seconds between the end of one run and the start of the next.
PERIODIC = {
    "integrations.pipeline.jobs.note_alive": 5,
    "integrations.pipeline.withdrawal.expire": 1,
    "integrations.pipeline.outages.mark_waiting": 1,
    "integrations.pipeline.retention.purge": 60,
    "integrations.alerts.send_due": 15,
}


async def run_periodic(hub: "Hub", key: int) -> None:
    threads = DatabaseThreads(
        len(PERIODIC), "periodic", BY_INDEX_ONLY
    )  # one each: a slow job delays no other

    def in_thread(path: str) -> Callable[[], "asyncio.Future[object]"]:
        return lambda: threads(lambda: import_string(path)())

    try:
        await asyncio.gather(*(hub.repeat(in_thread(path), seconds) for path, seconds in PERIODIC.items()))
    finally:
        threads.close()


def note_alive() -> None:
    Installation.objects.update(queue_seen_at=timezone.now())
