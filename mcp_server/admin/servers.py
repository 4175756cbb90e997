"""The list: a block for each Application, whose rows come a page at a time."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from django.db.models import Count, Q, QuerySet
from django.template.loader import render_to_string
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from integrations.admin.base import Page, page, public_url, user_of
from integrations.client_snippets import mcp_address
from integrations.models import Definition, HubSettings
from mcp_server.admin import counters
from mcp_server.admin.offer_rows import OfferRow, offer_rows
from mcp_server.admin.rows import ToolRow, rows_for, tools_of

PAGE_SIZE = 50
MAX_SEARCH_WORDS = 10
STATES = {"enabled": Q(exposed=True), "disabled": Q(exposed=False), "all": Q()}
STATE_LABELS = {
    "enabled": pgettext_lazy("tools", "Enabled"),
    "disabled": pgettext_lazy("tools", "Disabled"),
    "all": pgettext_lazy("tools", "All"),
}
SEARCHED = (
    *("code", "description"),
    *("interface__code", "application__code", "application__name"),
)


class Owner(NamedTuple):
    code: str
    name: str
    pk: int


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
    offers: list[OfferRow]
    has_more_offers: bool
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
        return self._filtered(tools_of(user_of(self.request)), "tool_name", "tool_description", *SEARCHED)

    def matching_offers(self) -> list[QuerySet[Any]]:
        return [
            self._filtered(rows, "title", *SEARCHED) for rows in counters.offers_of(user_of(self.request))
        ]

    def _filtered(self, rows: QuerySet[Any], *searched: str) -> QuerySet[Any]:
        for word in self.search.split()[:MAX_SEARCH_WORDS]:
            rows = rows.filter(Q(*((f"{name}__icontains", word) for name in searched), _connector=Q.OR))
        if codes := self.request.GET.getlist("application"):
            rows = rows.filter(application__code__in=codes)
        return rows

    def shown_offers(self) -> list[QuerySet[Any]]:
        return [rows.filter(STATES[self.state]) for rows in self.matching_offers()]

    def shown(self) -> QuerySet[Definition]:
        return self.matching().filter(STATES[self.state]).order_by("application__code", "tool_name")


@page("mcp-servers/", "mcp_servers")
class Servers(ToolList):
    title = _("MCP Servers")
    template_name = "mcp_servers/servers.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        user = user_of(self.request)
        applications = _counted(tools_of(user), *counters.offers_of(user))
        tools, offers = _counted(self.matching()), _counted(*self.matching_offers())
        wanted = [
            each for each in sorted(applications) if tools[each][self.state] or offers[each][self.state]
        ]
        rows, other_rows = defaultdict(list), defaultdict(list)
        for row in rows_for(user, self.shown()[:PAGE_SIZE]):
            rows[row.tool.application_id].append(row)
        for other in offer_rows(user, self.shown_offers(), PAGE_SIZE):
            other_rows[other.offer.application_id].append(other)
        totals, base_url = counters.totals(user), public_url(self.request, "/")
        blocks = [
            Block(
                id=each.pk,
                code=each.code,
                name=each.name,
                address=mcp_address(base_url, each.code),
                enabled=applications[each]["enabled"],
                disabled=applications[each]["disabled"],
                calls=totals.get(each.pk, (0, 0))[0],
                rows=rows[each.pk],
                has_more=len(rows[each.pk]) < tools[each][self.state],
                offers=other_rows[each.pk],
                has_more_offers=len(other_rows[each.pk]) < offers[each][self.state],
                is_open=len(wanted) == 1 or bool(self.search),
            )
            for each in wanted
        ]
        return super().get_context_data(**kwargs) | {
            "blocks": blocks,
            "codes": sorted(each.code for each in applications),
            "chosen": set(self.request.GET.getlist("application")),
            "table_heading": render_to_string("mcp_servers/heading.html"),  # once, for hundreds of blocks
            "offers_heading": render_to_string("mcp_servers/heading.html", {"of_offers": True}),
            "search": self.search,
            "state": self.state,
            "states": [
                (state, label, sum(each[state] for each in [*tools.values(), *offers.values()]))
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


@page("mcp-servers/<int:application>/offers/", "mcp_server_offers")
class MoreOffers(ToolList):
    template_name = "mcp_servers/offer_rows.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        kinds = [rows.filter(application=kwargs["application"]) for rows in self.shown_offers()]
        last_kind, _colon, last_code = self.request.GET.get("after", "").partition(":")
        for place, rows in enumerate(kinds):
            if rows.model._meta.model_name == last_kind:
                kinds = [rows.filter(code__gt=last_code), *kinds[place + 1 :]]
                break
        found = offer_rows(user_of(self.request), kinds, PAGE_SIZE + 1)
        more = len(found) > PAGE_SIZE
        return {"server": {"id": kwargs["application"], "offers": found[:PAGE_SIZE], "has_more_offers": more}}


def _counted(*kinds: QuerySet[Any]) -> dict[Owner, Counter[str]]:
    """How many rows each Application has in each state."""
    counts = {state: Count("pk", filter=condition) for state, condition in STATES.items()}
    found: dict[Owner, Counter[str]] = defaultdict(Counter)
    for rows in kinds:
        by_application = rows.order_by().values_list("application__code", "application__name", "application")
        for code, name, pk, *numbers in by_application.annotate(**counts):
            found[Owner(code, name, pk)].update(dict(zip(STATES, numbers, strict=True)))
    return found
