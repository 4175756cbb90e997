"""Messages that must not be sent after all: too old, frozen out, or no longer wanted by whoever may ask."""

import time
from collections.abc import Callable
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from integrations.access.callers import credential_caller_id
from integrations.catalogue import Catalogue, Link, Route
from integrations.models import Connection, Credential, Definition, Message
from integrations.models.message import AWAITING_APPROVAL, WAITING
from integrations.pipeline import lines
from integrations.pipeline.bulk import Database
from integrations.pipeline.rows import Row, stamp

BATCH = 500


def why_withdrawn(catalogue: Catalogue, route: Route, link: Link, row: Row) -> str | None:
    """The last look, when a message has just been claimed. It catches what raced with a change."""
    if row.expires_at and row.expires_at <= stamp(time.time()):  # the claim may have been slow to commit
        return "expired"
    if link.connection.writes_frozen and route.writes_to_connection:
        return "writes_frozen"
    if not (route.is_equipment_write or route.traits.needs_context):  # which may act in its caller's name
        return None
    if row.caller.startswith("credential:") and row.caller not in catalogue.caller_ids:
        return "credential_revoked"
    if row.tool and route.is_equipment_write and not _tool_is_on(catalogue, route, row):
        return "tool_switched_off"
    return None


def _tool_is_on(catalogue: Catalogue, route: Route, row: Row) -> bool:
    if row.origin != "forward":
        return route.definition.exposed
    namesakes = (tools.get(row.tool) for tools in catalogue.tools.values())
    return any(each and route.id in each.definition.forward_to for each in namesakes)


def release(messages: QuerySet[Message], status: str, reason: str, detail: str = "") -> int:
    """Ends messages that nobody is sending, and moves their lines on. Returns how many it ended."""
    ended = 0
    while batch := dict(messages.order_by().values_list("pk", "line")[:BATCH]):
        touched = {line for line in batch.values() if line}
        with transaction.atomic():
            lines.lock(database := Database(), touched)
            ended += messages.filter(pk__in=batch).update(
                status=status,
                reason=reason,
                detail=detail,
                updated_at=timezone.now(),
                line=None,
                has_turn=False,
                due_at=None,
                expires_at=None,
            )
            lines.promote(database, touched)
        if len(batch) < BATCH:
            break
    return ended


def expire() -> None:
    # By id, so that the planner starts from the index on expiry and not from a long backlog.
    overdue = Message.objects.filter(expires_at__isnull=False, expires_at__lte=timezone.now())
    while found := list(overdue.exclude(status="processing").values_list("pk", flat=True)[:BATCH]):
        waiting = overdue.filter(pk__in=found).exclude(status="processing")
        release(waiting.filter(reason=AWAITING_APPROVAL), "cancelled", "approval_timed_out")
        release(waiting, "cancelled", "expired")


def cancel_after_edit(instance: Any, changed: list[str], **kwargs: Any) -> None:
    """Hears `editing.saved`, inside the transaction of the change."""
    if isinstance(instance, Connection) and "writes_frozen" in changed and instance.writes_frozen:
        _cancel(Q(definition__connection=instance), "writes_frozen", lambda each: each.writes_to_connection)
    elif isinstance(instance, Credential) and "revoked_at" in changed and instance.revoked_at:
        _cancel(Q(caller=credential_caller_id(instance.pk)), "credential_revoked")
    elif isinstance(instance, User) and "is_active" in changed and not instance.is_active:
        tokens = Credential.objects.filter(user=instance).values_list("pk", flat=True)
        _cancel(Q(caller__in=[credential_caller_id(pk) for pk in tokens]), "credential_revoked")
    elif isinstance(instance, Definition) and "exposed" in changed and not instance.exposed:
        own = Q(definition=instance) & ~Q(tool="") & ~Q(origin="forward")
        forwarded = Q(definition__in=instance.forward_to, tool=instance.tool_name, origin="forward")
        _cancel(own | forwarded, "tool_switched_off")


def _cancel(
    which: Q, reason: str, concerns: Callable[[Definition], bool] = lambda each: each.is_equipment_write
) -> None:
    waiting = Message.objects.filter(which, status__in=WAITING)
    definitions = Definition.objects.filter(pk__in=waiting.values("definition")).select_related("connection")
    release(
        waiting.filter(definition__in=[each for each in definitions if concerns(each)]), "cancelled", reason
    )
