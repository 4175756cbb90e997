"""cms_message_status: how an agent follows the messages that it sent."""

from typing import Any

from integrations.access import limits
from integrations.access.callers import Caller
from integrations.catalogue import Catalogue
from integrations.contracts import Contract, InvalidArguments
from integrations.models import Message
from integrations.models.exposure import STATUS_TOOL
from integrations.pipeline import guards, receipts
from integrations.pipeline.hub import Hub
from integrations.pipeline.refusals import Refused

LATEST = 20
PER_MINUTE = 6000
_SEARCHED = 2000  # of the caller's newest messages, so that the cost does not grow with their number

_CONTRACT = Contract.from_parameters(
    [{"alias": "message_id", "description": f"The id that a tool returned. Without it: the latest {LATEST}."}]
)
ENTRY = {
    "name": STATUS_TOOL,
    "description": "Returns the status, attempts and dates of messages that you sent with these tools. "
    "Use it to follow a call that was queued or still processing, instead of making the call again.",
    "inputSchema": _CONTRACT.published,
    "annotations": {
        "readOnlyHint": True,
        "destructiveHint": False,
        "idempotentHint": True,
        "openWorldHint": False,
    },
}


async def call(
    hub: Hub, catalogue: Catalogue, application_id: int, caller: Caller, origin: str, arguments: Any
) -> dict[str, Any]:
    if seconds := await limits.seconds_to_wait(STATUS_TOOL, caller.id, PER_MINUTE):
        raise guards.over_limit(STATUS_TOOL, PER_MINUTE, seconds)
    try:
        uid = _CONTRACT.check(arguments).get("message_id", "").strip()
    except InvalidArguments as error:
        raise Refused("invalid_arguments", str(error)) from None
    own = Message.objects.filter(caller=caller.id).order_by("-pk")
    chosen = own.filter(uid=uid.replace("\0", " ")).order_by() if uid else own[:_SEARCHED]

    def look() -> list[receipts.Receipt]:
        wanted = [
            pk
            for pk, its_origin, definition_id in chosen.values_list("pk", "origin", "definition")
            if its_origin == origin
            and (route := catalogue.routes.get(definition_id))
            and route.definition.application_id == application_id
            and caller.may_use(route)
        ]
        return receipts.read(
            catalogue, Message.objects.filter(pk__in=wanted[:LATEST]).order_by("-pk"), bool(uid)
        )

    found = await hub.database(look)
    if uid and not found:
        raise Refused("not_found", "You sent no message with this id through this server.")
    return {"messages": [{"tool": each.row.tool, **each.fields_with_history()} for each in found]}
