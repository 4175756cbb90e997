"""A tool as a row of the screen. A page of them takes the same few queries, however long it is."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from integrations.access import scope
from integrations.access.callers import Caller, load_callers
from integrations.catalogue import Link, Route
from integrations.editing import SWITCH_TOOLS
from integrations.models import Definition
from mcp_server.admin.counters import VIEW, Usage, usage_of


@dataclass
class ToolRow:
    tool: Definition
    route: Route
    usage: Usage
    why_invisible: Any
    may_switch: bool


def tools_of(user: User) -> QuerySet[Definition]:
    """Enabled or not: a Definition is a tool once it has a tool name."""
    return scope.visible(Definition.objects.exclude(tool_name=""), user, VIEW)


def rows_for(user: User, tools: QuerySet[Definition]) -> list[ToolRow]:
    found = list(tools.select_related("interface").prefetch_related("connection__application"))
    forwarded = {pk for tool in found for pk in tool.forward_to}
    deliveries = Definition.objects.select_related("connection__application").in_bulk(forwarded)
    usage = usage_of(user, [tool.pk for tool in found])
    callers = live_callers()
    switchable = scope.interfaces_for(user, SWITCH_TOOLS)
    rows = []
    for tool in found:
        route = _route(tool, (deliveries[pk] for pk in tool.forward_to if pk in deliveries))
        why = _why_invisible(route, callers)
        rows.append(ToolRow(tool, route, usage.get(tool.pk, Usage()), why, tool.interface_id in switchable))
    return rows


def live_callers() -> list[Caller]:
    return [caller for caller in load_callers().values() if caller.expires_at > time.time()]


def _route(definition: Definition, destinations: Iterable[Definition] = ()) -> Route:
    return Route(definition, Link(definition.connection), [_route(each) for each in destinations])


def _why_invisible(route: Route, callers: list[Caller]) -> Any:
    if not route.definition.exposed:
        return None
    if reason := route.definition.why_not_listed():
        return reason
    if any(caller.may_use(route) for caller in callers):
        return None
    return {
        "read": _("No credential may read on its Interface."),
        "write": _("No credential may write on its Interface."),
        "both": _("No credential may both read and write on its Interface."),
    }[route.access_needed]
