"""A bare server, with no credential and no storage: `PORT sdk|fastmcp DESTINATION TOOLS`."""

import sys
from typing import Any, Literal

import aiohttp
import uvicorn

port, library, destination, count = sys.argv[1:]
names = [f"tool_{number}" for number in range(int(count))]
description = "Opens a work order and returns the reply."
sessions: list[aiohttp.ClientSession] = []


async def create_order(order: str, quantity: int, line: Literal["L1", "L2", "L3"] = "L1") -> dict[str, Any]:
    if not sessions:
        sessions.append(aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)))
    body = {"order": order, "quantity": quantity, "line": line}
    async with sessions[0].post(f"{destination}/orders", json=body) as response:
        return {"status": response.status, "body": await response.json()}


if library == "sdk":
    from mcp.server.mcpserver import MCPServer

    server = MCPServer("bare", log_level="WARNING")
    for name in names:
        server.add_tool(create_order, name, description=description)
    application = server.streamable_http_app(stateless_http=True, json_response=True)
else:
    from fastmcp import FastMCP

    server = FastMCP("bare")
    for name in names:
        server.tool(create_order, name=name, description=description)
    application = server.http_app(stateless_http=True, json_response=True)

uvicorn.run(application, port=int(port), log_level="warning", loop="uvloop", http="httptools", backlog=4096)
