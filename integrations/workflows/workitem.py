"""What a workflow tool accepts."""

from typing import Any

from integrations.connectors.failures import Unsendable
from integrations.workflows.graph import Items

# The $ keys are not declared, because MCP clients reject such names.
SCHEMA = {
    "type": "object",
    "properties": {
        "id": {
            "type": "string",
            "description": "The id of the instance to move on. Leave it out to start a new one.",
        },
        "workitem": {
            "type": "object",
            "description": "Values to store in the instance, under free keys such as invoice.number.",
            "additionalProperties": True,
        },
    },
}


def take_apart(arguments: dict[str, Any], expected: dict[str, Any]) -> tuple[str | None, Items]:
    """The instance's id and the items to store. `expected` holds what each $ key must be, if given."""
    workitem = arguments.get("workitem", {})
    if arguments.keys() - {"id", "workitem"} or not isinstance(workitem, dict):
        raise Unsendable("The input must hold only id and workitem, which is an object.")
    items = {name.strip().lower(): value for name, value in workitem.items()}
    if len(items) < len(workitem) or "" in items:
        raise Unsendable("Item names ignore case, so each must differ by more than that, and none be empty.")
    reserved = {name: _single(items.pop(name)) for name in list(items) if name.startswith("$")}
    ids = [each for each in (arguments.get("id"), reserved.pop("$uniqueid", None)) if each not in (None, "")]
    if not all(isinstance(each, str) and each.isprintable() for each in ids):
        raise Unsendable("An instance's id is the text that an earlier call returned.")
    if len(set(ids)) > 1:
        raise Unsendable("id and $uniqueid name different instances.")
    for name, value in reserved.items():
        if name not in expected:
            raise Unsendable(
                f"Of the $ keys, only {', '.join(expected)} and $uniqueid are taken, not {name}."
            )
        if str(value) != str(expected[name]):
            raise Unsendable(f"{name} is {value}, but this tool is for {expected[name]}.")
    return (ids[0] if ids else None), items


def _single(value: Any) -> Any:
    """Imixs writes every value as a list."""
    return value[0] if isinstance(value, list) and len(value) == 1 else value
