"""What opens from one row: its contract, a trial call, its usage and its switch."""

from functools import cached_property
from typing import Any

from django.contrib import messages
from django.core.exceptions import PermissionDenied, ValidationError
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.text import capfirst
from django.utils.translation import gettext as _

from integrations import editing, exact_json
from integrations.access import scope
from integrations.access.callers import USE_MCP_TOOLS, user_caller
from integrations.admin.base import Page, actor_of, page, refusal_text, user_of
from integrations.models import HubSettings, Origin, Status
from mcp_server.admin import contract, counters
from mcp_server.admin.rows import ToolRow, rows_for, tools_of
from mcp_server.integration.listing import tool_entry
from mcp_server.integration.server import ask
from mcp_server.protocol.errors import RpcError


class ToolPage(Page):
    permission = counters.VIEW

    @cached_property
    def row(self) -> ToolRow:
        user = user_of(self.request)
        for row in rows_for(user, tools_of(user).filter(pk=self.kwargs["pk"])):
            return row
        raise Http404

    @property
    def subject(self) -> Any:
        return self.row.tool

    @property
    def name(self) -> str:
        return self.row.tool.tool_name

    def holds(self, permission: str) -> bool:
        return self.row.tool.interface_id in scope.interfaces_for(user_of(self.request), permission)

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return {"row": self.row, "tool": self.subject, "view": self}


@page("mcp-servers/tools/<int:pk>/", "mcp_tool")
class InputContract(ToolPage):
    template_name = "mcp_servers/contract.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        tool, route = self.row.tool, self.row.route
        may_open = self.holds(editing.permission_for("view", tool))
        return super().get_context_data() | {
            "definition_page": may_open and f"admin:integrations_{tool.type}_change",
            "parameters": contract.parameter_lines(route.contract.schema),
            "behaviour": list(contract.behaviour(route)),
            "input_schema": exact_json.pretty(tool_entry(tool)["inputSchema"]),
            "form": contract.trial_form(route.contract),
            "why_not_try": self.why_not_try(),
        }

    def why_not_try(self) -> Any:
        if not self.holds(USE_MCP_TOOLS):
            return _("Trying it needs the permission “MCP Integration Tools” on its Interface.")
        if not HubSettings.load().integration_server_enabled:
            return _("The MCP integration server is switched off.")
        return self.row.tool.why_not_listed()


@page("mcp-servers/tools/<int:pk>/try/", "mcp_tool_try")
class TryIt(ToolPage):
    http_method_names = ["post"]

    def post(self, request: HttpRequest, pk: int) -> HttpResponse:
        if not self.holds(USE_MCP_TOOLS):
            raise PermissionDenied
        tool, caller = self.row.tool, user_caller(user_of(request))
        call = {"name": tool.tool_name, "arguments": contract.trial_arguments(tool.contract, request.POST)}
        try:
            result = ask(tool.application, caller, Origin.ADMIN.value, "tools/call", **call)
        except RpcError as error:
            result = {"isError": True, "structuredContent": {"message": error.message}}
        # A script or a remote tool answers with its own content, and the hub's fields are in _meta.
        shown = result.get("structuredContent") or result["content"]
        fields = result.get("_meta") or result.get("structuredContent", {})
        context = {
            "failed": result["isError"],
            "is_done": fields.get("status") == Status.DONE,
            "status": dict(Status.choices).get(fields.get("status")),
            "message_id": self.holds("integrations.view_message") and fields.get("message_id"),
            "result": exact_json.pretty(shown),
        }
        return render(request, "mcp_servers/result.html", context)


@page("mcp-servers/tools/<int:pk>/usage/", "mcp_tool_usage")
class UsageByCredential(ToolPage):
    template_name = "mcp_servers/usage.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data() | {"counters": self.subject.usage.order_by("-last_used_at")}


@page("mcp-servers/tools/<int:pk>/switch/", "mcp_tool_switch")
class Switch(ToolPage):
    """GET states the effect; POST says which way, so that a repeat does not switch it back."""

    template_name = "mcp_servers/switch.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        if not self.row.may_switch:
            raise PermissionDenied
        return super().get_context_data()

    def post(self, request: HttpRequest, pk: int | str) -> HttpResponse:
        if not self.row.may_switch:
            raise PermissionDenied
        tool, on = self.subject, request.POST.get("to") == "on"
        try:
            editing.switch_tool(
                actor_of(request), tool, on, confirmed="equipment_write_confirmed" in request.POST
            )
        except (ValidationError, PermissionDenied) as refusal:
            facts = {"tool": self.name, "why": _by_field(tool, refusal)}
            messages.error(request, _("%(tool)s was left as it was. %(why)s") % facts)
        else:
            messages.success(request, (_("%s is enabled.") if on else _("%s is disabled.")) % self.name)
        return redirect(reverse("admin:mcp_servers", query=request.GET))


def _by_field(tool: Any, refusal: ValidationError | PermissionDenied) -> str:
    """Away from the form, "An exposed tool needs this" has to say what."""
    if not isinstance(refusal, ValidationError) or not hasattr(refusal, "error_dict"):
        return refusal_text(refusal)
    labels = {field.name: f"{capfirst(field.verbose_name)}: " for field in tool._meta.fields}
    return " ".join(labels.get(name, "") + " ".join(texts) for name, texts in refusal.message_dict.items())
