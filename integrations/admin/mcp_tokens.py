from datetime import timedelta
from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from integrations.access import agents, scope
from integrations.admin.base import user_of
from integrations.admin.credentials import CredentialAdmin, CredentialForm, revocation
from integrations.models import Application, McpToken

DEFAULT_LIFE = timedelta(days=90)


class McpTokenForm(CredentialForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if expiry := self.fields.get("expires_at"):
            expiry.required = True
        if owner := self.fields.get("user"):
            owner.required = True
            owner.help_text = _(
                "It acts as this user, whose Role needs “MCP Integration Tools” or “MCP Configuration”."
            )

    def choices(self, name: str, rows: QuerySet[Any]) -> QuerySet[Any]:
        user = user_of(self.request)
        for_anyone = scope.interfaces_for(user, "integrations.add_mcptoken") is scope.EVERYTHING
        return (rows.filter(is_active=True) if for_anyone else rows.filter(pk=user.pk)).order_by("username")


@admin.register(McpToken)
class McpTokenAdmin(CredentialAdmin):
    empty_icon = "token"
    empty_state = _("Add a token to let a person's own AI client call tools, with that person's Roles.")
    form = McpTokenForm
    fields = ["name", "user", "access", "expires_at"]
    list_display = ["name", "user", "access", "expires_at", "state", "last_tool_call"]
    list_select_related = ["user"]
    search_fields = ["name", "user__username"]
    revoke = revocation("integrations.change_mcptoken")

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["user", "state"] if obj else []  # whoever holds the token would become someone else

    def get_fields(self, request: HttpRequest, obj: Any = None) -> list[Any]:
        return [*self.fields, "state"] if obj else list(self.fields)

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        return {"user": request.user.pk, "expires_at": timezone.now() + DEFAULT_LIFE}

    def response_add(self, request: HttpRequest, obj: Any, post_url_continue: Any = None) -> HttpResponse:
        """Shown in the answer itself: a redirect would have to keep the token in a session or a cookie."""
        context = {
            "title": _("New MCP token"),
            "opts": self.opts,
            "token": obj,
            "applications": scope.visible(Application.objects.all(), obj.user, "integrations.use_mcp_tools"),
            "may_configure": obj.user.has_perm(agents.CONFIGURE),
            "may_use_tools": obj.user.has_perm("integrations.use_mcp_tools"),
        }
        return TemplateResponse(
            request, "security/new_token.html", self.admin_site.each_context(request) | context
        )
