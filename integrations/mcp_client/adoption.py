"""Remote tools as Definitions. What the server says later changes nothing until a person accepts it."""

import re
from difflib import unified_diff
from hashlib import sha256
from typing import Any

from audit.log import Actor
from integrations import editing, exact_json
from integrations.contracts import IDEMPOTENCY_KEY
from integrations.models import Collector, Connection, Definition, Delivery, Interface
from integrations.models.exposure import DEFAULT_LIMIT_PER_MINUTE
from integrations.models.queueing import Mode

Tool = dict[str, Any]

_WATCHED = ("title", "description", "inputSchema", "outputSchema")


def version_of(tool: Tool) -> Tool:
    return {name: tool[name] for name in _WATCHED if tool.get(name)}


def digest_of(tool: Tool) -> str:
    """Travels with a form, so that a person accepts what they read and nothing newer."""
    return sha256(exact_json.encode([tool["name"], version_of(tool)])).hexdigest()


def difference(definition: Definition, tool: Tool) -> list[str]:
    """The lines of a diff from the accepted version to the server's. Empty if they are the same."""
    accepted, current = definition.operation.get("accepted") or {}, version_of(tool)
    if accepted == current:
        return []
    before, after = (exact_json.pretty(each).splitlines() for each in (accepted, current))
    return list(unified_diff(before, after, lineterm=""))[2:]


def adopt(actor: Actor, connection: Connection, interface: Interface, tool: Tool, reads: bool) -> Definition:
    """Nothing is exposed. Raises ValidationError or PermissionDenied."""
    definition = Collector(tool_return_content=True) if reads else Delivery(mode=Mode.SYNC)
    definition.interface, definition.connection = interface, connection
    definition.code = _free_code(connection, tool["name"])
    definition.operation = {"tool": tool["name"]}
    definition.tool_limit_per_minute = DEFAULT_LIMIT_PER_MINUTE
    accept(actor, definition, tool)
    return definition


def accept(actor: Actor, definition: Definition, tool: Tool) -> None:
    """Takes over each part that the server changed. A description that a person rewrote stays."""
    before, operation = definition.operation.get("accepted") or {}, dict(definition.operation)
    if definition.tool_description.split() in ([], str(before.get("description", "")).split()):
        definition.tool_description = tool.get("description") or definition.tool_description
    if tool["inputSchema"] != before.get("inputSchema"):
        definition.parameters, definition.input_schema = None, _contract_of(tool["inputSchema"])
    if (output := tool.get("outputSchema")) != before.get("outputSchema"):
        operation["output_schema"] = output if output and output.get("type") == "object" else None
    if tool.get("title") != before.get("title"):
        operation["title"] = (tool.get("title") or "")[:200]
    definition.operation = operation | {"accepted": version_of(tool)}
    editing.save(actor, definition)


def _contract_of(schema: dict[str, Any]) -> dict[str, Any]:
    """Another hub offers an idempotency key beside each contract, and so will this one."""
    properties = schema.get("properties") or {}
    if IDEMPOTENCY_KEY not in properties or IDEMPOTENCY_KEY in (schema.get("required") or []):
        return schema
    return schema | {
        "properties": {name: each for name, each in properties.items() if name != IDEMPOTENCY_KEY}
    }


def _free_code(connection: Connection, name: str) -> str:
    base = re.sub(r"[^A-Z0-9_-]+", "_", name.upper())[:58] or "TOOL"
    rivals = Definition.objects.filter(application=connection.application_id, code__startswith=base)
    taken = set(rivals.values_list("code", flat=True))
    candidates = (base if number == 1 else f"{base}_{number}" for number in range(1, len(taken) + 2))
    return next(code for code in candidates if code not in taken)
