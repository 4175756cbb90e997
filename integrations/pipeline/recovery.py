"""Keeps this process's claims alive, and settles those that a dead process left."""

import asyncio
import time
from datetime import timedelta
from typing import TYPE_CHECKING

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from integrations.connectors.failures import Unknown
from integrations.models import Message
from integrations.pipeline.rows import Row, stamp
from integrations.pipeline.sending import Sending
from integrations.pipeline.states import LEASE_SECONDS

if TYPE_CHECKING:
    from integrations.pipeline.hub import Hub

BATCH = 500
# A lapsed claim is seen this long before it is settled. After the database was away, its owner
# may be alive and about to write the true outcome.
GRACE_SECONDS = 2


async def renew_claims(hub: "Hub") -> None:
    soon = stamp(time.time() + LEASE_SECONDS * 2 / 3)
    ageing = [row for row in hub.in_flight.values() if (row.deadline or "") < soon]
    for start in range(0, len(ageing), BATCH):
        rows, deadline = ageing[start : start + BATCH], stamp(time.time() + LEASE_SECONDS)
        renewed = await hub.database(renew, hub.worker, [row.uid for row in rows])
        for row in rows:
            if row.uid in renewed:  # one that was settled meanwhile must stay lapsed, and so unsent
                row.deadline = deadline


def renew(worker: str, uids: list[str]) -> set[str]:
    """Passes over those being settled: waiting for them could deadlock with the journal."""
    with transaction.atomic():
        ours = Message.objects.filter(uid__in=uids, claimed_by=worker, deadline__isnull=False)
        free = set(ours.select_for_update(skip_locked=True).values_list("uid", flat=True))
        Message.objects.filter(uid__in=free).update(
            deadline=timezone.now() + timedelta(seconds=LEASE_SECONDS)
        )
    return free


def claimed(which: Q) -> list[Row]:
    return Row.read(Message.objects.filter(which, status="processing"))


async def sweep(hub: "Hub") -> None:
    lapsed = Q(deadline__lt=timezone.now())
    if await hub.database(claimed, lapsed):
        await asyncio.sleep(GRACE_SECONDS)
        await settle_abandoned(hub, lapsed)


async def settle_abandoned(hub: "Hub", which: Q) -> None:
    """Nobody knows whether they were sent, and that is how the pipeline is told."""
    rows = await hub.database(claimed, which)
    catalogue = await hub.catalogue.fresh()
    failure = Unknown("The hub stopped while it was sending.")
    abandoned = [(row, catalogue.routes[row.definition_id]) for row in rows if row.uid not in hub.in_flight]
    await asyncio.gather(
        *(Sending(hub, catalogue, route, row, None).settle(failure, route.link) for row, route in abandoned)
    )
