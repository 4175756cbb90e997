"""Keeps each source-fired Collector listening. It is one job, so one process of a cluster runs it."""

import asyncio
import logging
import random
import time
import traceback
from contextlib import suppress
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from django.utils import timezone

from integrations.catalogue import Catalogue, Route
from integrations.connectors.failures import Failure
from integrations.database import Unavailable
from integrations.models import CollectorState
from integrations.pipeline import collector_state, intake, outages
from integrations.pipeline.changes import Change
from integrations.pipeline.collector_state import Remembered, Superseded

if TYPE_CHECKING:
    from integrations.pipeline.hub import Hub

LOOK_SECONDS = 0.25
FIRST_DELAY_SECONDS, LONGEST_DELAY_SECONDS = 0.25, 10
STEADY = timedelta(seconds=30)  # after listening for this long, the delays start over

log = logging.getLogger("cms.listeners")


async def supervise(hub: "Hub", key: int) -> None:
    running: dict[int, tuple[Any, asyncio.Task[None]]] = {}
    try:
        while not hub.stopping:
            with suppress(Unavailable):
                catalogue = await hub.catalogue.fresh()
                if (wanted := catalogue.memo.get("listeners")) is None:
                    wanted = catalogue.memo["listeners"] = _wanted(catalogue)
                for pk, (setup, task) in list(running.items()):
                    if task.done():  # only then, so that a listener never runs beside its former self
                        del running[pk]
                    elif wanted.get(pk) != setup and not task.cancelling():
                        task.cancel()
                for pk in wanted.keys() - running.keys():
                    running[pk] = wanted[pk], hub.spawn(Listener(hub, catalogue.routes[pk]).run())
            await asyncio.sleep(LOOK_SECONDS)
    finally:
        tasks = [task for _, task in running.values()]
        for task in tasks:
            if not task.cancelling():  # a second cancel would cut its last commit short
                task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


def _wanted(catalogue: Catalogue) -> dict[int, Any]:
    """For each listener, all that it must start again for. The rest is read at each commit."""
    return {
        pk: (route.link, route.definition.operation, intake.stale_after(route))
        for pk, route in catalogue.routes.items()
        if route.definition.active
        and not route.is_delivery
        and not route.link.set_offline
        and _listens(route)
    }


def _listens(route: Route) -> bool:
    try:
        return route.traits.fired_by_source
    except ValueError:  # one operation that no longer parses must not stop the others
        log.error("definition=%s has an operation that is not valid", route)
        return False


class Listener:
    def __init__(self, hub: "Hub", route: Route) -> None:
        self._hub, self._route = hub, route
        self._status = CollectorState.objects.filter(pk=route.id)
        self._sink: intake.Intake | None = None

    async def run(self) -> None:
        try:
            await self._keep_listening()
        finally:
            if self._sink:
                with suppress(Unavailable):
                    await self._sink.stopped()

    async def _keep_listening(self) -> None:
        delay = FIRST_DELAY_SECONDS
        while True:
            sink = None
            try:
                sink = self._sink = intake.Intake(self._hub, self._route, await self._take_over())
                await self._listen(sink)
            except (Unavailable, Superseded):
                pass  # nothing was acknowledged, so starting over loses nothing
            except Exception as error:
                with suppress(Unavailable):
                    await self._note_offline(error, was_listening=bool(sink and sink.connected_at))
            if sink and sink.connected_at and timezone.now() - sink.connected_at > STEADY:
                delay = FIRST_DELAY_SECONDS
            await asyncio.sleep(delay * random.uniform(0.75, 1))
            delay = min(delay * 2, LONGEST_DELAY_SECONDS)

    async def _take_over(self) -> Remembered:
        """After whatever its former self left in the journal, and so that no stalled one can commit state."""
        taken = []

        def guard() -> None:
            found = collector_state.read(self._route.id)
            taken.append(found.followed_by(found.value))
            taken[-1].store()
            self._status.update(listening_since=None)

        await self._hub.journal.write(Change(guard=guard))
        return taken[-1]

    async def _listen(self, sink: intake.Intake) -> None:
        connection = self._route.link.connection
        connector = connection.connector(connection.endpoint())
        try:
            await connector.listen(self._route.operation, sink)
        finally:
            with suppress(Exception):  # a peer that is already gone
                await asyncio.wait_for(connector.close(), 5)

    async def _note_offline(self, error: Exception, was_listening: bool) -> None:
        hub, route = self._hub, self._route
        scanner = route.link.scanner(hub.catalogue.current.scanner)
        if isinstance(error, Failure):
            detail = scanner.clean_text(error.detail)
        else:
            detail = f"The hub met an error of its own: {type(error).__name__}."
            trace = "" if route.definition.encrypt_content else "".join(traceback.format_exception(error))
            log.error("definition=%s failed inside the hub\n%s", route, scanner.clean_text(trace))

        def note() -> bool:
            self._status.filter(offline_since=None).update(offline_since=timezone.now(), listening_since=None)
            return bool(self._status.exclude(offline_detail=detail).update(offline_detail=detail))

        is_news = await hub.database(note)
        if is_news:
            log.warning("definition=%s is not listening: %s", route, detail)
        if hub.catalogue.current.is_down(route.link):
            return
        # An outage holds the Connection's Deliveries too, so a fault of this listener alone must not be one.
        if not await self._connection_works():
            await outages.note(hub, route.link, detail)
        elif is_news and not was_listening:
            row = intake.report(hub.catalogue.current, route, "not_listening", detail, None, time.time())
            await hub.journal.write(Change(new=[row]))

    async def _connection_works(self) -> bool:
        try:
            with self._route.link as connector:
                async for _ in connector.check():
                    pass
        except Failure:
            return False
        return True
