"""`completion/complete`: values for an argument of a prompt or of a URI template."""

from typing import TYPE_CHECKING

from mcp_server import uris
from mcp_server.offers import prompts
from mcp_server.offers.folders import Folder
from mcp_server.offers.metering import metered
from mcp_server.protocol.envelope import RpcRequest
from mcp_server.protocol.errors import INVALID_PARAMS, RpcError
from mcp_server.protocol.server import Result

if TYPE_CHECKING:
    from mcp_server.integration.server import IntegrationServer

MAX_VALUES = 100  # the protocol's own limit


async def complete(server: "IntegrationServer", request: RpcRequest) -> Result:
    match request.object("argument"):
        case {"name": str(name), "value": str(typed)}:
            values = await _values(server, request, name)
        case _:
            raise RpcError(INVALID_PARAMS, "params.argument needs a name and a value, both strings.")
    # Cleaned before matching, or a secret could be spelled out one letter at a time.
    typed, values = typed.casefold(), server.clean(values)
    matching = [value for value in values if typed in value.casefold()]
    matching.sort(key=lambda value: not value.casefold().startswith(typed))
    total = len(matching)
    return {"completion": {"values": matching[:MAX_VALUES], "total": total, "hasMore": total > MAX_VALUES}}


async def _values(server: "IntegrationServer", request: RpcRequest, name: str) -> list[str]:
    shelf = server.shelf
    match request.object("ref"):
        case {"type": "ref/prompt", "name": str(prompt)}:
            declared = prompts.named(server, prompt).row.arguments
        case {"type": "ref/resource", "uri": str(uri)} if uri in shelf.templates:
            declared = shelf.templates[uri].row.variables
        case {"type": "ref/resource", "uri": str(uri)} if served := shelf.folders.get(
            uris.document_of(uri)[0]
        ):
            async with metered(server, served, listing=True):
                return list(await Folder(server, served.row).documents())
        case _:
            raise RpcError(INVALID_PARAMS, "params.ref names no prompt or resource template of this server.")
    return next((each.get("suggestions", []) for each in declared if each["name"] == name), [])
