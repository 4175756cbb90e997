"""The counters as the screen shows them, when it opens and while it stays open."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from django.contrib.auth.models import User
from django.db.models import QuerySet, Sum

from integrations.access import scope
from integrations.models import ToolUsage

VIEW = "integrations.view_mcp_servers"


@dataclass
class Usage:
    """One tool's, over all credentials."""

    calls: int = 0
    failures: int = 0
    others: int = 0  # credentials besides the last
    last_caller: str = ""
    last_used_at: datetime | None = None
    last_failed: bool = False


def _counters(user: User) -> QuerySet[ToolUsage]:
    return scope.visible(ToolUsage.objects.all(), user, VIEW)


def usage_of(user: User, tool_ids: Iterable[int]) -> dict[int, Usage]:
    """Only of the tools that were called, and that the user may see."""
    found: dict[int, Usage] = {}
    counters = _counters(user).filter(definition__in=tool_ids).order_by("-last_used_at")
    columns = ("definition", "calls", "failures", "caller_name", "last_used_at", "last_failed")
    for tool_id, calls, failures, name, used_at, failed in counters.values_list(*columns):
        usage = found.setdefault(tool_id, Usage(0, 0, -1, name, used_at, failed))
        usage.calls += calls
        usage.failures += failures
        usage.others += 1
    return found


def totals(user: User) -> dict[int, tuple[int, int]]:
    """Calls and failures, by Application id."""
    grouped = _counters(user).values_list("definition__application").annotate(Sum("calls"), Sum("failures"))
    return {application_id: (calls, failures) for application_id, calls, failures in grouped}
