"""The `resources/` methods."""

import asyncio
from base64 import b64decode
from typing import TYPE_CHECKING, Any

import msgspec

from integrations import exact_json
from integrations.connectors.script import compiled
from integrations.plain_data import as_text, to_plain
from mcp_server import uris
from mcp_server.offers.contents import contents_of
from mcp_server.offers.entries import listed
from mcp_server.offers.folders import Folder
from mcp_server.offers.metering import metered
from mcp_server.offers.shelf import Served
from mcp_server.protocol.envelope import RpcRequest
from mcp_server.protocol.errors import INVALID_PARAMS, RpcError
from mcp_server.protocol.server import Result

if TYPE_CHECKING:
    from mcp_server.integration.server import IntegrationServer


async def list_resources(server: "IntegrationServer", request: RpcRequest) -> Result:
    request.refuse_cursor()
    shelf, problems = server.shelf, dict[str, str]()

    async def documents_in(served: Served) -> list[Any]:
        """One system that is away must not hide what the others hold."""
        folder, code = Folder(server, served.row), served.row.code
        try:
            async with metered(server, served, listing=True):
                entries = await folder.entries()
        except RpcError as error:
            problems[code] = error.message
            return []
        if folder.left_out:
            problems[code] = (
                f"{folder.left_out:,} documents are past its limit of {served.row.max_entries:,}."
            )
        return entries

    entries: list[Any] = listed(shelf.resources.values(), server.catalogue.agent_scanner)
    for documents in await asyncio.gather(*map(documents_in, shelf.folders.values())):
        entries += documents
    notes = {"_meta": {"incomplete_folders": server.clean(problems)}} if problems else {}
    return {"resources": entries} | notes


async def list_templates(server: "IntegrationServer", request: RpcRequest) -> Result:
    request.refuse_cursor()
    families = [*server.shelf.templates.values(), *server.shelf.folders.values()]
    return {"resourceTemplates": listed(families, server.catalogue.agent_scanner)}


async def read(server: "IntegrationServer", request: RpcRequest) -> Result:
    if len(uri := request.text("uri")) > uris.MAX_LENGTH:
        raise RpcError(INVALID_PARAMS, f"A URI has at most {uris.MAX_LENGTH:,} characters.")
    shelf, arguments, document_id = server.shelf, dict[str, str](), None
    if uri.startswith(uris.FOLDER_SCHEME):
        code, document_id = uris.document_of(uri)
        served = shelf.folders.get(code)
    elif (served := shelf.resources.get(uri)) is None:
        served, arguments = shelf.template_for(uri) or (None, {})
    if served is None:
        raise request.no_such_resource(uri)
    async with metered(server, served):
        if document_id is None:
            contents = await _contents(server, served, uri, arguments)
        else:
            contents = await Folder(server, served.row).read(uri, document_id)
        if contents is None:
            raise request.no_such_resource(uri)
    return {"contents": contents}


async def _contents(
    server: "IntegrationServer", served: Served, uri: str, arguments: dict[str, str]
) -> msgspec.Raw | None:
    row, scanner = served.row, server.catalogue.agent_scanner
    if row.script:
        inputs = server.script_inputs(arguments) | {"uri": uri}
        content = await compiled(row.script).run(inputs, convert=_text_or_bytes)
        return None if content is None else await contents_of(uri, row.mime_type, content, scanner)
    if arguments:
        return await contents_of(uri, row.mime_type, await served.template.render(**arguments), scanner)
    if (known := served.memo.get("contents")) is None or known[0] is not scanner:
        contents = await contents_of(uri, row.mime_type, row.text or b64decode(row.base64), scanner)
        known = served.memo["contents"] = (scanner, contents)
    return known[1]


def _text_or_bytes(returned: Any) -> str | bytes | None:
    if isinstance(returned, bytes) and len(returned) > exact_json.MAX_BYTES:
        raise ValueError(f"the result is larger than {exact_json.MAX_BYTES >> 20} MiB")
    return returned if isinstance(returned, bytes | None) else as_text(to_plain(returned))
