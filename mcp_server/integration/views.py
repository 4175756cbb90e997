from typing import Any

from django.utils import timezone
from rest_framework.permissions import BasePermission

from integrations.api.authentication import McpAuthentication
from integrations.api.http import Answer, ApiError, ApiRequest, json_answer
from integrations.api.view import HubView
from integrations.client_snippets import mcp_address
from integrations.models import ToolUsage
from mcp_server.integration import listing
from mcp_server.integration.server import SWITCHED_OFF, IntegrationServer
from mcp_server.offers.entries import listed
from mcp_server.protocol.revisions import LEGACY, MODERN

_UNBUFFERED = [(b"x-accel-buffering", b"no")]  # or nginx would hold events back


class MayUseTools(BasePermission):
    message = 'This token\'s user needs a Role with the permission "MCP Integration Tools", and an Interface.'

    def has_permission(self, request: Any, view: Any) -> bool:
        return view.caller.kind != "mcp_token" or bool(view.caller.interfaces)


class ServerView(HubView):
    authentication_classes = [McpAuthentication]
    permission_classes = [MayUseTools]
    schema = None

    def server(self, code: str) -> IntegrationServer:
        if not self.catalogue.settings.integration_server_enabled:
            raise ApiError(503, "server_disabled", SWITCHED_OFF)
        return IntegrationServer(self.hub, self.catalogue, self.application(code), self.caller)

    async def tools(self, server: IntegrationServer) -> list[Any]:
        return await listing.tool_list(self.catalogue, server.application.pk, self.caller)


class McpView(ServerView):
    async def post(self, request: ApiRequest, code: str) -> Answer:
        server = self.server(code)
        status, body = await server.answer(request.body, request.headers)
        request.summary += server.summary
        if server.stream:
            return Answer(200, server.stream, _UNBUFFERED, b"text/event-stream")
        return Answer(status, body)


class ApplicationHealthView(ServerView):
    async def get(self, request: ApiRequest, code: str) -> Answer:
        server = self.server(code)
        counts = {"tools_count": len(await self.tools(server)), "resources_count": len(server.shelf.readable)}
        return json_answer({"status": "healthy", "timestamp": timezone.now(), **counts})


class ToolsView(ServerView):
    async def get(self, request: ApiRequest, code: str) -> Answer:
        tools = await self.tools(self.server(code))
        return json_answer({"status": "ok", "count": len(tools), "tools": tools})


class ResourcesView(ServerView):
    """Resources, templates and folders. No other system is asked, so a folder's documents are not here."""

    async def get(self, request: ApiRequest, code: str) -> Answer:
        resources = listed(self.server(code).shelf.readable, self.catalogue.agent_scanner)
        return json_answer({"status": "ok", "count": len(resources), "resources": resources})


class ServerInfoView(ServerView):
    async def get(self, request: ApiRequest, code: str) -> Answer:
        server = self.server(code)
        tools = await self.tools(server)
        routes = listing.usable_tools(self.catalogue, server.application.pk, self.caller)
        own = ToolUsage.objects.filter(caller=self.caller.id, definition__application=server.application)
        usage: list[Any] = await self.hub.database(list, own.values_list("calls", "failures"))
        address = mcp_address(request.public_url, code)
        return json_answer(
            {
                "protocol": {"name": "MCP", "transport": "streamable-http", "versions": [*LEGACY, *MODERN]},
                "server": server.info(),
                "capabilities": server.capabilities(),
                "endpoints": {"mcp": address}
                | {
                    name: f"{address}/{name}"
                    for name in ("health", "server-info", "test/tools", "test/resources")
                },
                "statistics": {
                    "tools_count": len(tools),
                    "resources_count": len(server.shelf.readable),
                    "prompts_count": len(server.shelf.prompts),
                    "calls": sum(calls for calls, _ in usage),
                    "failures": sum(failures for _, failures in usage),
                },
                "tool_summary": [
                    {"name": each.definition.tool_name, "type": each.definition.type} for each in routes
                ],
                "resource_summary": server.clean(
                    [{"name": each.row.code, "uri": each.row.uri} for each in server.shelf.readable]
                ),
            }
        )


class HealthView(HubView):
    """Getting this far took a read of the database: without one the answer is 503."""

    authentication_classes = []
    schema = None

    async def get(self, request: ApiRequest) -> Answer:
        return json_answer({"status": "healthy", "timestamp": timezone.now()})
