"""A Connection that cannot be reached: one Outage, one probe, and its messages shown as waiting."""

import logging
from contextlib import suppress
from datetime import timedelta
from typing import TYPE_CHECKING

from django.db import IntegrityError, transaction
from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery
from django.utils import timezone

from integrations.catalogue import Link
from integrations.connectors.failures import Failure
from integrations.database import Unavailable
from integrations.models import Definition, Message, Outage

if TYPE_CHECKING:
    from integrations.pipeline.hub import Hub

FIRST_PROBE_SECONDS, LONGEST_PROBE_SECONDS = 0.25, 10
SAME_OUTAGE_SECONDS = 10  # a system that comes and goes is one outage, and one alert
BATCH = 1000  # a second, for each Definition: the status is only for show, and must not slow the drain

log = logging.getLogger("cms.pipeline")


async def note(hub: "Hub", link: Link, detail: str) -> None:
    if not hub.catalogue.current.is_down(link):
        with suppress(Unavailable):  # the next message will find it again
            await hub.database(begin, link.id, detail)


def begin(connection_id: int, detail: str) -> None:
    now = timezone.now()
    with suppress(IntegrityError), transaction.atomic():  # another process was first
        outage = Outage.objects.filter(connection=connection_id).order_by("-pk").first()
        if outage and outage.ended_at is None:
            return
        if not (outage and outage.ended_at and (now - outage.ended_at).total_seconds() < SAME_OUTAGE_SECONDS):
            outage = Outage(connection_id=connection_id)
        outage.detail, outage.ended_at, outage.next_probe_at = detail, None, now + _pause(outage.probes)
        outage.probes += 1
        outage.save()
        log.warning("connection=%s is offline: %s", outage.connection, detail)


def end(connection_id: int) -> None:
    with transaction.atomic():
        for outage in Outage.objects.filter(connection=connection_id, ended_at=None):
            outage.ended_at = timezone.now()
            outage.save(update_fields=["ended_at"])
            log.warning("connection=%s is back", outage.connection)


async def probe(hub: "Hub", link: Link) -> float:
    """Tries the Connection if it is time to. Returns the seconds until it is time again."""
    still_open = Outage.objects.filter(connection=link.id, ended_at=None)
    if (outage := await hub.database(still_open.first)) is None:
        return 0
    if (early := (outage.next_probe_at - timezone.now()).total_seconds()) > 0:
        return early
    try:
        with link as connector:
            async for _ in connector.check():
                pass
    except Failure as failure:
        pause = _pause(outage.probes)
        detail = link.scanner(hub.catalogue.current.scanner).clean_text(failure.detail)
        later = {"detail": detail, "probes": outage.probes + 1, "next_probe_at": timezone.now() + pause}
        await hub.database(lambda: still_open.update(**later))
        return pause.total_seconds()
    await hub.database(end, link.id)
    return 0


def _pause(probes: int) -> timedelta:
    return timedelta(seconds=min(FIRST_PROBE_SECONDS * 2 ** min(probes, 20), LONGEST_PROBE_SECONDS))


def mark_waiting() -> None:
    """Brings the status of messages that have not been tried into line with their Connection."""
    open_outage = Outage.objects.filter(connection=OuterRef("connection"), ended_at=None)
    down = Q(Exists(open_outage)) | Q(application__offline=True)
    for kind, offline in (("delivery", "destination_offline"), ("collector", "source_offline")):
        for state, before, after in ((down, "queued", offline), (~down, offline, "queued")):
            definitions = Definition.objects.filter(state, type=kind).order_by()
            first = Subquery(_newest(before, OuterRef("pk"))[:1])
            for pk in definitions.alias(first=first).filter(first__isnull=False).values_list("pk", flat=True):
                with transaction.atomic():  # waiting for a row could deadlock with the journal
                    batch = list(_newest(before, pk).select_for_update(skip_locked=True)[:BATCH])
                    Message.objects.filter(pk__in=batch).update(status=after, detail="")


def _newest(status: str, definition: int | OuterRef) -> QuerySet[Message, int]:
    """With a range and this order, only the index on the status fits, whatever the statistics say.

    The oldest come last, since the lane may send them first.
    """
    its_own = Message.objects.filter(definition__gte=definition, definition__lte=definition)
    waiting = its_own.filter(status=status, due_at__isnull=False)
    return waiting.order_by("-definition_id", "-pk").values_list("pk", flat=True)
