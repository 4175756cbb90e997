"""An MCP server on the official SDK, on loopback."""

import asyncio
import json
import socket
import threading
from contextlib import contextmanager
from typing import Annotated

import uvicorn
from mcp.server.mcpserver import MCPServer
from mcp.shared.exceptions import MCPError
from mcp_types import CallToolResult, ToolAnnotations
from pydantic import Field
from starlette.responses import JSONResponse, Response

from tests.programs import eventually

EVERY_CONTENT = {
    "content": [
        {"type": "text", "text": "Line 3"},
        {"type": "image", "data": "iVBORw0KGgo=", "mimeType": "image/png"},
        {"type": "audio", "data": "UklGRg==", "mimeType": "audio/wav"},
        {"type": "resource", "resource": {"uri": "plant://notes", "mimeType": "text/plain", "text": "Oiled"}},
        {"type": "resource_link", "uri": "plant://manual", "name": "manual"},
    ],
    "structuredContent": {"line": 3},
    "_meta": {"example.com/trace": "t-1"},
}


class Warehouse:
    """`era` is modern or legacy. `accepts` judges the Authorization header, if it is set."""

    def __init__(self, era, json_response=False):
        self.era, self.server = era, MCPServer("warehouse", log_level="CRITICAL")
        self._add_tools()
        self._app = self.server.streamable_http_app(json_response=json_response)
        self.reset()

    def reset(self):
        self.accepts = self.provider = None
        self.answer_calls_with = None  # an ASGI response, in place of the SDK's
        self.pages = None  # by cursor, in place of the SDK's one list
        self.lost_sessions, self.sessions = set(), set()
        self.booked, self.calls, self.headers = [], [], {}
        self.describe_stock("Gives the stock of a part.")

    def describe_stock(self, description):
        def stock(part: str) -> dict[str, int]:
            return {part: 7}

        self.forget_stock()
        self.server.add_tool(stock, description=description, annotations=ToolAnnotations(read_only_hint=True))

    def forget_stock(self):
        if self.server._tool_manager.get_tool("stock"):
            self.server.remove_tool("stock")

    def _add_tools(self):
        @self.server.tool(name="goods.book", description="Books goods in.")
        def book(part: str, amount: float = 1) -> str:
            self.booked.append((part, amount))
            return f"Booked {part}."

        @self.server.tool(description="Gives each kind of content.")
        def report(line: int) -> CallToolResult:
            return CallToolResult.model_validate(EVERY_CONTENT)

        @self.server.tool(description="Repeats a text, then the credential that it was sent.")
        def echo(text: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Text"})] = "") -> str:
            return text or f"You sent {self.headers.get('authorization', '').removeprefix('Bearer ')}"

        @self.server.tool(description="Fails in the way that it is told to.")
        async def fail(how: str) -> CallToolResult:
            if how == "slowly":
                await asyncio.sleep(30)
            if how != "politely":
                raise MCPError(code=int(how), message="The bin jammed")
            return CallToolResult.model_validate(
                {"content": [{"type": "text", "text": "No such bin."}], "isError": True}
            )

    async def __call__(self, scope, receive, send):
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers = {name.decode(): value.decode() for name, value in scope["headers"]}
        parts = [await receive()]
        while parts[-1].get("more_body"):
            parts.append(await receive())
        body = b"".join(part.get("body", b"") for part in parts)

        async def again():
            return parts.pop(0) if parts else await receive()

        await (self._before_the_sdk(scope["path"], headers, body) or self._app)(scope, again, send)

    def _before_the_sdk(self, path, headers, body):
        if path == "/resource-metadata" and self.provider:
            published = {
                "resource": self.url,
                "authorization_servers": [self.provider],
                "scopes_supported": ["stock"],
            }
            return JSONResponse(published)
        if path != "/mcp":
            return Response(status_code=404)
        if self.accepts and not self.accepts(headers.get("authorization", "")):
            where = f' resource_metadata="{self.url.removesuffix("/mcp")}/resource-metadata"'
            return Response(
                status_code=401, headers={"WWW-Authenticate": "Bearer" + where * bool(self.provider)}
            )
        self.headers, method = headers, json.loads(body or "{}").get("method")
        self.sessions.add(session := headers.get("mcp-session-id"))
        if session and session in self.lost_sessions:
            return Response(status_code=404)
        if self.era == "legacy" and method == "server/discover":  # as servers from before it answer
            error = {"code": -32600, "message": "Bad Request: Missing session ID"}
            return JSONResponse({"jsonrpc": "2.0", "id": "server-error", "error": error}, 400)
        if method == "tools/list" and self.pages:
            asked = json.loads(body)
            page = self.pages[asked["params"].get("cursor")]
            page |= {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
            return JSONResponse({"jsonrpc": "2.0", "id": asked["id"], "result": page})
        if method == "tools/call":
            self.calls.append(body.decode())
            return self.answer_calls_with and self.answer_calls_with(json.loads(body)["id"])
        return None


@contextmanager
def running_warehouse(era="modern", **options):
    warehouse = Warehouse(era, **options)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        warehouse.port = listener.getsockname()[1]
        warehouse.url = f"http://127.0.0.1:{warehouse.port}/mcp"
        config = uvicorn.Config(warehouse, log_config=None, interface="asgi3", timeout_graceful_shutdown=0.2)
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        eventually(lambda: server.started)
        yield warehouse
        server.should_exit = True
        thread.join(10)
