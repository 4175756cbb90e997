from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any
from urllib.parse import urlencode

from django.db.models import QuerySet, Sum
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from integrations import backlog
from integrations.access import scope
from integrations.admin.base import Page, page, user_of
from integrations.admin.messages.filters import VIEW
from integrations.models import (
    Application,
    Connection,
    Credential,
    Definition,
    Installation,
    Message,
    Outage,
    ToolUsage,
    Traffic,
)
from integrations.models.message import FAILED

ROWS = 6
# Each: its label, how many bars, and the hours in one.
SPANS = {"24h": (_("24 hours"), 24, 1), "7d": (_("7 days"), 28, 6)}


@dataclass
class Bar:
    start: datetime
    count: int
    percent: int
    url: str


@dataclass
class Chart:
    bars: list[Bar]
    top: int
    total: int


@page("", "index")
class Dashboard(Page):
    title = _("Dashboard")
    permission = None
    template_name = "hub/dashboard/page.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        context = super().get_context_data(**kwargs)
        if not self.request.user.has_perm(VIEW):
            return context
        if (
            scope.interfaces_for(user_of(self.request), VIEW) is scope.EVERYTHING
            and not Traffic.objects.exists()
        ):
            context["steps"] = _first_steps()
        return context | self._traffic() | self._queue() | self._offline() | {"tools": self._busiest_tools()}

    def _visible(self, rows: QuerySet[Any]) -> QuerySet[Any]:
        return scope.visible(rows, user_of(self.request), VIEW)

    def _traffic(self) -> dict[str, Any]:
        span = self.request.GET["span"] if self.request.GET.get("span") in SPANS else "24h"
        _label, count, hours = SPANS[span]
        width = timedelta(hours=hours)
        end = timezone.now().replace(minute=0, second=0, microsecond=0) + timedelta(hours=1)
        start = end - count * width
        rows = self._visible(Traffic.objects.filter(hour__gte=start, hour__lt=end)).values_list("hour")
        messages, failures = [0] * count, [0] * count
        for hour, arrived, failed in rows.annotate(Sum("messages"), Sum("failures")).order_by():
            messages[(hour - start) // width] += arrived
            failures[(hour - start) // width] += failed
        return {
            "span": span,
            "spans": {key: each[0] for key, each in SPANS.items()},
            "all_messages": _chart(messages, start, width, {}),
            "failures": _chart(failures, start, width, {"status": "failed"}),
        }

    def _queue(self) -> dict[str, Any]:
        waiting = backlog.backlogs()
        definitions = self._visible(Definition.objects.order_by())
        names = definitions.filter(pk__in=waiting).values_list("pk", "application__code", "code")
        queues = sorted(
            ((pk, f"{application}/{code}", waiting[pk]) for pk, application, code in names),
            key=lambda queue: queue[2].since,
        )
        holding = definitions.filter(hold_on_failure=True).values("pk")
        return {
            "queue_is_running": Installation.load().queue_is_running,
            "queues": queues[:ROWS],
            "more_queues": len(queues[ROWS:]),
            "depth": sum(queue.depth for _pk, _name, queue in queues),
            "approvals": self._visible(backlog.awaiting_approval()).count(),
            "unknown": self._visible(backlog.unknown_outcomes()).count(),
            "held": Message.objects.filter(status__in=FAILED, definition__in=holding)
            .exclude(line=None)
            .count(),
        }

    def _offline(self) -> dict[str, Any]:
        outages = Outage.objects.filter(ended_at=None).select_related("connection__application")
        frozen = Connection.objects.filter(writes_frozen=True).select_related("application")
        return {
            "outages": self._visible(outages.order_by("started_at")),
            "set_offline": self._visible(Application.objects.filter(offline=True)),
            "frozen": self._visible(frozen),
        }

    def _busiest_tools(self) -> list[dict[str, Any]]:
        usage = self._visible(ToolUsage.objects.all()).values("definition")
        tools = list(usage.annotate(total=Sum("calls"), failed=Sum("failures")).order_by("-total")[:ROWS])
        definitions = Definition.objects.select_related("application").in_bulk(
            [tool["definition"] for tool in tools]
        )
        return [tool | {"definition": definitions[tool["definition"]]} for tool in tools]


def _chart(counts: list[int], start: datetime, width: timedelta, filters: dict[str, str]) -> Chart:
    top = _round_up(max(counts))
    bars, path = [], reverse("admin:integrations_message_changelist")
    for index, count in enumerate(counts):
        since, until = (timezone.localtime(start + step * width) for step in (index, index + 1))
        query = urlencode(filters | {"since": f"{since:%Y-%m-%dT%H:%M}", "until": f"{until:%Y-%m-%dT%H:%M}"})
        bars.append(Bar(since, count, round(100 * count / top), f"{path}?{query}"))
    return Chart(bars, top, sum(counts))


def _round_up(count: int) -> int:
    """To a round number whose half is whole, for the scale."""
    power = 10 ** (len(str(count)) - 1)
    return next(top for factor in (2, 4, 6, 8, 10) if (top := factor * power) >= count)


def _first_steps() -> list[bool]:
    return [
        Definition.objects.exists(),
        Definition.objects.filter(exposed=True).exists(),
        Credential.objects.exists(),
    ]
