"""What opens from the row of a resource, a folder or a prompt: its usage and its switch."""

from functools import cached_property
from typing import Any

from django.http import Http404

from integrations.admin.base import page, user_of
from mcp_server.admin import counters, tool
from mcp_server.admin.offer_rows import offer_rows


class OfferPage(tool.ToolPage):
    @cached_property
    def row(self) -> Any:
        user = user_of(self.request)
        for row in offer_rows(user, counters.offers_of(user, [self.kwargs["pk"]]), 1):
            return row
        raise Http404

    @property
    def subject(self) -> Any:
        return self.row.offer

    @property
    def name(self) -> str:
        return self.row.offer.code


@page("mcp-servers/offers/<str:pk>/usage/", "mcp_offer_usage")
class UsageByCredential(tool.UsageByCredential, OfferPage):
    pass


@page("mcp-servers/offers/<str:pk>/switch/", "mcp_offer_switch")
class Switch(tool.Switch, OfferPage):
    pass
