"""Connect via MCP. It only ever shows a placeholder, so it needs no permission."""

from collections.abc import Iterable
from typing import Any

from django.http import HttpRequest

from integrations.admin.base import Page, page, public_url
from integrations.client_snippets import PLACEHOLDERS, client_setup
from integrations.models import Credential


def connect_context(
    request: HttpRequest, application_code: str, kinds: Iterable[Credential.Kind] = Credential.Kind
) -> dict[str, Any]:
    base_url = public_url(request, "/")
    ways = [
        {
            "kind": kind,
            "placeholder": PLACEHOLDERS[kind],
            "setup": client_setup(application_code, base_url, kind),
        }
        for kind in kinds
    ]
    return {"ways": ways}


@page("connect/", "mcp_connect_configuration")
@page("connect/<slug:code>/", "mcp_connect")
class Connect(Page):
    permission = None
    template_name = "connect/snippets.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        asked = [kind for kind in Credential.Kind if kind == self.request.GET.get("kind")]
        return connect_context(self.request, kwargs.get("code", ""), asked or Credential.Kind)
