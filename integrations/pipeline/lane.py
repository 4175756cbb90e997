"""Drains one Connection's queue, at its concurrency and rate. One process at a time runs a lane."""

import asyncio
import random
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from django.db.models import OuterRef, Subquery

from integrations.catalogue import Catalogue, Link
from integrations.database import Unavailable
from integrations.models import Definition, Message
from integrations.pipeline import outages
from integrations.pipeline.changes import Change, Claim
from integrations.pipeline.rows import Row, stamp
from integrations.pipeline.sending import Sending
from integrations.pipeline.states import LEASE_SECONDS

if TYPE_CHECKING:
    from integrations.pipeline.hub import Hub

LOOK_SECONDS = 0.2  # for what other processes added, and for retries that have come due
IDLE_SECONDS = 3  # with nothing to do for this long, the lane ends
BURST_SECONDS = 0.02  # of its rate that a lane may catch up on


def next_due(connection_id: int | None = None) -> list[tuple[int, int, float]]:
    """(Connection, Definition, when) for each active Definition with a message whose turn it is."""
    ready = Message.objects.filter(has_turn=True, due_at__isnull=False, definition=OuterRef("pk"))
    definitions = Definition.objects.filter(active=True).order_by()
    if connection_id:
        definitions = definitions.filter(connection=connection_id)
    found = definitions.annotate(due=Subquery(ready.order_by("due_at").values("due_at")[:1]))
    rows = found.filter(due__isnull=False).values_list("connection", "pk", "due")
    return [(connection, pk, due.timestamp()) for connection, pk, due in rows]


async def drain(hub: "Hub", connection_id: int) -> None:
    lane = hub.queue.lanes[connection_id] = Lane(hub, connection_id)
    try:
        await asyncio.wait([hub.spawn(lane.run())])  # if cancelled, it still sends what it has claimed
    finally:
        lane.is_dismissed = True
        del hub.queue.lanes[connection_id]


class Lane:
    def __init__(self, hub: "Hub", connection_id: int) -> None:
        self._hub, self._connection_id = hub, connection_id
        self.is_dismissed = False
        self._likely: set[int] = set()  # Definitions that may have something to send
        self._sending = 0
        self._awake = asyncio.Event()
        self._look_at = 0.0
        self._busy_at = time.time()

    def expect(self, definition_id: int) -> None:
        self._likely.add(definition_id)
        self._awake.set()

    async def run(self) -> None:
        while not self.is_dismissed:
            if not self._sending and (self._hub.stopping or time.time() > self._busy_at + IDLE_SECONDS):
                return
            self._awake.clear()
            try:
                pause = LOOK_SECONDS if self._hub.stopping else await self._step()
            except Unavailable:
                pause = 1
            if pause > 0 and not self._awake.is_set():
                with suppress(TimeoutError):
                    async with asyncio.timeout(pause):
                        await self._awake.wait()

    async def _step(self) -> float:
        """Returns how long there is nothing to do."""
        hub, now = self._hub, time.time()
        if now >= self._look_at:
            await self._look(now)
        catalogue = hub.catalogue.current
        link = catalogue.links.get(self._connection_id)
        if link is None or link.set_offline:
            return LOOK_SECONDS
        if link.id in catalogue.outages:
            self._busy_at = now
            await asyncio.sleep(min(await outages.probe(hub, link), 1))  # new messages do not hurry a probe
            await hub.catalogue.fresh()
            return 0
        if not self._likely:
            return self._look_at - now
        self._busy_at = max(self._busy_at, now)
        if (room := self._room(link, now)) > 0:
            await self._claim(catalogue, link, room)
            return 0
        return min(link.next_send_at - now, LOOK_SECONDS) if link.next_send_at > now else LOOK_SECONDS

    async def _look(self, now: float) -> None:
        await self._hub.catalogue.fresh()
        self._look_at = now + LOOK_SECONDS
        for _, definition_id, due in await self._hub.database(next_due, self._connection_id):
            if due <= now:
                self._likely.add(definition_id)
            else:
                self._look_at = min(self._look_at, due)

    def _room(self, link: Link, now: float) -> int:
        room = link.connection.concurrency - self._sending
        if not (rate := link.connection.rate_per_second):
            return room
        link.next_send_at = max(link.next_send_at, now - BURST_SECONDS)
        return min(room, int((now - link.next_send_at) * rate) + 1) if link.next_send_at <= now else 0

    async def _claim(self, catalogue: Catalogue, link: Link, room: int) -> None:
        hub, now = self._hub, time.time()
        routes = [catalogue.routes.get(pk) for pk in self._likely]
        asked = [route.id for route in routes if route and route.link is link and route.definition.active]
        random.shuffle(asked)  # so that one Delivery's backlog does not starve the others
        self._likely.clear()
        claim = Claim(asked, room, catalogue.revision, hub.worker, stamp(now), stamp(now + LEASE_SECONDS))
        await hub.journal.write(Change(claim=claim))
        self._likely.update(set(asked) - set(claim.emptied))
        self._sending += len(claim.rows)
        if rate := link.connection.rate_per_second:
            link.next_send_at += len(claim.rows) / rate
            self._busy_at = max(now, link.next_send_at)  # a lane in another process would not know to wait
        for row in claim.rows:
            hub.spawn(self._send(catalogue, row))

    async def _send(self, catalogue: Catalogue, row: Row) -> None:
        held = True

        def free_place() -> None:
            # Before the outcome is on disk, so that the next claim can share its commit.
            nonlocal held
            self._sending -= held
            held = False
            self._awake.set()

        try:
            await Sending(
                self._hub, catalogue, catalogue.routes[row.definition_id], row, row.input, free_place
            ).run()
        finally:
            if held:
                free_place()
