"""What one message's page shows."""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest

from integrations.access import scope
from integrations.admin.base import actor_of, user_of
from integrations.admin.messages import approvals, showing
from integrations.admin.messages.filters import VIEW
from integrations.editing import permission_for
from integrations.models import Message, Outage
from integrations.models.message import AWAITING_APPROVAL, OFFLINE, PENDING
from integrations.pipeline.actions import own_callers

ATTEMPTS_SHOWN = 10  # the latest; `?attempts=N` goes back
CHILDREN_SHOWN = 10
COUNTED_BEHIND = 1000


def detail_context(request: HttpRequest, message: Message) -> dict[str, Any]:
    user = user_of(request)
    may_read = showing.may_read(user, message)

    def related(**condition: Any) -> QuerySet[Message]:
        return showing.for_a_list(
            scope.visible(Message.objects.filter(**condition), user, VIEW).order_by("pk")
        )

    children = list(related(parent_uid=message.uid)[: CHILDREN_SHOWN + 1])
    context = {
        "original": message,
        "message": message,
        "is_pending": message.status in PENDING,
        "may_read": may_read,
        "input": may_read and showing.content(message.payload, message, "input"),
        "parent": message.parent_uid and related(uid=message.parent_uid).first(),
        "children": children[:CHILDREN_SHOWN],
        "has_more_children": len(children) > CHILDREN_SHOWN,
        "may_open_definition": scope.controls(
            user, permission_for("view", message.definition), message.definition
        ),
        **_attempts(request, message, may_read),
    }
    if may_read and message.prepared:
        context["prepared"] = showing.content(message.prepared, message, "prepared")
    if message.reason == AWAITING_APPROVAL:
        context["decision"] = approvals.decision_on(user, message, own_callers(actor_of(request)))
    if blocker := message.blocker():
        context |= {"is_blocked": True, "blocker": related(pk=blocker.pk).first()}
    elif message.line:
        behind = Message.objects.filter(line=message.line, has_turn=False)[: COUNTED_BEHIND + 1].count()
        context["behind"] = f"{COUNTED_BEHIND}+" if behind > COUNTED_BEHIND else behind
    if message.status in OFFLINE:
        context["outage"] = Outage.objects.filter(
            connection=message.definition.connection, ended_at=None
        ).first()
    return context


def stored_part(message: Message, part: str) -> str | None:
    """The sealed text that `showing.content` was given under this name."""
    column, _, pk = part.partition("-")
    if column in ("request", "reply") and pk.isdecimal():
        return message.tries.filter(pk=pk).values_list(column, flat=True).first()
    return {"input": message.payload, "prepared": message.prepared}.get(part)


def _attempts(request: HttpRequest, message: Message, may_read: bool) -> dict[str, Any]:
    text = request.GET.get("attempts", "")
    skipped = int(text) if text.isdecimal() and len(text) < 9 else 0
    ids = list(message.tries.order_by("-pk").values_list("pk", flat=True)[skipped:][: ATTEMPTS_SHOWN + 1])
    attempts = [
        {
            "attempt": attempt,
            "took": attempt.finished_at - attempt.started_at,
            "request": may_read and showing.content(attempt.request, message, f"request-{attempt.pk}"),
            "reply": may_read and showing.content(attempt.reply, message, f"reply-{attempt.pk}"),
        }
        for attempt in message.tries.filter(pk__in=ids[:ATTEMPTS_SHOWN]).order_by("-pk").iterator(1)
    ]
    return {"attempts": attempts, "earlier_attempts": len(ids) > ATTEMPTS_SHOWN and skipped + ATTEMPTS_SHOWN}
