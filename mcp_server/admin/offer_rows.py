"""Resources, folders and prompts as rows of the MCP Servers screen."""

from dataclasses import dataclass
from typing import Any

from django.contrib import admin
from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from integrations import editing
from integrations.access import scope
from mcp_server.admin import counters
from mcp_server.admin.counters import Usage
from mcp_server.admin.rows import live_callers
from mcp_server.models import Resource, ResourceFolder
from mcp_server.offers.shelf import Served


@dataclass
class OfferRow:
    offer: Any
    kind: str
    page: str  # its own form, if the user may open it
    usage: Usage
    why_invisible: Any
    may_switch: bool


def offer_rows(user: User, kinds: list[QuerySet[Any]], most: int) -> list[OfferRow]:
    """The first of them all, by Application, then kind, then code."""
    offers = [offer for rows in kinds for offer in _light(rows).order_by("application_id", "code")[:most]]
    offers = sorted(offers, key=lambda offer: offer.application_id)[:most]
    usage = counters.offer_usage_of(user, [offer.key for offer in offers])
    callers = live_callers() if offers else []

    def holds(permission: str, offer: Any) -> bool:
        return offer.interface_id in scope.interfaces_for(user, permission)

    return [
        OfferRow(
            offer,
            _("URI template") if getattr(offer, "is_template", False) else offer._meta.verbose_name,
            _page_of(offer) if holds(editing.permission_for("view", offer), offer) else "",
            usage.get(offer.key, Usage()),
            _why_invisible(offer, callers) if offer.exposed else None,
            holds(editing.SWITCH_TOOLS, offer),
        )
        for offer in offers
    ]


def _light(rows: QuerySet[Any]) -> QuerySet[Any]:
    rows = rows.select_related("interface", "application")
    if rows.model is ResourceFolder:
        return rows.select_related("connection")
    return rows.defer("text", "base64") if rows.model is Resource else rows


def _page_of(offer: Any) -> str:
    screen: Any = admin.site.get_model_admin(type(offer))
    return screen.url("change", offer.pk)


def _why_invisible(offer: Any, callers: list[Any]) -> Any:
    if isinstance(offer, ResourceFolder) and (reason := offer.why_unusable(offer.connection)):
        return reason
    served = Served(offer)
    is_reached = any(caller.may_use(served) for caller in callers)
    return None if is_reached else _("No credential may read on its Interface.")
