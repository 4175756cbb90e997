"""A bare server on the official SDK with one resource and one tool that only computes: `PORT`."""

import sys

import uvicorn
from mcp.server.mcpserver import MCPServer

from benchmarks.resources import TEXT, URI

server = MCPServer("bare", log_level="WARNING")


@server.resource(URI)
async def manual() -> str:
    return TEXT


@server.tool()
async def grams(kg: int) -> dict[str, int]:
    return {"grams": kg * 1000}


application = server.streamable_http_app(stateless_http=True, json_response=True)
uvicorn.run(application, port=int(sys.argv[1]), log_level="warning", loop="uvloop", http="httptools")
