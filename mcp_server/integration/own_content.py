"""Tools whose reply already is MCP content. It goes out as it is, with the hub's fields in `_meta`."""

from base64 import b64decode
from typing import Any

from integrations import exact_json
from integrations.connectors.mcp_content import ToolOptions, data_of, text_block
from integrations.models import Definition
from integrations.pipeline.receipts import Receipt
from integrations.secrecy.scan import Scanner
from mcp_server.protocol.content import Block, for_revision
from mcp_server.results import MAX_RESULT_BYTES, tool_result

_WITHHELD = text_block("[Binary content was left out, because it holds what looks like a secret.]")


def listed_fields(definition: Definition) -> dict[str, Any]:
    """What its operation adds to the tool's entry in `tools/list`."""
    if not isinstance(operation := definition.parsed_operation(), ToolOptions):
        return {}
    fields = {"title": operation.title, "_meta": operation.meta, "outputSchema": output_schema(definition)}
    return {name: value for name, value in fields.items() if value}


def output_schema(definition: Definition) -> dict[str, Any] | None:
    """Promised only where the call itself answers with the content."""
    is_sync_delivery = definition.is_delivery and not (definition.is_queued or definition.encrypt_content)
    return (
        definition.operation.get("output_schema") if is_sync_delivery or definition.returns_content else None
    )


def result(receipt: Receipt, scanner: Scanner, version: str, is_error: bool) -> dict[str, Any]:
    fields, row = receipt.fields(), receipt.row
    fields = {name: value for name, value in fields.items() if name not in ("response", "content")}
    own = receipt.reply["body"] if receipt.reply and row.reveals_reply and not row.encrypted else None
    if not own or not (row.status == "done" or own.get("isError")):
        plain = tool_result(fields, scanner, is_error) | {"_meta": scanner.clean(fields)}
        return within_schema(plain, receipt.route.definition)
    if _is_too_long(own):
        return _shortened(own, fields, scanner, version, receipt.route.definition)
    rest = {"structuredContent": own["structuredContent"]} if "structuredContent" in own else {}
    return {
        "content": [for_revision(clean_block(block, scanner), version) for block in own["content"]],
        **scanner.clean(rest | {"_meta": own.get("_meta", {}) | fields}),
        "isError": bool(own.get("isError")),
    }


def _is_too_long(own: dict[str, Any]) -> bool:
    """Pictures, sounds and files do not count: a client does not show them to a model as text."""
    parts = (
        [each for each in own["content"] if not _is_binary(each)],
        own.get("structuredContent"),
        own.get("_meta"),
    )
    return any(len(exact_json.encode(part)) > MAX_RESULT_BYTES for part in parts)


def _is_binary(block: Block) -> bool:
    return "data" in block or "blob" in block.get("resource", ())


def _shortened(
    own: dict[str, Any], fields: dict[str, Any], scanner: Scanner, version: str, definition: Definition
) -> dict[str, Any]:
    """The hub's own object, as other tools answer, with the start of the content in it."""
    fields = fields | {"truncated": True}
    readable = own | {"content": [block for block in own["content"] if not _is_binary(block)]}
    plain = tool_result(fields | {"content": data_of(readable)}, scanner, bool(own.get("isError")))
    plain["content"] += [
        for_revision(clean_block(block, scanner), version) for block in own["content"] if _is_binary(block)
    ]
    return within_schema(plain | {"_meta": scanner.clean(fields)}, definition)


def within_schema(hubs_own: dict[str, Any], definition: Definition) -> dict[str, Any]:
    """The hub's own object does not fit a tool's output schema, and only an error may come without one."""
    if not output_schema(definition):
        return hubs_own
    return {name: value for name, value in hubs_own.items() if name != "structuredContent"} | {
        "isError": True
    }


def clean_block(block: Block, scanner: Scanner) -> Block:
    """Binary data is scanned decoded: a megabyte of base64 often holds the shape of a token by chance."""
    if block["type"] == "resource":
        inner = _clean_around("blob", block["resource"], scanner)
        return (
            _WITHHELD
            if inner is _WITHHELD
            else scanner.clean(block | {"resource": None}) | {"resource": inner}
        )
    return _clean_around("data", block, scanner)


def _clean_around(binary: str, holder: Block, scanner: Scanner) -> Block:
    if binary not in holder:
        return scanner.clean(holder)
    try:
        if scanner.finds(b64decode(holder[binary], validate=True)):
            return _WITHHELD
    except ValueError:  # one of the hub's own secrets has already been cut out of it
        return _WITHHELD
    return scanner.clean(holder | {binary: None}) | {binary: holder[binary]}
