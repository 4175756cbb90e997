"""Fires what is due. The clock moves on in the transaction that stores the message, so a run happens once."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from typing import TYPE_CHECKING, Any

from django.utils import timezone

from integrations.access import scope
from integrations.access.callers import Caller
from integrations.database import Unavailable
from integrations.models import Message, Origin, Trigger, TriggerClock
from integrations.models.message import PENDING
from integrations.pipeline.receipts import Receipt
from integrations.pipeline.refusals import Refused
from integrations.pipeline.submit import Call, submit

if TYPE_CHECKING:
    from integrations.pipeline.hub import Hub

LOOK_SECONDS = 0.25
MISSED_AFTER = timedelta(seconds=60)  # a run that is later than this was missed
OVERLAP, _TAKEN = "overlap", "taken"


async def run(hub: "Hub", key: int) -> None:
    firing: dict[tuple[int, Any], asyncio.Task[None]] = {}  # a synchronous send may outlast many looks

    async def look() -> None:
        for trigger in [] if hub.stopping else await hub.database(due_triggers):
            if (this_run := (trigger.pk, trigger.clock.next_run_at)) not in firing:
                firing[this_run] = hub.spawn(fire_due(hub, trigger))
        for this_run in [each for each, task in firing.items() if task.done()]:
            del firing[this_run]

    await hub.repeat(look, LOOK_SECONDS)


def due_triggers() -> list[Trigger]:
    due = Trigger.objects.filter(clock__next_run_at__lte=timezone.now())
    return list(due.select_related("clock").order_by("clock__next_run_at"))


async def fire_due(hub: "Hub", trigger: Trigger) -> None:
    now, due = timezone.now(), trigger.clock.next_run_at
    assert due
    if now - due > MISSED_AFTER and trigger.missed_runs == Trigger.Missed.SKIP:
        # Not past a run that fell due a moment ago: that one is still in time.
        await hub.database(partial(_move_clock, trigger, now - MISSED_AFTER, "missed"))
        return

    def claim() -> None:
        if not _move_clock(trigger, now):
            raise Refused(_TAKEN, "Another process has fired it, or its schedule has changed.")

    try:
        await fire(hub, trigger, claim)
    except Refused as refusal:
        if refusal.code not in (_TAKEN, "unavailable"):  # with the database away, it stays due
            because = OVERLAP if refusal.code == OVERLAP else "refused"
            with suppress(Unavailable):
                await hub.database(partial(_move_clock, trigger, now, because, refusal.message))


async def fire(hub: "Hub", trigger: Trigger, claim: Callable[[], None] | None = None) -> Receipt:
    """Raises Refused. With no `claim` it is a run out of turn, which leaves the schedule alone."""

    def guard() -> None:
        if claim:
            claim()
        else:  # for the row's lock, so that two at once cannot both find no overlap
            TriggerClock.objects.select_for_update().filter(pk=trigger.pk).first()
        own = Message.objects.filter(definition=trigger.definition_id, caller=trigger.caller)
        if not trigger.allow_overlap and own.filter(status__in=PENDING).exists():
            raise Refused(OVERLAP, "The message of an earlier run is not settled yet.")

    catalogue = await hub.catalogue.fresh()
    route = catalogue.routes.get(trigger.definition_id)
    if not route or not route.definition.active:
        raise Refused("not_found", "The Definition is inactive.")
    caller = Caller(trigger.caller, trigger.code, scope.EVERYTHING)
    return await submit(hub, Call(catalogue, route, caller, Origin.TRIGGER, trigger.arguments, guard=guard))


def _move_clock(trigger: Trigger, past: datetime, because: str = "", detail: str = "") -> bool:
    """False if the clock no longer stands where it was read."""
    due = trigger.clock.next_run_at
    changes: dict[str, Any] = {"next_run_at": next(trigger.schedule.after(past), None)}
    if because:
        changes |= {"skipped_at": timezone.now(), "skipped_because": because, "skipped_detail": detail}
    return bool(TriggerClock.objects.filter(pk=trigger.pk, next_run_at=due).update(**changes))
