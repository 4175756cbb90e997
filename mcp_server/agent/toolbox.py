"""The tools of one run, and the way that each is called."""

import asyncio
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from integrations.catalogue import Catalogue, Link, Route
from integrations.connectors.failures import Failure
from integrations.connectors.mcp_content import Result, error_result
from integrations.mcp_client.api import Function, RemoteFailure, RemoteServer, free_name
from integrations.models import Application
from integrations.pipeline.hub import Hub
from integrations.pipeline.receipts import SENTENCES
from mcp_server.agent.reach import Reach
from mcp_server.integration import listing, status_tool
from mcp_server.integration.own_content import clean_block
from mcp_server.integration.server import IntegrationServer
from mcp_server.protocol.revisions import MODERN

LISTING_SECONDS = 20
_GONE = "Nothing was sent: this tool is no longer available."


@dataclass(frozen=True)
class Tool(Function):
    source: str  # for people
    route_id: int = 0  # with neither this nor a link, it is the hub's status tool
    link_id: int = 0  # set for a tool of an MCP Connection, whether or not it is a Definition
    remote_name: str = ""

    @property
    def is_direct(self) -> bool:
        return bool(self.link_id and not self.route_id)


class Toolbox:
    def __init__(self, hub: Hub, application: Application) -> None:
        self._hub, self._application = hub, application
        self.tools: dict[str, Tool] = {}
        self.left_out: list[str] = []  # a sentence for each Connection that gave no tools

    async def fill(self, catalogue: Catalogue, reach: Reach, connections: Collection[int]) -> None:
        status: dict[str, Any] = status_tool.ENTRY
        self._add(Tool(status["name"], status["description"], status["inputSchema"], self._application.code))
        exposed = listing.usable_tools(catalogue, self._application.pk, reach.caller)
        for route in exposed:
            self._add_definition(catalogue, route, route.definition.tool_name)
        links = [
            link for pk, link in catalogue.links.items() if pk in connections and pk in reach.connections
        ]
        listed = await asyncio.gather(*(self._listed(catalogue, link) for link in links))
        for link, tools in zip(links, listed, strict=True):
            prefix, made = f"{link.connection.code}_", _definitions_on(catalogue, link.id)
            for route in made:
                if route not in exposed and _is_offered(route, reach):
                    self._add_definition(catalogue, route, prefix + route.operation.tool, link.id)
            adopted = {route.operation.tool for route in made}
            for tool in tools:
                if tool.remote_name not in adopted:
                    described = (free_name(prefix + tool.name, self.tools), tool.description, tool.parameters)
                    self._add(Tool(*described, str(link.connection), 0, link.id, tool.remote_name))

    def _add(self, tool: Tool) -> None:
        self.tools[tool.name] = tool

    def _add_definition(self, catalogue: Catalogue, route: Route, name: str, link_id: int = 0) -> None:
        entry = catalogue.scanner.clean(listing.tool_entry(route.definition))
        described = (free_name(name, self.tools), entry["description"], entry["inputSchema"])
        self._add(Tool(*described, str(route), route.id, link_id))

    async def _listed(self, catalogue: Catalogue, link: Link) -> list[Any]:
        try:
            async with asyncio.timeout(LISTING_SECONDS):
                return await RemoteServer(link, catalogue.agent_scanner).function_tools()
        except (Failure, TimeoutError) as error:
            self.left_out.append(f"{link.connection}: {str(error) or 'It did not answer in time.'}")
            return []

    def writes(self, catalogue: Catalogue, tool: Tool) -> bool:
        if route := catalogue.routes.get(tool.route_id):
            return not listing.tool_entry(route.definition)["annotations"]["readOnlyHint"]
        return tool.is_direct

    async def call(self, catalogue: Catalogue, reach: Reach, tool: Tool, arguments: dict[str, Any]) -> Result:
        """Judged again, since a run lasts long enough for a tool or a Role to change."""
        server = IntegrationServer(self._hub, catalogue, self._application, reach.caller, reach.origin)
        route = catalogue.routes.get(tool.route_id)
        if not (tool.route_id or tool.link_id):
            return await server.call_status(arguments)
        if tool.link_id and tool.link_id not in reach.connections:
            return error_result(_GONE)
        if tool.is_direct:
            return await _call_directly(catalogue, tool, arguments)
        if not (route and _is_offered(route, reach) and (tool.link_id or route.is_listed)):
            return error_result(_GONE)
        return await server.call_route(route, route.definition.tool_name or tool.name, arguments, MODERN[-1])


def _definitions_on(catalogue: Catalogue, link_id: int) -> list[Route]:
    return [route for route in catalogue.routes.values() if route.link.id == link_id]


def _is_offered(route: Route, reach: Reach) -> bool:
    return route.takes_calls_from(reach.caller) and not route.definition.is_disabled_tool


async def _call_directly(catalogue: Catalogue, tool: Tool, arguments: dict[str, Any]) -> Result:
    """Never a way around a Definition's approval, limit or switch."""
    link = catalogue.links.get(tool.link_id)
    if not link or any(
        each.operation.tool == tool.remote_name for each in _definitions_on(catalogue, link.id)
    ):
        return error_result(_GONE)
    try:
        result = await RemoteServer(link, catalogue.scanner).call_tool(tool.remote_name, arguments)
    except Failure as failure:
        doubt = isinstance(failure, RemoteFailure) and failure.may_have_run
        result = error_result(f"{failure.detail} {SENTENCES['outcome_unknown']}" if doubt else failure.detail)
    scanner = catalogue.agent_scanner
    blocks = [clean_block(block, scanner) for block in result["content"]]
    return scanner.clean(result | {"content": []}) | {"content": blocks}
