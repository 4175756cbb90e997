"""Deletes settled messages that are older than their Interface keeps them."""

import time
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from integrations.models import Attempt, Definition, Message, Status
from integrations.models.message import FAILED

BATCH = 500
PAUSE_SECONDS = 0.05  # between batches, so that calls never queue behind more than one
RUN_SECONDS = 20.0  # the next run takes what is left


def purge() -> int:
    """Returns how many messages it deleted."""
    now, stop_at = timezone.now(), time.monotonic() + RUN_SECONDS
    deleted = 0
    periods = Definition.objects.order_by("?").values_list(  # so that a long backlog starves no other
        "pk", "interface__retention_days", "interface__failed_retention_days"
    )
    for pk, done_days, failed_days in periods:
        done_before, failed_before = now - timedelta(done_days), now - timedelta(failed_days)
        expired = Message.objects.filter(
            _settled_before(done_before, [Status.DONE])
            | _settled_before(failed_before, [*FAILED, Status.CANCELLED]),
            line=None,  # a failure that holds its line is waiting for a person
        )
        old = expired.filter(definition=pk, created_at__lt=max(done_before, failed_before))
        rest = old
        while batch := list(rest.order_by("created_at").values_list("pk", "created_at")[:BATCH]):
            deleted += _delete(expired.filter(pk__in=[pk for pk, _ in batch]))
            if time.monotonic() > stop_at:
                return deleted
            if len(batch) < BATCH:
                break
            rest = old.filter(created_at__gte=batch[-1][1])
            time.sleep(PAUSE_SECONDS)
    return deleted


def _settled_before(moment: datetime, statuses: list[str]) -> Q:
    return Q(status__in=statuses, updated_at__lt=moment)


def _delete(expired: QuerySet[Message]) -> int:
    with transaction.atomic():  # looks again under the lock: a person may just have pressed Retry
        uids = list(expired.select_for_update().values_list("uid", flat=True))
        Attempt.objects.filter(message_id__in=uids).delete()
        Message.objects.filter(uid__in=uids).only("pk").delete()
    return len(uids)
