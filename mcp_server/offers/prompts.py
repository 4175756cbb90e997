"""The `prompts/` methods."""

from typing import TYPE_CHECKING, Any

from integrations.connectors.mcp_content import text_block
from integrations.connectors.script import compiled
from integrations.plain_data import as_text
from integrations.sandbox.content import blocks_of
from mcp_server.integration.own_content import clean_block
from mcp_server.offers.entries import listed, without_blanks
from mcp_server.offers.metering import metered
from mcp_server.offers.shelf import Served
from mcp_server.protocol.content import Block, for_revision
from mcp_server.protocol.envelope import RpcRequest
from mcp_server.protocol.errors import INVALID_PARAMS, RpcError
from mcp_server.protocol.server import Result

if TYPE_CHECKING:
    from mcp_server.integration.server import IntegrationServer

ROLES = ("user", "assistant")


async def list_prompts(server: "IntegrationServer", request: RpcRequest) -> Result:
    request.refuse_cursor()
    return {"prompts": listed(server.shelf.prompts.values(), server.catalogue.agent_scanner)}


def named(server: "IntegrationServer", name: str) -> Served:
    if served := server.shelf.prompts.get(name):
        return served
    raise RpcError(INVALID_PARAMS, f"Unknown prompt: {name if len(name) <= 64 else 'too long a name'}.")


async def get(server: "IntegrationServer", request: RpcRequest) -> Result:
    served = named(server, request.text("name"))
    row, scanner = served.row, server.catalogue.agent_scanner
    async with metered(server, served):
        arguments = _checked(row.arguments, request.object("arguments"))
        if row.script:
            said = await compiled(row.script).run(server.script_inputs(arguments), convert=_messages)
        else:
            blanks = {each["name"]: "" for each in row.arguments}
            said = [("user", text_block(await served.template.render(**blanks | arguments)))]
    messages = [
        {"role": role, "content": for_revision(clean_block(block, scanner), request.version)}
        for role, block in said
    ]
    return without_blanks({"description": scanner.clean(row.description)}) | {"messages": messages}


def _checked(declared: list[dict[str, Any]], given: dict[str, Any]) -> dict[str, str]:
    """A client sends a field that was left blank as null or as empty text."""
    arguments = {name: as_text(value) for name, value in given.items() if value not in (None, "")}
    names = [each["name"] for each in declared]
    if unknown := next((name for name in arguments if name not in names), None):
        known = f"The arguments are: {', '.join(names)}." if names else "It takes none."
        raise RpcError(INVALID_PARAMS, f"The prompt has no argument {unknown[:64]}. {known}")
    if missing := [
        each["name"] for each in declared if each.get("required") and each["name"] not in arguments
    ]:
        raise RpcError(INVALID_PARAMS, f"The prompt needs a value for {', '.join(missing)}.")
    return arguments


def _messages(returned: Any) -> list[tuple[str, Block]]:
    """Each item is a message's content, said by the user, or {"role": ..., "content": ...}."""
    items = returned if isinstance(returned, list | tuple) else [returned]
    messages = [
        item if isinstance(item, dict) and "role" in item else {"role": "user", "content": item}
        for item in items
    ]
    if any(each["role"] not in ROLES or each.get("content") is None for each in messages):
        raise ValueError('each message needs content, and the role "user" or "assistant"')
    blocks = blocks_of([each["content"] for each in messages])
    return [(each["role"], block) for each, block in zip(messages, blocks, strict=True)]
