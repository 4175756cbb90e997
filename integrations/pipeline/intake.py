"""Stores what a listener collects: a message for each item, with the messages it is forwarded as."""

import asyncio
import time
from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

from django.utils import timezone

from integrations.catalogue import Catalogue, Route
from integrations.connectors.failures import Failure
from integrations.connectors.listening import Item, Problem, Sink, State
from integrations.models import CollectorState, Message, Origin
from integrations.pipeline import admission, outages, states
from integrations.pipeline.changes import Change
from integrations.pipeline.collector_state import Remembered, Superseded
from integrations.pipeline.preparation import judge
from integrations.pipeline.rows import Row
from integrations.secrecy import vault

if TYPE_CHECKING:
    from integrations.pipeline.hub import Hub

CALLER = "listener"
_KEYS_A_QUERY = 500


def stale_after(route: Route) -> float | None:
    return min(
        (each.expiry_seconds or 0 for each in route.destinations if each.is_equipment_write), default=None
    )


class Intake(Sink):
    def __init__(self, hub: "Hub", route: Route, remembered: Remembered) -> None:
        self._hub, self._route, self._remembered = hub, route, remembered
        self._committing = asyncio.Lock()
        self.name, self.state, self.stale_after = remembered.name, remembered.value, stale_after(route)
        self.connected_at: datetime | None = None

    async def connected(self) -> None:
        def note() -> None:
            status = CollectorState.objects.filter(pk=self._route.id)
            status.update(listening_since=self.connected_at, offline_since=None, offline_detail="")
            outages.end(self._route.link.id)

        self.connected_at = timezone.now()
        await self._hub.database(note)

    async def stopped(self) -> None:
        own = CollectorState.objects.filter(
            pk=self._route.id, listening_since=self.connected_at
        )  # not a successor's
        await self._hub.database(lambda: own.update(listening_since=None))

    async def has(self, key: str) -> bool:
        return bool(await self._hub.database(self._stored, [vault.digest(key)]))

    async def commit(self, items: Sequence[Item | Problem], state: State | None = None) -> None:
        async with self._committing:
            catalogue, now = await self._hub.catalogue.fresh(), time.time()
            if (route := catalogue.routes.get(self._route.id)) is None:
                raise Superseded
            contents = route.link.scanner(catalogue.scanner).clean([item.content for item in items])
            families = []
            for number, (item, content) in enumerate(zip(items, contents, strict=True), 1):
                families.append(await _family(catalogue, route, item, content, now))
                if not number % admission.ROWS_A_TURN:
                    await asyncio.sleep(0)
            change = Change(new=[row for family in families for row in family])
            following = None if state is None else self._remembered.followed_by(state)

            def guard() -> None:
                if following:
                    following.store()
                change.new = self._unseen(families)

            if following or any(item.key is not None for item in items):  # else it can share a commit
                change.guard = guard
            committed = self._hub.journal.write(change)
            self._hub.queue.expect(catalogue, [row for row in change.new if row.due_at])
            await committed
            if following:
                self._remembered, self.state = following, following.value

    def _unseen(self, families: list[list[Row]]) -> list[Row]:
        seen = self._stored([key for family in families if (key := family[0].idempotency_key)])
        rows = []
        for family in families:
            if (key := family[0].idempotency_key) not in seen:
                rows += family
            if key:
                seen.add(key)
        return rows

    def _stored(self, keys: list[str]) -> set[Any]:
        # By the key alone, so that no planner prefers an index that holds all of the Collector's messages.
        found = (
            row
            for start in range(0, len(keys), _KEYS_A_QUERY)
            for row in Message.objects.filter(
                idempotency_key__in=keys[start : start + _KEYS_A_QUERY]
            ).values_list("idempotency_key", "caller", "definition")
        )
        return {key for key, *owner in found if owner == [CALLER, self._route.id]}


async def _family(
    catalogue: Catalogue, route: Route, item: Item | Problem, content: Any, now: float
) -> list[Row]:
    """The item's own message, then those that it is forwarded as."""
    if isinstance(item, Problem):
        row = report(catalogue, route, item.reason, item.detail, content, now)
        children = []
    else:
        row = admission.new_row(route, content, now, Origin.LISTENER.value, CALLER, "")
        states.finish(row, "done", detail="" if row.encrypted else _plain(item.source))
        try:
            if route.reply_rules:
                judge(route.reply_rules, input={}, response={"body": content})
            children = await admission.forward(catalogue, route, row, content, now)
        except Failure as failure:
            row = report(catalogue, route, "", failure.detail, content, now)
            states.fail(row, route, failure, row.detail, now)
            children = []
    if item.key is not None:
        row.idempotency_key = vault.digest(item.key)  # a key can be long, or part of encrypted content
    return [row, *children]


def report(catalogue: Catalogue, route: Route, reason: str, detail: str, content: Any, now: float) -> Row:
    detail = route.link.scanner(catalogue.scanner).clean_text(detail)
    if route.definition.encrypt_content:
        content, detail = {"detail": detail, "content": content}, states.SEALED_CAUSE
    row = admission.new_row(route, content, now, Origin.LISTENER.value, CALLER, "")
    states.finish(row, "cancelled" if reason == "duplicate" else "error", reason, _plain(detail))
    return row


def _plain(text: str) -> str:
    return text.replace("\0", "").encode(errors="replace").decode()[: states.MAX_DETAIL]
