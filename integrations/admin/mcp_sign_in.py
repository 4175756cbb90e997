"""The OAuth2 sign-in of an `mcp` Connection: its buttons, and the page that the provider returns to."""

from typing import Any

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from integrations.admin.base import Page, action, actor_of, page, public_url, user_of
from integrations.connectors.failures import Failure
from integrations.mcp_client import sign_in
from integrations.models import Connection


def redirect_address(request: HttpRequest) -> str:
    return public_url(request, reverse("admin:oauth_callback"))


def sign_in_facts(request: HttpRequest, connection: Connection) -> dict[str, Any]:
    """For hub/connection/mcp.html."""
    expected = sign_in.signs_in(connection) and bool(connection.pk)
    grant = sign_in.grant_of(connection) if expected else None
    return {"redirect_address": redirect_address(request), "expected": expected, "grant": grant}


class McpButtons:
    @action(
        _("Discover tools"),
        permission=sign_in.PERMISSION,
        icon="travel_explore",
        when=lambda connection: connection.kind == "mcp",
    )
    def discover(self, request: HttpRequest, connection: Connection) -> HttpResponse:
        return redirect("admin:remote_tools", connection.pk)

    @action(_("Authorize"), permission=sign_in.PERMISSION, icon="login", when=sign_in.signs_in)
    def authorize(self, request: HttpRequest, connection: Connection) -> HttpResponse:
        try:
            return redirect(sign_in.begin(user_of(request), connection, redirect_address(request)))
        except Failure as failure:
            raise ValidationError(failure.detail) from None

    @action(
        _("Forget the authorisation"),
        permission=sign_in.PERMISSION,
        icon="logout",
        confirm=_("The tokens are deleted. No tool of this server is called until someone authorises again."),
        when=lambda connection: connection.kind == "mcp" and hasattr(connection, "grant"),
        danger=True,
    )
    def forget_authorization(self, request: HttpRequest, connection: Connection) -> Any:
        sign_in.forget(actor_of(request), connection)
        return _("The tokens are deleted.")


@page("oauth/callback/", "oauth_callback")
class Callback(Page):
    permission = sign_in.PERMISSION

    def get(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        back = reverse("admin:integrations_connection_changelist")
        try:
            begun = sign_in.take(user_of(request), request.GET.get("state", ""))
            back = reverse("admin:integrations_connection_change", args=[begun.connection_id])
            sign_in.finish(begun, request.GET.dict())
        except Failure as failure:
            messages.error(request, failure.detail)
        else:
            messages.success(request, _("%s is authorised.") % begun.connection)
        return redirect(back)
