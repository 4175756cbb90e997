"""Prometheus metrics, read from the database at each scrape: calls pay nothing, and processes agree."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any

from django.db.models import Count, QuerySet, Sum
from django.utils import timezone
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from integrations import backlog, revision
from integrations.access import scope
from integrations.models import Connection, Definition, Installation, Outage, ToolUsage, Traffic

_DEFINITION = ["application", "definition"]
Totals = tuple[Counter[int], Counter[int]]  # all and failed, by Definition id


class HubMetrics(Collector):
    def __init__(self, interfaces: scope.Scope) -> None:
        definitions = Definition.objects.values_list(
            "pk", "interface", "application__code", "code", "connection"
        )
        reached = [row for row in definitions if row[1] in interfaces]
        self._labels = {pk: [application, code] for pk, _, application, code, _ in reached}
        self._connections = {row[4] for row in reached}

    def collect(self) -> Iterator[Metric]:
        running = Installation.load().queue_is_running
        yield GaugeMetricFamily("cms_queue_running", "1 while some process runs the queue.", running)
        yield from self._counters(
            _traffic_totals(),
            ("cms_messages", "Messages accepted."),
            ("cms_message_failures", "Messages that failed for good."),
        )
        yield from self._counters(
            _totals(ToolUsage.objects.all(), "calls"),
            ("cms_tool_calls", "MCP tool calls, refused ones included."),
            ("cms_tool_failures", "MCP tool calls that were refused or failed."),
        )
        yield from self._queue()
        yield self._count(
            "cms_awaiting_approval", "Messages waiting for approval.", backlog.awaiting_approval()
        )
        yield self._count(
            "cms_unknown_outcomes", "Unknown outcomes left to settle.", backlog.unknown_outcomes()
        )
        yield self._connections_up()

    def _counters(self, totals: Totals, *described: tuple[str, str]) -> Iterator[Metric]:
        for total, (name, meaning) in zip(totals, described, strict=True):
            counter = CounterMetricFamily(name, meaning, labels=_DEFINITION)
            for pk, labels in self._labels.items():  # zeros too, or rate() would miss the first failure
                counter.add_metric(labels, total[pk])
            yield counter

    def _queue(self) -> Iterator[Metric]:
        depth = GaugeMetricFamily("cms_queue_depth", "Pending messages.", labels=[*_DEFINITION, "status"])
        wait = GaugeMetricFamily(
            "cms_queue_oldest_wait_seconds", "Age of the oldest pending message.", labels=_DEFINITION
        )
        for pk, waiting in backlog.backlogs().items():
            if labels := self._labels.get(pk):
                wait.add_metric(labels, (timezone.now() - waiting.since).total_seconds())
                for status, count in waiting.by_status.items():
                    depth.add_metric([*labels, status], count)
        yield from (depth, wait)

    def _count(self, name: str, meaning: str, messages: QuerySet[Any]) -> Metric:
        gauge = GaugeMetricFamily(name, meaning, labels=_DEFINITION)
        for pk, count in messages.values_list("definition").annotate(Count("pk")).order_by():
            if labels := self._labels.get(pk):
                gauge.add_metric(labels, count)
        return gauge

    def _connections_up(self) -> Metric:
        meaning = "0 while a Connection is unreachable, or its Application is set offline."
        gauge = GaugeMetricFamily("cms_connection_up", meaning, labels=["application", "connection"])
        down = set(Outage.objects.filter(ended_at=None).values_list("connection", flat=True))
        connections = Connection.objects.values_list(
            "pk", "application__code", "code", "application__offline"
        )
        for pk, application, code, set_offline in connections:
            if pk in self._connections:
                gauge.add_metric([application, code], not (set_offline or pk in down))
        return gauge


def _totals(rows: QuerySet[Any], column: str) -> Totals:
    counted, failed = totals = Counter[int](), Counter[int]()
    for pk, count, failures in (
        rows.values_list("definition").annotate(Sum(column), Sum("failures")).order_by()
    ):
        counted[pk], failed[pk] = count, failures
    return totals


def _traffic_totals() -> Totals:
    """The table grows for ever, so its past days are added up once, not at every scrape."""
    yesterday = timezone.now().replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=1)
    past = _traffic_before(yesterday, revision.read())
    recent = _totals(Traffic.objects.filter(hour__gte=yesterday), "messages")
    return past[0] + recent[0], past[1] + recent[1]


@lru_cache(maxsize=1)
def _traffic_before(moment: datetime, revision: int | None) -> Totals:
    """A restore changes the past, and the revision with it."""
    return _totals(Traffic.objects.filter(hour__lt=moment), "messages")
