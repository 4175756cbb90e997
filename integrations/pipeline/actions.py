"""What a person does to a message. Each is authorised and audited.

Each raises PermissionDenied, or ValidationError if the message is not in a state for it.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from audit.log import Actor, record
from integrations.access.callers import TERMINAL_CALLER, credential_caller_id, user_caller
from integrations.editing import authorise
from integrations.expressions import ExpressionError
from integrations.models import Credential, Message
from integrations.models.message import AWAITING_APPROVAL, FAILED, OUTCOME_UNKNOWN, WAITING
from integrations.pipeline import lines, runtime
from integrations.pipeline.bulk import Database
from integrations.pipeline.hub import Hub
from integrations.pipeline.receipts import Receipt
from integrations.pipeline.refusals import Refused
from integrations.pipeline.rows import Row
from integrations.pipeline.submit import Call, submit
from integrations.pipeline.withdrawal import release

OPERATE, APPROVE = "integrations.operate_message", "integrations.approve_message"
OVERTAKEN = "overtaken"  # the code of the warning that `confirmed=True` answers
_COMPARED = 200  # newer messages whose keys are looked at; past that, assume the worst
_HELD = Q(status__in=FAILED, line__isnull=False)


def retry(actor: Actor, message: Message, *, confirmed: bool = False) -> None:
    """The same message again, under the same id. One that is waiting to be retried is tried now."""
    definition, now = message.definition, timezone.now()
    line = message.line or _line_of(message)
    with _acting(actor, OPERATE, message, "message_retried", line) as this:
        if this.filter(status="retrying").update(due_at=now):
            return
        if definition.requires_approval:
            raise ValidationError(_("This Delivery needs approval: resend the message instead."))
        if definition.connection.writes_frozen and definition.writes_to_connection:
            raise ValidationError(_("Writes to this Connection are frozen."))
        if definition.traits.fired_by_source or not this.filter(status__in=(*FAILED, "cancelled")).exists():
            raise ValidationError(_("Only a failed or cancelled message that the hub can send is retried."))
        if message.reason == "unsendable" and message.origin == "forward" and not message.attempts:
            raise ValidationError(_("Its content was refused as it came in: correct and resend it instead."))
        _warn_if_overtaken(message, confirmed)
        seconds = definition.expiry_seconds
        this.update(
            status="queued",
            reason="",
            detail="",
            updated_at=now,
            due_at=now,
            attempts_forgiven=F("attempts"),
            expires_at=now + timedelta(seconds=seconds) if seconds else None,
            line=line,
            has_turn=F("has_turn") if line else True,
        )
        lines.promote(Database(), [line] if line else [])


def resend(
    actor: Actor, message: Message, arguments: Any = None, *, confirmed: bool = False, key: str | None = None
) -> Receipt:
    """A new message from this person, with the same or corrected input. The original stays.

    Call it outside a transaction. It takes the place of an original that holds its line.
    `key` is an idempotency key.
    """
    authorise(actor, OPERATE, message)
    (original,) = Row.read(Message.objects.filter(pk=message.pk))
    if original.status not in (*FAILED, "cancelled", "done"):
        raise ValidationError(_("It is still on its way. Cancel it first."))
    _warn_if_overtaken(message, confirmed)
    caller = user_caller(actor.user, OPERATE) if actor.user else TERMINAL_CALLER
    content = original.input if arguments is None else arguments

    async def send(hub: Hub) -> Receipt:
        catalogue = await hub.catalogue.fresh()
        route = catalogue.routes[original.definition_id]
        return await submit(
            hub, Call(catalogue, route, caller, actor.via, content, "", key, resends=original)
        )

    try:
        receipt = runtime.call(send)
    except Refused as refusal:
        raise ValidationError(refusal.message) from None
    record(actor, "message_resent", message, receipt.row.uid)
    return receipt


def cancel(actor: Actor, message: Message) -> None:
    """A waiting message; or a failed one that holds its line, which then moves on."""
    with _acting(actor, OPERATE, message, "message_cancelled", message.line) as this:
        if not release(this.filter(Q(status__in=WAITING) | _HELD), "cancelled", "by_person"):
            raise ValidationError(
                _("Only a message that is waiting, or that holds others, can be cancelled.")
            )


def mark_done(actor: Actor, message: Message) -> None:
    """For an unknown outcome that a person has checked, or a held failure that they settled by hand."""
    with _acting(actor, OPERATE, message, "message_marked_done", message.line) as this:
        if not release(this.filter(Q(status="error", reason=OUTCOME_UNKNOWN) | _HELD), "done", "marked_done"):
            raise ValidationError(
                _("Only an unknown outcome, or a failure that holds others, can be marked.")
            )


def approve(actor: Actor, message: Message) -> None:
    now, seconds = timezone.now(), message.definition.expiry_seconds
    with _acting(actor, APPROVE, message, "message_approved", message.line) as this:
        expires_at = now + timedelta(seconds=seconds) if seconds else None
        if not _undecided(actor, message, this).update(
            reason="", due_at=now, updated_at=now, expires_at=expires_at
        ):
            raise ValidationError(_("It is no longer waiting for approval."))


def deny(actor: Actor, message: Message, why: str = "") -> None:
    why = why.replace("\0", "")[:1000]
    with _acting(actor, APPROVE, message, "message_denied", message.line, why) as this:
        if not release(_undecided(actor, message, this), "cancelled", "approval_denied", why):
            raise ValidationError(_("It is no longer waiting for approval."))


def own_callers(actor: Actor) -> set[str]:
    """Whose requests are this person's: also an agent's that asked with one of their MCP tokens."""
    if actor.user is None:
        return {TERMINAL_CALLER.id}
    tokens = Credential.objects.filter(user=actor.user).values_list("pk", flat=True)
    return {f"user:{actor.user.pk}", *map(credential_caller_id, tokens)}


def _undecided(actor: Actor, message: Message, this: QuerySet[Message]) -> QuerySet[Message]:
    if message.caller in own_callers(actor):
        raise PermissionDenied(_("Someone other than the requester must decide."))
    return this.filter(status="queued", reason=AWAITING_APPROVAL, expires_at__gt=timezone.now())


@contextmanager
def _acting(
    actor: Actor, permission: str, message: Message, action: str, line: str | None, detail: str = ""
) -> Iterator[QuerySet[Message]]:
    authorise(actor, permission, message)
    with transaction.atomic():
        lines.lock(Database(), [line] if line else [])
        this = Message.objects.filter(pk=message.pk)
        this.select_for_update().values_list("pk").first()
        yield this
        record(actor, action, message, detail)


def _line_of(message: Message) -> str | None:
    try:
        return lines.line_for(message.definition, message.input)
    except ExpressionError:
        return None


def _warn_if_overtaken(message: Message, confirmed: bool) -> None:
    """Old data sent now would land on top of newer data."""
    if confirmed or message.line or not (line := _line_of(message)):
        return
    definition = message.definition
    sharing = definition.every_kind().filter(pk=definition.pk)
    if definition.ordering_group:
        sharing = definition.every_kind().filter(
            application=definition.application_id, ordering_group=definition.ordering_group
        )
    newer = Message.objects.filter(
        definition__in=sharing, created_at__gt=message.created_at, pk__gt=message.pk
    )
    recent = list(newer.exclude(status="cancelled").select_related("definition")[:_COMPARED])
    if len(recent) == _COMPARED or any((each.line or _line_of(each)) == line for each in recent):
        warning = _(
            "Newer messages may have passed this one, so it would arrive out of order. Confirm to send it."
        )
        raise ValidationError(warning, code=OVERTAKEN)
