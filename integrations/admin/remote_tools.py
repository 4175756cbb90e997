"""The tools of another MCP server: which are Definitions, and which have changed since."""

from collections import defaultdict
from typing import Any

from asgiref.sync import async_to_sync
from django.contrib import messages
from django.core.exceptions import PermissionDenied, ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from integrations import editing, exact_json
from integrations.access import scope
from integrations.admin.base import Page, actor_of, page, refusal_text, user_of, viewable
from integrations.connectors.failures import Failure
from integrations.mcp_client import adoption, api
from integrations.mcp_client.adoption import Tool
from integrations.models import Connection, Definition, Interface
from integrations.printable import printable

LONGEST_WAIT_SECONDS = 30  # a person is waiting, whatever the Connection's timeout
_TONES = {"+": "green", "-": "red", "@": "hub-muted"}


@page("connections/<int:pk>/tools/", "remote_tools")
class RemoteTools(Page):
    permission = "integrations.change_connection"
    template_name = "hub/connection/remote_tools.html"
    connection: Connection

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        self._find(kwargs["pk"])
        context = super().get_context_data() | {
            "title": _("Tools of %s") % self.connection,
            "connection": self.connection,
            "interfaces": self._interfaces(),
        }
        try:
            tools = self._tools()
        except Failure as failure:
            return context | {
                "failure": failure,
                "needs_sign_in": isinstance(failure, api.NeedsAuthorization),
            }
        made: dict[str, list[dict[str, Any]]] = defaultdict(list)
        for definition in self._definitions():
            name = definition.operation["tool"]
            made[name].append(_definition_row(definition, tools.get(name)))
        every = [row for rows in made.values() for row in rows]
        return context | {
            "tools": [_tool_row(tool, made[name]) for name, tool in tools.items()],
            "changed": [row for row in every if row["difference"]],
            "gone": [row for row in every if row["is_gone"]],
        }

    def post(self, request: HttpRequest, pk: int) -> HttpResponse:
        self._find(pk)
        try:
            tools = {adoption.digest_of(tool): tool for tool in self._tools().values()}
            (self._accept if "accept" in request.POST else self._adopt)(tools)
        except Failure as failure:
            messages.error(request, failure.detail)
        except (ValidationError, PermissionDenied) as refusal:
            messages.error(request, refusal_text(refusal))
        return redirect(request.path)

    def _adopt(self, tools: dict[str, Tool]) -> None:
        request, made = self.request, []
        interface = self._interfaces().filter(code=request.POST.get("interface", "")).first()
        if not (interface and (chosen := request.POST.getlist("tool"))):
            raise ValidationError(_("Choose an Interface and at least one tool."))
        for digest, tool in [(digest, _as_shown(tools, digest)) for digest in chosen]:
            reads = request.POST.get(f"as-{digest}") == "collector"
            try:
                made.append(adoption.adopt(actor_of(request), self.connection, interface, tool, reads).code)
            except (ValidationError, PermissionDenied) as refusal:
                facts = {"tool": tool["name"], "why": refusal_text(refusal)}
                messages.error(request, _("%(tool)s was left out. %(why)s") % facts)
        if made:
            messages.success(request, _("Created, and not exposed: %s.") % ", ".join(made))

    def _accept(self, tools: dict[str, Tool]) -> None:
        code, _sep, digest = self.request.POST["accept"].partition(" ")
        tool = _as_shown(tools, digest)
        for definition in self._definitions():
            if definition.code == code and definition.operation["tool"] == tool["name"]:
                adoption.accept(actor_of(self.request), definition, tool)
                messages.success(self.request, _("%s now follows the new version.") % code)

    def _find(self, pk: int) -> None:
        reachable = viewable(self.request, Connection.objects.filter(kind="mcp"))
        self.connection = get_object_or_404(reachable, pk=pk)
        editing.authorise(actor_of(self.request), str(self.permission), self.connection)

    def _interfaces(self) -> Any:
        own = Interface.objects.filter(application=self.connection.application_id)
        return scope.visible(own, user_of(self.request), str(self.permission))

    def _definitions(self) -> list[Definition]:
        return list(self.connection.definition_set.all())

    def _tools(self) -> dict[str, Tool]:
        brief = Connection.objects.get(pk=self.connection.pk)
        brief.timeout_seconds = min(brief.timeout_seconds, LONGEST_WAIT_SECONDS)

        async def listed() -> list[Tool]:
            async with api.connect(brief) as server:
                return await server.list_tools()

        return {tool["name"]: tool for tool in async_to_sync(listed)()}


def _as_shown(tools: dict[str, Tool], digest: str) -> Tool:
    if digest not in tools:
        raise ValidationError(_("The server changed a tool after this page was shown. Read it again."))
    return tools[digest]


def _tool_row(tool: Tool, definitions: list[dict[str, Any]]) -> dict[str, Any]:
    return {
        "name": tool["name"],
        "description": printable((tool.get("description") or "").replace("\r\n", "\n")),
        "digest": adoption.digest_of(tool),
        "whole": printable(exact_json.pretty(adoption.version_of(tool))),
        "takes_arguments": bool(tool["inputSchema"].get("properties")),
        "says_it_reads": (tool.get("annotations") or {}).get("readOnlyHint") is True,
        "definitions": definitions,
    }


def _definition_row(definition: Definition, tool: Tool | None) -> dict[str, Any]:
    lines = adoption.difference(definition, tool) if tool else []
    return {
        "definition": definition,
        "link": reverse(f"admin:integrations_{definition.type}_change", args=[definition.pk]),
        "is_gone": tool is None,
        "digest": tool and adoption.digest_of(tool),
        "difference": [
            (_TONES.get(line[0], ""), "…" if line[0] == "@" else printable(line)) for line in lines
        ],
    }
