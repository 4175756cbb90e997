"""One try at a claimed message, from its request to its committed outcome. Every send goes through here."""

import asyncio
import logging
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import msgspec

from integrations import bulky
from integrations.catalogue import Catalogue, Link, Route
from integrations.connectors import mcp_content
from integrations.connectors.base import Connector, Request
from integrations.connectors.failures import (
    Business,
    Failure,
    Offline,
    Permanent,
    Reply,
    Temporary,
    Unknown,
    Unsendable,
)
from integrations.database import Unavailable
from integrations.models import Message
from integrations.models.message import seal, unseal
from integrations.pipeline import admission, collector_state, outages, states
from integrations.pipeline.changes import Change, ClaimLost
from integrations.pipeline.collector_state import Remembered, Superseded
from integrations.pipeline.preparation import RuleFailed, judge, prepare_request
from integrations.pipeline.receipts import Receipt
from integrations.pipeline.rows import AttemptRow, Row, stamp
from integrations.pipeline.withdrawal import why_withdrawn

if TYPE_CHECKING:
    from integrations.pipeline.hub import Hub

log = logging.getLogger("cms.pipeline")


@dataclass(slots=True)
class Sending:
    hub: "Hub"
    catalogue: Catalogue
    route: Route
    row: Row
    arguments: Any
    on_sent: Callable[[], None] | None = None  # called just before the outcome goes to the journal
    request: Request | None = None
    reply: Reply | None = None
    new_state: Remembered | None = None

    async def run(self) -> Receipt:
        row = self.row
        self.hub.in_flight[row.uid] = row
        try:
            prepared = unseal(row.prepared, row.encrypted) or {}
            link = self._link_for(prepared)
            reason = why_withdrawn(self.catalogue, self.route, link, row) if link else "connection_changed"
            if reason or not link:
                return await self._withdraw(reason or "")
            if self.route.traits.keeps_state:
                return await self._run_from_state(link, prepared)
            return await self.settle(await self._try(link, prepared), link)
        finally:
            self.hub.in_flight.pop(row.uid, None)

    async def _run_from_state(self, link: Link, prepared: dict[str, Any]) -> Receipt:
        """Of two runs that overlap, the second to commit stores nothing and reads again."""
        claimed = msgspec.structs.asdict(self.row)
        while True:
            try:
                return await self.settle(await self._try(link, prepared), link)
            except Superseded:
                self.reply = self.new_state = None
                for name in claimed.keys() - {"deadline"}:  # which is renewed meanwhile
                    setattr(self.row, name, claimed[name])

    def _link_for(self, prepared: dict[str, Any]) -> Link | None:
        """An approved request goes where it was approved to go, or nowhere."""
        if not (place := prepared.get("place")):
            return self.route.link
        link = self.catalogue.links.get(place["connection"])
        same = link and (link.connection.url, link.connection.settings) == (place["url"], place["settings"])
        return link if same else None

    async def _try(self, link: Link, prepared: dict[str, Any]) -> Failure | None:
        sent = False
        try:
            if self.row.encrypted and self.route.traits.stores_input:
                raise Unsendable("Encrypted content cannot go where it would be stored readable.")
            caller = self.catalogue.caller_of(self.row.caller, self.row.caller_name)
            self.request = prepared.get("request") or await prepare_request(
                self.route, self.arguments, caller
            )
            if stamp(time.time()) >= (self.row.deadline or ""):
                raise Offline("The hub stalled past this attempt's deadline, so it sent nothing.")
            with link as connector:
                sent = True
                if self.route.traits.keeps_state:
                    self.reply = await self._send_with_state(connector, self.request)
                else:
                    self.reply = await connector.send(self.request, self.row.uid)
        except Failure as failure:
            self.reply = failure.reply
            return failure
        except Exception as error:
            trace = link.scanner(self.catalogue.scanner).clean_text(traceback.format_exc())
            log.error(
                "message=%s failed inside the hub\n%s", self.row.uid, "" if self.row.encrypted else trace
            )
            return (Unknown if sent else Unsendable)(
                f"The hub met an error of its own: {type(error).__name__}."
            )
        return None

    async def _send_with_state(self, connector: Connector, request: Request) -> Reply:
        try:
            before = await self.hub.database(collector_state.read, self.route.id)
        except Unavailable as error:
            raise Temporary(str(error)) from None
        reply, state = await connector.send_with_state(request, self.row.uid, before.value)
        self.new_state = before.followed_by(state)
        return reply

    async def settle(self, failure: Failure | None, link: Link) -> Receipt:
        row, route = self.row, self.route
        scanner = link.scanner(self.catalogue.scanner)
        reply = (
            await bulky.work_on(self.reply.body, scanner.clean, self.reply.as_dict()) if self.reply else None
        )
        if reply and route.reply_rules:
            failure = self._judged(failure, reply)
        now, line, started_at, number = time.time(), row.line, row.updated_at, row.attempts
        row.updated_at = stamp(now)
        change, kept = Change(settled=row), reply
        nothing_new = self.new_state and reply and reply["body"] == []
        if failure is None and route.destinations and reply and not nothing_new:
            try:
                content = mcp_content.data_of(reply["body"]) if route.traits.mcp_content else reply["body"]
                change.new = await admission.forward(self.catalogue, route, row, content, now)
            except Unsendable as error:
                failure = error
        if failure is None:
            states.finish(row, "done")
            change.guard = self.new_state.store if self.new_state else None
        else:
            cause = scanner.clean_text(failure.detail)
            kept = {**(reply or {}), "detail": cause} if row.encrypted else reply
            await self._fail(failure, link, cause, now)
        if row.attempts == number:  # a wait for an offline system is no attempt
            change.attempt = AttemptRow(
                *(row.uid, number, started_at, row.updated_at, states.outcome_of(failure), row.detail),
                seal(self.request, row.encrypted) if self.request else "",
                seal(kept, row.encrypted) if kept else "",
            )
        return await self._commit(change, line, reply)

    def _judged(self, failure: Failure | None, reply: dict[str, Any]) -> Failure | None:
        """A rule never turns a doubt, or a reason to try again, into a refusal."""
        if failure is not None and not isinstance(failure, Permanent):
            return failure
        try:
            judge(self.route.reply_rules, input=self.arguments, response=reply)
        except Business as refusal:
            return refusal
        except RuleFailed as error:
            return failure or RuleFailed(f"It was sent and answered. {error.detail}")
        return failure

    async def _fail(self, failure: Failure, link: Link, cause: str, now: float) -> None:
        row = self.row
        states.fail(row, self.route, failure, states.storable(cause, row, failure), now)
        if failure.remaining is not None:
            prepared = unseal(row.prepared, row.encrypted) or {}
            row.prepared = seal(prepared | {"request": failure.remaining}, row.encrypted)
        if isinstance(failure, Offline):
            await outages.note(self.hub, link, row.detail)
        log.info(
            "message=%s definition=%s status=%s reason=%s", row.uid, self.route, row.status, row.reason or "-"
        )

    async def _withdraw(self, reason: str) -> Receipt:
        line = self.row.line
        self.row.attempts -= 1
        states.finish(self.row, "cancelled", reason)
        return await self._commit(Change(settled=self.row), line, None)

    async def _commit(self, change: Change, line: str | None, reply: dict[str, Any] | None) -> Receipt:
        """An outcome is known only here, so it waits for as long as the database is away."""
        hub, row = self.hub, self.row
        change.left_line = None if row.line else line
        if self.on_sent:
            self.on_sent()
        while True:
            committed = hub.journal.write(change)
            if line or row.due_at or change.new:
                hub.queue.expect(self.catalogue, [row, *change.new])
            try:
                await committed
                return Receipt(row, self.route, reply, change.new)
            except Unavailable:
                await asyncio.sleep(0.5)
            except ClaimLost:
                log.warning("message=%s ended as %s after its claim had lapsed", row.uid, row.status)
                return Receipt(
                    (await hub.database(Row.read, Message.objects.filter(uid=row.uid)))[0], self.route
                )
