"""The inbox: who asked for what, and exactly what would be sent."""

from typing import Any

from django.contrib import messages
from django.contrib.auth.models import User
from django.core.exceptions import BadRequest, PermissionDenied, ValidationError
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from integrations import backlog
from integrations.access import scope
from integrations.admin.base import Page, actor_of, page, refusal_text, user_of
from integrations.admin.messages import showing
from integrations.models import Message
from integrations.pipeline import actions
from integrations.pipeline.actions import APPROVE

SHOWN = 30


@page("approvals/", "approvals")
class Approvals(Page):
    title = _("Approvals")
    permission = APPROVE
    template_name = "hub/messages/approvals.html"

    def _within_reach(self, rows: QuerySet[Message]) -> QuerySet[Message]:
        rows = rows.select_related("definition__application", "definition__connection")
        return scope.visible(rows, user_of(self.request), APPROVE)

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        waiting = self._within_reach(backlog.awaiting_approval()).filter(expires_at__gt=timezone.now())
        requests, own = [], actions.own_callers(actor_of(self.request))
        for message in waiting.order_by("pk")[:SHOWN].iterator(1):
            may_read = showing.may_read(user_of(self.request), message)
            requests.append(
                {
                    "message": message,
                    "input": may_read and showing.content(message.payload, message, "input"),
                    "prepared": may_read and showing.content(message.prepared, message, "prepared"),
                    "decision": decision_on(user_of(self.request), message, own),
                }
            )
        return super().get_context_data(requests=requests, more=waiting.count() - len(requests), **kwargs)

    def post(self, request: HttpRequest) -> HttpResponse:
        verdict, uid = request.POST.get("verdict"), request.POST.get("message", "")
        if verdict not in ("approve", "deny") or not uid.isprintable():
            raise BadRequest
        message = get_object_or_404(self._within_reach(Message.objects.all()), uid=uid)
        try:
            if verdict == "deny":
                actions.deny(actor_of(request), message, request.POST.get("why", ""))
                messages.success(request, _("Denied. %s will not be sent.") % message.definition)
            elif showing.may_read(user_of(request), message):
                actions.approve(actor_of(request), message)
                messages.success(request, _("Approved. %s is on its way.") % message.definition)
            else:
                raise PermissionDenied(_("Approving encrypted content needs the permission to view it."))
        except (ValidationError, PermissionDenied) as refusal:
            messages.error(request, refusal_text(refusal))
        if "from_message" in request.POST:
            return redirect("admin:integrations_message_change", uid)
        return redirect("admin:approvals")


def decision_on(user: User, message: Message, own_callers: set[str]) -> dict[str, bool] | None:
    """None for someone who is not an approver of this message."""
    if message.definition.interface_id not in scope.interfaces_for(user, APPROVE):
        return None
    return {
        "is_own": message.caller in own_callers,
        "may_approve": showing.may_read(user, message),
    }
