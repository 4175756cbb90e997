"""The only way in: scope, limit, check the arguments, commit the message, and then send it."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import msgspec
from django.conf import settings
from django.db import IntegrityError

from integrations import bulky
from integrations.access import limits
from integrations.access.callers import Caller
from integrations.catalogue import Catalogue, Route
from integrations.connectors.failures import Unsendable
from integrations.contracts import IDEMPOTENCY_KEY, InvalidArguments
from integrations.database import Unavailable
from integrations.models import Message, Origin
from integrations.models.message import FAILED
from integrations.pipeline import admission, guards, receipts, states
from integrations.pipeline.changes import Change
from integrations.pipeline.receipts import Receipt
from integrations.pipeline.refusals import Refused
from integrations.pipeline.rows import Row, stamp
from integrations.pipeline.sending import Sending
from integrations.pipeline.usage import Use
from integrations.transformers import for_producer

if TYPE_CHECKING:
    from integrations.pipeline.hub import Hub

MAX_KEY_LENGTH = 200
LINE_WAIT_SECONDS = 5
_POLL_SECONDS = 0.05
_SYNC_WAIT_SECONDS: float = settings.CMS_SYNC_WAIT_SECONDS


@dataclass(slots=True)
class Call:
    catalogue: Catalogue
    route: Route
    caller: Caller
    origin: str
    arguments: Any
    tool: str = ""  # set for a tool call, which is limited and counted, and may get a Collector's content
    idempotency_key: Any = None
    resends: Row | None = None
    guard: Callable[[], None] | None = None  # see Change.guard


async def submit(hub: "Hub", call: Call) -> Receipt:
    """Returns once the message is committed and, unless it is queued, tried. Raises Refused."""
    route = call.route
    if not route.takes_calls_from(call.caller):
        raise Refused("not_found", f"There is no {route.definition.code} that this caller can use.")
    try:
        return await _submit(hub, call)
    except Unavailable as error:
        raise Refused("unavailable", str(error), 5) from None
    except Refused:
        await _count(hub, call, failed=True)
        raise


async def _submit(hub: "Hub", call: Call) -> Receipt:
    route = call.route
    if call.origin in (Origin.REST, Origin.SOAP) and (transformer := route.producer_transformer(call.caller)):
        try:
            call.arguments = await for_producer(transformer, call.arguments, route.contract)
        except InvalidArguments as error:
            raise Refused("invalid_arguments", f"Nothing was stored or sent. {error}") from None
    try:
        if call.tool:
            per_minute = route.definition.tool_limit_per_minute or 1
            if seconds := await limits.seconds_to_wait(f"tool {route.id}", call.caller.id, per_minute):
                raise guards.over_limit(call.tool, per_minute, seconds)
        arguments = await bulky.work_on(call.arguments, _checked, call)
        if route.link.connection.writes_frozen and route.writes_to_connection:
            raise Refused("writes_frozen", "Nothing was sent: an operator has frozen writes to this system.")
        return await _store(hub, call, arguments)
    except (Refused, IntegrityError) as error:
        # A repeat gets its first result, whatever would stop a new message now.
        if _is_valid_key(call.idempotency_key) and (first := await _first_result(hub, call)):
            await _count(hub, call, failed=False)
            return first
        if isinstance(error, Refused):
            raise
        raise Unavailable("The hub could not confirm that it stored the message.") from error


def _is_valid_key(key: Any) -> bool:
    return isinstance(key, str) and 0 < len(key) <= MAX_KEY_LENGTH and key.isprintable()


def _checked(call: Call) -> Any:
    problems = []
    if call.idempotency_key is not None and not _is_valid_key(call.idempotency_key):
        problems.append(f"{IDEMPOTENCY_KEY} must be one line of text, of 1 to {MAX_KEY_LENGTH} characters.")
    try:
        arguments = call.route.contract.check(call.arguments)
    except InvalidArguments as error:
        problems += error.problems
    if problems:
        raise Refused("invalid_arguments", f"Nothing was stored or sent. {' '.join(problems)}")
    return arguments


async def _store(hub: "Hub", call: Call, arguments: Any) -> Receipt:
    route, caller, now = call.route, call.caller, time.time()
    encrypted = bool(call.resends and call.resends.encrypted)
    row = admission.new_row(route, arguments, now, call.origin, caller.id, caller.name, call.tool, encrypted)
    row.idempotency_key = call.idempotency_key
    if call.resends:
        row.parent_uid = call.resends.uid
    if route.is_queued:
        await admission.enqueue(call.catalogue, route, row, arguments, now)
        committed = hub.journal.write(_insertion(call, row))
        hub.queue.expect(call.catalogue, [row])
        await committed
        return Receipt(row, route)

    row.tried_once = route.is_delivery
    row.reveals_reply = route.is_delivery or (bool(call.tool) and route.definition.returns_content)
    states.start(row, hub.worker, now)
    admission.set_expiry(route, row, now)
    if route.definition.ordering_group:
        try:
            admission.join_line(route, row, arguments)
        except Unsendable as error:
            raise Refused("invalid_arguments", f"Nothing was stored or sent. {error.detail}") from None
    answer: asyncio.Future[Receipt] = hub.loop.create_future()
    hub.spawn(_send_now(hub, call, row, arguments, answer))  # a caller that hangs up does not stop it
    return await answer


async def _send_now(
    hub: "Hub", call: Call, row: Row, arguments: Any, answer: "asyncio.Future[Receipt]"
) -> None:
    timer = None
    try:
        await (_insert_in_line(hub, call, row) if row.line else hub.journal.write(_insertion(call, row)))
        unfinished = Receipt(msgspec.structs.replace(row), call.route)
        timer = hub.loop.call_later(_SYNC_WAIT_SECONDS, _answer, answer, unfinished)
        _answer(answer, await Sending(hub, call.catalogue, call.route, row, arguments).run())
    except Exception as error:
        if not answer.done():
            answer.set_exception(error)
    finally:
        if timer:
            timer.cancel()


def _answer(answer: "asyncio.Future[Receipt]", receipt: Receipt) -> None:
    if not answer.done():
        answer.set_result(receipt)


async def _insert_in_line(hub: "Hub", call: Call, row: Row) -> None:
    give_up_at = time.monotonic() + LINE_WAIT_SECONDS
    while True:
        try:
            return await hub.journal.write(_insertion(call, row))
        except Refused as refusal:
            if refusal.code != guards.LINE_BUSY or time.monotonic() > give_up_at:
                raise
            await asyncio.sleep(_POLL_SECONDS)


def _insertion(call: Call, row: Row) -> Change:
    checks: list[Callable[[], None]] = [call.guard] if call.guard else []
    if call.tool and call.route.is_equipment_write:
        checks.append(
            partial(guards.within_last_minute, row, call.route.definition.tool_limit_per_minute or 1)
        )
    if row.line and not call.route.is_queued:
        checks.append(partial(guards.line_is_free, row))
    if call.resends and call.resends.line and row.status not in FAILED:
        checks.append(partial(guards.take_over_turn, row, call.resends))
    return Change(new=(row,), guard=partial(_run_all, checks) if checks else None)


def _run_all(checks: list[Callable[[], None]]) -> None:
    for check in checks:
        check()


async def _first_result(hub: "Hub", call: Call) -> Receipt | None:
    stored = Message.objects.filter(
        idempotency_key=call.idempotency_key, caller=call.caller.id, definition=call.route.id
    )
    give_up_at = time.monotonic() + _SYNC_WAIT_SECONDS
    while found := await hub.database(receipts.read, call.catalogue, stored, True):
        first = found[0]
        if first.row.input != await bulky.work_on(call.arguments, _checked, call):
            raise Refused(
                "idempotency_conflict",
                f"Nothing was stored or sent: this {IDEMPOTENCY_KEY} was used with other arguments, "
                f"for message {first.row.uid}. Use a new key for a new call.",
            )
        if call.route.is_queued or first.row.status != "processing" or time.monotonic() > give_up_at:
            if not (call.tool or call.route.is_delivery):
                first.reply = None  # a Collector's content is for tool calls alone
            return first
        await asyncio.sleep(_POLL_SECONDS)
    return None


async def _count(hub: "Hub", call: Call, failed: bool) -> None:
    if call.tool:
        use = Use(call.route.id, call.caller.id, call.caller.name, stamp(time.time()), failed, 1, +failed)
        with suppress(Unavailable, IntegrityError):  # the answer matters more than its count
            await hub.journal.write(Change(use=use))
