"""What `tools/list` says of a Definition."""

import asyncio
from typing import Any

import msgspec

from integrations import exact_json
from integrations.access.callers import Caller
from integrations.catalogue import Catalogue, Route
from integrations.contracts import IDEMPOTENCY_KEY
from integrations.models import Definition
from mcp_server.integration import own_content, status_tool

_KEY_PROPERTY = {
    "type": "string",
    "description": "Optional, unique text. A repeat with it returns the first result and sends nothing.",
}


def tool_entry(definition: Definition) -> dict[str, Any]:
    traits, forwards = definition.traits, bool(definition.forward_to)
    read_only = not (definition.writes_to_connection or forwards or traits.keeps_state)
    schema = definition.contract.published
    if not read_only:
        schema = schema | {"properties": schema["properties"] | {IDEMPOTENCY_KEY: _KEY_PROPERTY}}
    return {
        "name": definition.tool_name,
        "description": definition.tool_description,
        "inputSchema": schema,
        **own_content.listed_fields(definition),
        "annotations": {
            "readOnlyHint": read_only,
            "destructiveHint": not read_only,
            "idempotentHint": definition.is_idempotent and not forwards,
            "openWorldHint": True,
        },
    }


def usable_tools(catalogue: Catalogue, application_id: int, caller: Caller) -> list[Route]:
    tools = catalogue.tools[application_id]
    return [tools[name] for name in sorted(tools) if tools[name].is_listed and caller.may_use(tools[name])]


async def tool_list(catalogue: Catalogue, application_id: int, caller: Caller) -> list[msgspec.Raw]:
    """Each entry is serialised once, and each list put together once for all callers of one reach."""
    key = ("tools", application_id, caller.interfaces, caller.access)
    if (entries := catalogue.memo.get(key)) is None:
        entries = catalogue.memo[key] = await asyncio.to_thread(_compile, catalogue, application_id, caller)
    return entries


def _compile(catalogue: Catalogue, application_id: int, caller: Caller) -> list[msgspec.Raw]:
    routes = usable_tools(catalogue, application_id, caller)
    for route in routes:
        if route.memo.get("scanned by") is not catalogue.scanner:  # someone may have typed a secret into it
            entry = catalogue.scanner.clean(tool_entry(route.definition))
            route.memo |= {"entry": msgspec.Raw(exact_json.encode(entry)), "scanned by": catalogue.scanner}
    return [*(route.memo["entry"] for route in routes), msgspec.Raw(exact_json.encode(status_tool.ENTRY))]
