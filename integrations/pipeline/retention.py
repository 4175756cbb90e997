"""Deletes settled messages that are older than their Interface keeps them."""

import time
from collections.abc import Iterator
from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from integrations.models import Attempt, Definition, Interface, Message, Status
from integrations.models.message import FAILED, OUTCOME_UNKNOWN

BATCH = 500
PAUSE_SECONDS = 0.05  # between batches, so that calls never queue behind more than one
RUN_SECONDS = 20.0  # the next run takes what is left
# Without its resend, an unknown outcome would ask to be sent once more.
_SETTLES_AN_UNKNOWN = Exists(Message.objects.filter(uid=OuterRef("parent_uid"), reason=OUTCOME_UNKNOWN))


def purge() -> int:
    """Returns how many messages it deleted."""
    stop_at, deleted = time.monotonic() + RUN_SECONDS, 0
    for old in _expired_by_definition():
        rest = old
        while batch := list(rest.order_by("created_at").values_list("pk", "created_at")[:BATCH]):
            deleted += _delete([pk for pk, _ in batch])
            if time.monotonic() > stop_at:
                return deleted
            rest = old.filter(created_at__gte=batch[-1][1])
            time.sleep(PAUSE_SECONDS * len(batch) / BATCH)
    return deleted


def _expired_by_definition() -> Iterator[QuerySet[Message]]:
    now = timezone.now()
    periods = Interface.objects.values_list("retention_days", "failed_retention_days")
    for done_days, failed_days in periods.order_by().distinct():
        done_before, failed_before = now - timedelta(done_days), now - timedelta(failed_days)
        expired = Message.objects.filter(
            Q(status=Status.DONE, updated_at__lt=done_before)
            | Q(status__in=[*FAILED, Status.CANCELLED], updated_at__lt=failed_before),
            Q(parent_uid=None) | ~_SETTLES_AN_UNKNOWN,
            created_at__lt=max(done_before, failed_before),
            line=None,  # a failure that holds its line is waiting for a person
        )
        due = Definition.objects.filter(
            Exists(expired.filter(definition=OuterRef("pk"))),
            interface__retention_days=done_days,
            interface__failed_retention_days=failed_days,
        )
        for pk in due.order_by().values_list("pk", flat=True):
            yield expired.filter(definition=pk)


def _delete(ids: list[int]) -> int:
    untouched_since = timezone.now() - timedelta(days=1)  # the shortest period there is
    with transaction.atomic():  # looks again under the lock: a person may just have pressed Retry
        still = Message.objects.filter(pk__in=ids, updated_at__lt=untouched_since).select_for_update()
        uids = list(still.values_list("uid", flat=True))
        Attempt.objects.filter(message_id__in=uids).delete()
        Message.objects.filter(uid__in=uids).only("pk").delete()
    return len(uids)
