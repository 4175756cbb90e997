"""Makes the row of a new message, in the state that it starts in. It stores nothing."""

import asyncio
from typing import Any

from integrations import bulky, expressions
from integrations.access.callers import Caller
from integrations.catalogue import Catalogue, Route
from integrations.connectors.failures import Failure, Unsendable
from integrations.contracts import FINISHED_BODY, InvalidArguments
from integrations.expressions import ExpressionError
from integrations.models.message import AWAITING_APPROVAL, seal
from integrations.pipeline import lines, states
from integrations.pipeline.preparation import judge, prepare_request
from integrations.pipeline.rows import Row, new_uid, seconds_of, stamp

MAX_FORWARDED = 100_000
ROWS_A_TURN = 100  # then the calls that wait on the event loop get theirs


def new_row(
    route: Route,
    content: Any,
    now: float,
    origin: str,
    caller: str,
    caller_name: str,
    tool: str = "",
    encrypted: bool = False,
) -> Row:
    encrypted = encrypted or route.definition.encrypt_content
    payload, created = seal(content, encrypted), stamp(now)
    return Row(
        new_uid(now),
        route.id,
        origin,
        caller,
        caller_name,
        tool,
        encrypted,
        payload,
        "queued",
        created,
        created,
    )


async def enqueue(catalogue: Catalogue, route: Route, row: Row, arguments: Any, now: float) -> None:
    """What is already known to be refused ends here, so that its caller hears of it at once."""
    definition, caller = route.definition, catalogue.caller_of(row.caller, row.caller_name)
    try:
        if definition.requires_approval:
            row.prepared = seal(await _for_approval(route, arguments, caller), row.encrypted)
        elif route.is_equipment_write:
            await prepare_request(route, arguments, caller)
        elif route.request_rules:
            judge(route.request_rules, input=arguments)
        join_line(route, row, arguments)
    except Failure as failure:
        refuse(catalogue, route, row, failure, now)
        return
    row.has_turn = row.line is None
    if definition.requires_approval:
        row.reason, row.expires_at = AWAITING_APPROVAL, stamp(now + definition.approval_timeout_seconds)
        return
    row.due_at = row.created_at
    set_expiry(route, row, now)
    if catalogue.is_down(route.link):
        row.status = states.offline_status(route)


def join_line(route: Route, row: Row, arguments: Any) -> None:
    try:
        row.line = lines.line_for(route.definition, arguments)
    except ExpressionError as error:
        raise Unsendable(f"The ordering key {error}") from None


def set_expiry(route: Route, row: Row, now: float) -> None:
    if route.expiry_seconds:
        began = seconds_of(row.chain_started_at) if row.chain_started_at else now
        row.expires_at = stamp(began + route.expiry_seconds)


def refuse(catalogue: Catalogue, route: Route, row: Row, failure: Failure, now: float) -> None:
    detail = catalogue.scanner.clean_text(failure.detail)
    states.fail(row, route, failure, states.storable(detail, row, failure), now)


async def forward(catalogue: Catalogue, route: Route, parent: Row, content: Any, now: float) -> list[Row]:
    """For each part, one queued message for each destination, whatever that Delivery's mode.

    Raises Unsendable if the content cannot be split.
    """
    children = []
    for part in await _parts(route, content):
        for destination in route.destinations:
            children.append(await _child(catalogue, route, destination, parent, part, now))
            if not len(children) % ROWS_A_TURN:
                await asyncio.sleep(0)
    return children


async def _parts(route: Route, content: Any) -> list[Any]:
    if route.traits.keeps_state and content == []:  # a poll that found nothing new
        return []
    if not (split := route.definition.split) or not route.destinations:
        return [content]
    try:
        parts = await expressions.evaluate_at_any_size(split, content=content)
    except ExpressionError as error:
        raise Unsendable(f"The split {error}") from None
    if not isinstance(parts, list):
        raise Unsendable(
            f"The split `{split}` gave {'nothing' if parts is None else 'one value'}, not a list."
        )
    if (count := len(parts) * len(route.destinations)) > MAX_FORWARDED:
        raise Unsendable(f"The split would make {count:,} messages; the limit is {MAX_FORWARDED:,}.")
    return parts


async def _child(
    catalogue: Catalogue, route: Route, destination: Route, parent: Row, content: Any, now: float
) -> Row:
    arguments, misfit = content, None
    try:
        arguments = await bulky.work_on(content, _fitted, destination, content)
    except InvalidArguments as error:
        misfit = Unsendable(f"What {route} collected does not fit the Input Payload: {error}")
    row = new_row(
        destination,
        arguments,
        now,
        "forward",
        parent.caller,
        parent.caller_name,
        parent.tool,
        parent.encrypted,
    )
    row.parent_uid, row.chain_started_at = parent.uid, parent.chain_started_at or parent.created_at
    if misfit:
        refuse(catalogue, destination, row, misfit, now)
    elif destination.link.connection.writes_frozen:
        states.finish(row, "cancelled", "writes_frozen")
    else:
        await enqueue(catalogue, destination, row, arguments, now)
    return row


def _fitted(destination: Route, content: Any) -> Any:
    if not destination.contract.body_type:
        return destination.contract.check(content)
    # With no contract, text is the finished body, and data is written as the Delivery's Content-Type.
    return destination.contract.check({FINISHED_BODY: content}) if isinstance(content, str) else content


async def _for_approval(route: Route, arguments: Any, caller: Caller) -> dict[str, Any]:
    """What the approver sees and what is then sent, with where it goes."""
    connection = route.link.connection
    place = {"connection": connection.pk, "url": connection.url, "settings": connection.settings}
    return {"request": await prepare_request(route, arguments, caller), "place": place}
