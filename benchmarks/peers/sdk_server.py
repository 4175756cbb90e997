"""A bare server on the official Python SDK, with no credential and no storage: `PORT DESTINATION TOOLS`."""

import sys
from typing import Any, Literal

import aiohttp
import uvicorn
from mcp.server.mcpserver import MCPServer

port, destination, count = sys.argv[1:]
server = MCPServer("bare", log_level="WARNING")
sessions: list[aiohttp.ClientSession] = []


async def create_order(order: str, quantity: int, line: Literal["L1", "L2", "L3"] = "L1") -> dict[str, Any]:
    if not sessions:
        sessions.append(aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)))
    body = {"order": order, "quantity": quantity, "line": line}
    async with sessions[0].post(f"{destination}/orders", json=body) as response:
        return {"status": response.status, "body": await response.json()}


for number in range(int(count)):
    server.add_tool(create_order, f"tool_{number}", description="Opens a work order and returns the reply.")

application = server.streamable_http_app(stateless_http=True, json_response=True)
uvicorn.run(application, port=int(port), log_level="warning", loop="uvloop", http="httptools", backlog=4096)
