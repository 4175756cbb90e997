"""The counters as the screen shows them, when it opens and while it stays open."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.contrib.auth.models import User
from django.db.models import QuerySet, Sum

from integrations.access import scope
from integrations.models import ToolUsage
from mcp_server.models import OFFERS, OfferUsage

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


def offers_of(user: User, keys: Iterable[str] | None = None) -> list[QuerySet[Any]]:
    """The resources, the folders and the prompts that the user may see; with `keys`, only those."""
    kinds = [scope.visible(model.objects.all(), user, VIEW) for model in OFFERS]
    if keys is None:
        return kinds
    named = [found.groups() for key in keys if (found := re.fullmatch(r"(\w+):([0-9]{1,18})", key))]
    return [rows.filter(pk__in=[pk for kind, pk in named if kind == _kind(rows)]) for rows in kinds]


def _offer_counters(rows: QuerySet[Any]) -> QuerySet[OfferUsage]:
    return OfferUsage.objects.filter(**{f"{_kind(rows)}__in": rows})


def _kind(rows: QuerySet[Any]) -> str:
    return str(rows.model._meta.model_name)


def usage_of(user: User, tool_ids: Iterable[int]) -> dict[int, Usage]:
    """Only of the tools that were called, and that the user may see."""
    return _summed(_counters(user).filter(definition__in=tool_ids), "definition")


def offer_usage_of(user: User, keys: Iterable[str]) -> dict[str, Usage]:
    return {
        f"{_kind(rows)}:{pk}": usage
        for rows in offers_of(user, keys)
        for pk, usage in _summed(_offer_counters(rows), _kind(rows)).items()
    }


def _summed(counters: QuerySet[Any], owner: str) -> dict[int, Usage]:
    found: dict[int, Usage] = {}
    columns = (owner, "calls", "failures", "caller_name", "last_used_at", "last_failed")
    for pk, calls, failures, name, used_at, failed in counters.order_by("-last_used_at").values_list(
        *columns
    ):
        usage = found.setdefault(pk, Usage(0, 0, -1, name, used_at, failed))
        usage.calls += calls
        usage.failures += failures
        usage.others += 1
    return found


def totals(user: User) -> dict[int, tuple[int, int]]:
    """Calls and failures, by Application id."""
    owners: dict[str, QuerySet[Any]] = {_kind(rows): _offer_counters(rows) for rows in offers_of(user)}
    found: dict[int, tuple[int, int]] = {}
    for owner, counters in (owners | {"definition": _counters(user)}).items():
        grouped = counters.values_list(f"{owner}__application").annotate(Sum("calls"), Sum("failures"))
        for pk, calls, failures in grouped:
            so_far = found.get(pk, (0, 0))
            found[pk] = (so_far[0] + calls, so_far[1] + failures)
    return found
