"""What is waiting, read once for the Dashboard, the alerts and /metrics alike."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime

from django.db.models import Count, Exists, Min, OuterRef, Q, QuerySet

from integrations.models import Message, Origin, Status
from integrations.models.message import AWAITING_APPROVAL, OUTCOME_UNKNOWN, PENDING


def resends_of(uid: str | OuterRef) -> QuerySet[Message]:
    return Message.objects.filter(parent_uid=uid, origin__in=[Origin.ADMIN, Origin.COMMAND])


# A resent original stays as it was, but needs nobody any more.
UNSETTLED_UNKNOWN = Q(~Exists(resends_of(OuterRef("uid"))), reason=OUTCOME_UNKNOWN)


@dataclass
class Backlog:
    since: datetime  # when its oldest message arrived
    by_status: Counter[str] = field(default_factory=Counter)

    @property
    def depth(self) -> int:
        return self.by_status.total()


def backlogs() -> dict[int, Backlog]:
    """By Definition id. Reads an index alone, and then one row for each group."""
    pending = Message.objects.filter(status__in=PENDING)
    groups = list(pending.values_list("status", "definition").annotate(Count("pk"), Min("pk")).order_by())
    oldest = Message.objects.filter(pk__in=[group[3] for group in groups])
    arrivals = dict(oldest.values_list("pk", "created_at"))
    found: dict[int, Backlog] = {}
    for status, definition, count, first in groups:
        if arrived := arrivals.get(first):
            backlog = found.setdefault(definition, Backlog(arrived))
            backlog.since = min(backlog.since, arrived)
            backlog.by_status[status] = count
    return found


def awaiting_approval() -> QuerySet[Message]:
    return Message.objects.filter(reason=AWAITING_APPROVAL, status=Status.QUEUED)


def unknown_outcomes() -> QuerySet[Message]:
    return Message.objects.filter(UNSETTLED_UNKNOWN, status=Status.ERROR)
