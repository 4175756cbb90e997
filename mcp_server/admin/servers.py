"""The list: a block for each Application, whose rows come a page at a time."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db.models import Count, Q, QuerySet
from django.template.loader import render_to_string
from django.utils.translation import gettext_lazy as _

from integrations.admin.base import Page, page, public_url, user_of
from integrations.client_snippets import mcp_address
from integrations.models import Definition, HubSettings
from mcp_server.admin import counters
from mcp_server.admin.rows import ToolRow, rows_for, tools_of

PAGE_SIZE = 50
MAX_SEARCH_WORDS = 10
STATES = {"enabled": Q(exposed=True), "disabled": Q(exposed=False), "all": Q()}
STATE_LABELS = {"enabled": _("Enabled"), "disabled": _("Disabled"), "all": _("All")}
SEARCHED = (
    *("tool_name", "tool_description", "code", "description"),
    *("interface__code", "application__code", "application__name"),
)


@dataclass
class Block:
    id: int
    code: str
    name: str
    address: str
    enabled: int
    disabled: int
    calls: int
    rows: list[ToolRow]
    has_more: bool
    is_open: bool


class ToolList(Page):
    permission = counters.VIEW

    @cached_property
    def state(self) -> str:
        asked = self.request.GET.get("show", "")
        return asked if asked in STATES else "enabled"

    @cached_property
    def search(self) -> str:
        return self.request.GET.get("q", "").replace("\0", "").strip()

    def matching(self) -> QuerySet[Definition]:
        """In any state."""
        tools = tools_of(user_of(self.request))
        for word in self.search.split()[:MAX_SEARCH_WORDS]:
            tools = tools.filter(Q(*((f"{name}__icontains", word) for name in SEARCHED), _connector=Q.OR))
        if codes := self.request.GET.getlist("application"):
            tools = tools.filter(application__code__in=codes)
        return tools

    def shown(self) -> QuerySet[Definition]:
        return self.matching().filter(STATES[self.state]).order_by("application__code", "tool_name")


@page("mcp-servers/", "mcp_servers")
class Servers(ToolList):
    title = _("MCP Servers")
    template_name = "mcp_servers/servers.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        user = user_of(self.request)
        applications = _counted(tools_of(user))
        matches = {each["application"]: each for each in _counted(self.matching())}
        wanted = {pk: each[self.state] for pk, each in matches.items() if each[self.state]}
        rows = defaultdict(list)
        for row in rows_for(user, self.shown()[:PAGE_SIZE]):
            rows[row.tool.application_id].append(row)
        totals, base_url = counters.totals(user), public_url(self.request, "/")
        blocks = [
            Block(
                id=(pk := each["application"]),
                code=(code := each["application__code"]),
                name=each["application__name"],
                address=mcp_address(base_url, code),
                enabled=each["enabled"],
                disabled=each["disabled"],
                calls=totals.get(pk, (0, 0))[0],
                rows=rows[pk],
                has_more=len(rows[pk]) < wanted[pk],
                is_open=len(wanted) == 1 or bool(self.search),
            )
            for each in applications
            if each["application"] in wanted
        ]
        return super().get_context_data(**kwargs) | {
            "blocks": blocks,
            "codes": [each["application__code"] for each in applications],
            "chosen": set(self.request.GET.getlist("application")),
            "table_heading": render_to_string("mcp_servers/heading.html"),  # once, for hundreds of blocks
            "search": self.search,
            "state": self.state,
            "states": [
                (state, label, sum(each[state] for each in matches.values()))
                for state, label in STATE_LABELS.items()
            ],
            "server_is_off": not HubSettings.load().integration_server_enabled,
        }


@page("mcp-servers/<int:application>/rows/", "mcp_server_rows")
class MoreRows(ToolList):
    template_name = "mcp_servers/rows.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        after = self.request.GET.get("after", "")
        tools = self.shown().filter(application=kwargs["application"], tool_name__gt=after)
        rows = rows_for(user_of(self.request), tools[: PAGE_SIZE + 1])
        block = {"id": kwargs["application"], "rows": rows[:PAGE_SIZE], "has_more": len(rows) > PAGE_SIZE}
        return {"server": block}


def _counted(tools: QuerySet[Definition]) -> list[Any]:
    by_application = tools.values("application", "application__code", "application__name")
    counts = {state: Count("pk", filter=condition) for state, condition in STATES.items()}
    return list(by_application.annotate(**counts).order_by("application__code"))
