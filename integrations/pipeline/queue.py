"""Sees to it that each Connection with work to do has its lane running somewhere."""

import time
from collections.abc import Iterable
from typing import TYPE_CHECKING

from integrations.catalogue import Catalogue, Route
from integrations.pipeline.lane import IDLE_SECONDS, Lane, next_due
from integrations.pipeline.rows import Row

if TYPE_CHECKING:
    from integrations.pipeline.hub import Hub

DRAIN = "integrations.pipeline.lane.drain"


class Queue:
    def __init__(self, hub: "Hub") -> None:
        self._hub = hub
        self.lanes: dict[int, Lane] = {}  # those that run in this process

    def expect(self, catalogue: Catalogue, rows: Iterable[Row]) -> None:
        """Call it once the rows are handed to the journal: a claim commits after them, or with them."""
        for definition_id in {row.definition_id for row in rows}:
            route = catalogue.routes[definition_id]
            group = route.definition.ordering_group
            for each in catalogue.groups[route.definition.application_id, group] if group else (route,):
                self._wake(each)

    def _wake(self, route: Route) -> None:
        if lane := self.lanes.get(route.link.id):
            lane.expect(route.id)
        elif not route.link.set_offline:
            self._hub.engine.ensure(DRAIN, route.link.id)

    async def look(self) -> None:
        """Finds what no call in this process announced: retries, outages, other processes' messages."""
        catalogue, soon = await self._hub.catalogue.fresh(), time.time() + IDLE_SECONDS / 2
        due = {connection for connection, _, when in await self._hub.database(next_due) if when < soon}
        for connection_id in (due | catalogue.outages) - self.lanes.keys():
            if (link := catalogue.links.get(connection_id)) and not link.set_offline:
                self._hub.engine.ensure(DRAIN, connection_id)
