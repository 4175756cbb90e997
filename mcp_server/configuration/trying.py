"""Tools that try a Connection or a Definition, and send no message."""

from typing import Any

from integrations import editing
from integrations.access import agents
from integrations.access.callers import user_caller
from integrations.connection_check import check_address, check_connection
from integrations.connectors.failures import Failure
from integrations.models import Collector, Connection, Delivery
from integrations.pipeline.preparation import preview
from integrations.pipeline.refusals import Refused
from mcp_server.configuration import threads
from mcp_server.configuration.tool import APPLICATION, Fields, Session, not_found, text, tool

_ADDRESS_ONLY = (
    "No person has taken over this Connection yet, so only its address was tried: nothing was sent. "
    'A person runs the full test with "Test connection" in the admin.'
)


@tool(
    "Tests a stored Connection, and names the step that failed. One that a person set up or uses is reached "
    "and signed in to, changing nothing. For a draft of yours, the hub only sees whether its port opens.",
    {"application": APPLICATION, "connection": text("The Connection's code.", 64)},
    read_only=False,
    reaches_out=True,
)
async def test_connection(session: Session, application: str, connection: str) -> Fields:
    stored, is_draft = await threads.read(_connection, session, application, connection)
    check = await (check_address if is_draft else check_connection)(stored)
    await threads.write(check.audit, session.actor, stored)
    fields: Fields = {"ok": not check.failure if check.steps else None, "steps": check.steps}
    fields |= {"failure": check.failure} if check.failure else {}
    return fields | ({"note": _ADDRESS_ONLY} if is_draft else {})


def _connection(session: Session, application: str, code: str) -> tuple[Connection, bool]:
    rows = Connection.objects.select_related("application", "credential", "certificate")
    if not (stored := session.find(rows, application, code)):
        raise not_found(f"Connection {application}/{code}")
    editing.authorise(session.actor, editing.permission_for("change", stored), stored)
    if stored.application.offline:
        raise Refused("offline", f"An operator set {application} offline, so nothing is sent to it.")
    return stored, agents.is_own_draft(stored)


@tool(
    "Shows the request that a stored Delivery or Collector, active or not, would send for these arguments, "
    "after its contract, Business Error rules and Transformer. Nothing is sent or stored.",
    {"application": APPLICATION, "definition": text("The Delivery's or Collector's code.", 64)},
    {"arguments": {"type": "object", "description": "As a caller of that Definition would give them."}},
)
def preview_request(session: Session, application: str, definition: str, arguments: Any = None) -> Fields:
    found = (session.find(model.objects.all(), application, definition) for model in (Delivery, Collector))
    if not (stored := next(filter(None, found), None)):
        raise not_found(f"Definition {application}/{definition}")
    editing.authorise(session.actor, editing.permission_for("change", stored), stored)
    if stored.traits.fired_by_source:
        raise Refused("no_request", "Its source fires this Collector, so it sends no request.")
    try:
        return {"request": preview(stored, arguments or {}, user_caller(session.user))}
    except Failure as failure:
        raise Refused("unsendable", failure.detail) from None
