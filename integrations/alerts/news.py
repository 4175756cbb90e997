"""What a channel has not been told yet. An alert holds codes, counts and times: no content, no error text."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Count, Max, Q, QuerySet
from django.utils import timezone

from integrations import backlog
from integrations.models import Definition, Message, Outage, SentAlert

STARTED, ENDED = "started", "ended"
RECENT = timedelta(hours=1)  # an outage that ended longer ago, unannounced, is no longer news
UNKNOWN_QUIET = timedelta(minutes=15)
APPROVAL_QUIET = timedelta(minutes=5)  # well inside the 15 minutes that an approval waits by default
NAMED_AT_MOST = 10

Told = dict[str, SentAlert]


@dataclass(frozen=True)
class Alert:
    event: str
    text: str
    path: str = "/admin/"
    topic: str = ""
    state: str = ""


def since(told: Told, now: datetime) -> list[Alert]:
    return [
        *_outages(told, now),
        *_arrivals(
            backlog.unknown_outcomes(),
            "outcome_unknown",
            "Messages with an unknown outcome need a person to mark them as done or resend them",
            "/admin/integrations/message/?status=outcome_unknown",
            told.get("outcome_unknown"),
            now - UNKNOWN_QUIET,
        ),
        *_arrivals(
            backlog.awaiting_approval(),
            "awaiting_approval",
            "Messages are waiting for approval",
            "/admin/approvals/",
            told.get("awaiting_approval"),
            now - APPROVAL_QUIET,
        ),
        *_old_backlogs(told, now),
    ]


def _outages(told: Told, now: datetime) -> Iterator[Alert]:
    recent = Q(ended_at=None) | Q(ended_at__gt=now - RECENT) | Q(pk__in=_still_open(told, "outage"))
    for outage in Outage.objects.filter(recent).select_related("connection__application").order_by("pk"):
        topic, state = f"outage:{outage.pk}", ENDED if outage.ended_at else STARTED
        if topic in told and told[topic].state == state:
            continue
        began = _clock(outage.started_at)
        if outage.ended_at:
            text = f"{outage.connection} is back. It was offline from {began} to {_clock(outage.ended_at)}."
        else:
            text = f"{outage.connection} is offline since {began}. Its queued messages wait."
        yield Alert(f"outage_{state}", text, topic=topic, state=state)


def _arrivals(
    messages: QuerySet[Message],
    event: str,
    lead: str,
    path: str,
    last: SentAlert | None,
    quiet_from: datetime,
) -> Iterator[Alert]:
    """The first is announced at once; those that follow it are gathered until the quiet time is over."""
    if last:
        if last.sent_at > quiet_from:
            return
        messages = messages.filter(updated_at__gt=datetime.fromisoformat(last.state))
    by_definition = messages.values_list("definition__application__code", "definition__code")
    if groups := sorted(by_definition.annotate(Count("pk"), Max("updated_at")).order_by()):
        names = [f"{count} of {application}/{code}" for application, code, count, _ in groups]
        if len(names) > NAMED_AT_MOST:
            names[NAMED_AT_MOST:] = [f"and those of {len(names) - NAMED_AT_MOST} more Definitions"]
        newest = max(group[3] for group in groups)
        yield Alert(event, f"{lead}: {', '.join(names)}.", path, event, newest.isoformat())


def _old_backlogs(told: Told, now: datetime) -> Iterator[Alert]:
    limit = timedelta(minutes=settings.CMS_ALERT_BACKLOG_MINUTES)
    waiting, announced = backlog.backlogs(), _still_open(told, "backlog")
    began = {pk for pk, each in waiting.items() if now - each.since > limit} - announced
    # At half the limit, so that a queue which hovers around the limit is not announced over and over.
    ended = {pk for pk in announced if pk not in waiting or now - waiting[pk].since < limit / 2}
    for definition in Definition.objects.filter(pk__in=began | ended).select_related("application"):
        if definition.pk in began:
            state, queue = STARTED, waiting[definition.pk]
            text = f"{definition} has {queue.depth} waiting, the oldest since {_clock(queue.since)}."
        else:
            state, text = ENDED, f"{definition} has caught up with its backlog."
        yield Alert(f"backlog_{state}", text, topic=f"backlog:{definition.pk}", state=state)


def _still_open(told: Told, kind: str) -> set[int]:
    topics = [topic.partition(":") for topic, alert in told.items() if alert.state == STARTED]
    return {int(pk) for each, _, pk in topics if each == kind}


def _clock(moment: datetime) -> str:
    return f"{timezone.localtime(moment):%Y-%m-%d %H:%M:%S %Z}"
