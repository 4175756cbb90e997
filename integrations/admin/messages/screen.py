"""The list of messages, one message's page, and their buttons."""

from collections.abc import Iterator
from time import monotonic
from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import BadRequest, PermissionDenied, ValidationError
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import URLPattern
from django.utils.http import content_disposition_header
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_safe

from integrations.admin.base import ScopedAdmin, action, actor_of, user_of
from integrations.admin.messages import showing
from integrations.admin.messages.detail import detail_context, stored_part
from integrations.admin.messages.filters import MessageFilters
from integrations.admin.messages.resending import can_resend, resend_view
from integrations.models import Message, Status
from integrations.models.message import FAILED, OUTCOME_UNKNOWN, WAITING, unseal
from integrations.pipeline import actions
from integrations.pipeline.actions import OPERATE

BULK_SECONDS = 20
BULK_MESSAGES = 100_000
_NEEDS_ITS_OWN_LOOK = _("An unknown outcome may have been applied. Open each one to send it again.")


def _can_retry(message: Message) -> bool:
    if message.status == Status.RETRYING:
        return True
    failed = message.status in (*FAILED, Status.CANCELLED)
    return failed and can_resend(message) and not message.definition.requires_approval


@admin.register(Message)
class MessageAdmin(ScopedAdmin):
    empty_state = _(
        "Messages appear here once a Delivery or Collector is called: by an agent, over REST, "
        "by a Trigger, or with “Try it” under MCP Servers."
    )
    list_select_related = ["definition__application", "definition__connection"]

    def get_urls(self) -> list[URLPattern]:
        return [
            self.route("<str:object_id>/resend/", self._resend_view, "resend"),
            self.route("<str:object_id>/content/<str:part>/", require_safe(self._download_view), "content"),
            *super().get_urls(),
        ]

    def get_object(self, request: HttpRequest, object_id: str, from_field: Any = None) -> Any:
        """By the id that callers know, or by the primary key."""
        if not object_id.isprintable():
            return None
        return super().get_object(request, object_id, None if object_id.isdecimal() else "uid")

    def render(self, request: HttpRequest, name: str, context: dict[str, Any]) -> HttpResponse:
        shared = self.admin_site.each_context(request) | {"opts": self.opts, "title": _("Messages")}
        return TemplateResponse(request, f"hub/messages/{name}.html", shared | context)

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        if not self.has_view_permission(request):
            raise PermissionDenied
        filters = MessageFilters(request.GET, user_of(request))
        if request.method == "POST":
            return self._bulk_view(request, filters)
        if "-" in (text := request.GET.get("q", "").strip()) and self.get_object(request, text.lower()):
            return redirect(self.url("change", text.lower()))
        found = filters.find(Message.objects.all())
        context = {
            "filters": filters,
            "found": found,
            "rows": showing.for_a_list(Message.objects.filter(pk__in=found.ids).order_by("-pk")),
            "bulk_actions": self._actions.values() if request.user.has_perm(OPERATE) else [],
            "empty_state": self.empty_state,
        }
        return self.render(request, "list", context)

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> HttpResponse:
        message = self.row_or_404(request, object_id)
        if request.method == "POST":
            raise PermissionDenied
        buttons = {each.name: (each, url) for each, url in self.buttons(request, message)}
        return self.render(request, "detail", detail_context(request, message) | {"buttons": buttons})

    def _resend_view(self, request: HttpRequest, object_id: str) -> HttpResponse:
        return resend_view(self, request, self.row_or_404(request, object_id))

    def _download_view(self, request: HttpRequest, object_id: str, part: str) -> HttpResponse:
        message = self.row_or_404(request, object_id)
        if not showing.may_read(user_of(request), message):
            raise PermissionDenied
        if not (sealed := stored_part(message, part)):
            raise Http404
        text = showing.readable(unseal(sealed, message.encrypted))
        headers = {"Content-Disposition": content_disposition_header(True, f"{message.uid}-{part}.txt")}
        return HttpResponse(text, content_type="text/plain; charset=utf-8", headers=headers)

    def _bulk_view(self, request: HttpRequest, filters: MessageFilters) -> HttpResponse:
        if not request.user.has_perm(OPERATE):
            raise PermissionDenied
        try:
            name, ids = (
                self._actions[request.POST["action"]].name,
                {*map(int, request.POST.getlist("selected"))},
            )
        except (KeyError, ValueError):
            raise BadRequest from None
        if "all_matching" in request.POST and ids:
            if name == "resend":  # the originals would go on matching, and be resent at each press
                messages.error(request, _("Resend takes one page at a time. Nothing was sent."))
                return redirect(request.get_full_path())
            older = filters.find(Message.objects.all(), BULK_MESSAGES, thorough=True, before=min(ids))
            ids.update(older.ids)
            if older.before:
                messages.warning(request, _("Still older messages may match. They were left as they were."))
        self._run_in_bulk(request, self._oldest_first(request, sorted(ids)))
        return redirect(request.get_full_path())

    def _oldest_first(self, request: HttpRequest, ids: list[int]) -> Iterator[Message]:
        stop_at = monotonic() + BULK_SECONDS
        for done, pk in enumerate(ids):
            if monotonic() > stop_at:
                left = _("%d were not reached in time. Select them again to go on.") % (len(ids) - done)
                messages.warning(request, left)
                return
            if message := self.get_object(request, str(pk)):
                yield message

    @action(
        _("Retry"),
        permission=OPERATE,
        icon="replay",
        when=_can_retry,
        confirm=_("Send again, with the same id and input?"),
    )
    def retry(self, request: HttpRequest, message: Message) -> Any:
        in_bulk = "action" in request.POST
        if in_bulk and message.reason == OUTCOME_UNKNOWN:
            raise ValidationError(_NEEDS_ITS_OWN_LOOK)
        try:
            actions.retry(actor_of(request), message, confirmed="confirmed" in request.POST)
        except ValidationError as warning:
            if in_bulk or getattr(warning, "code", None) != actions.OVERTAKEN:
                raise
            return self.render(request, "overtaken", {"original": message, "warning": warning.message})
        return _("It is in the queue again.")

    @action(
        _("Resend"),
        permission=OPERATE,
        icon="forward_to_inbox",
        when=can_resend,
        confirm=_("Send a new copy of each, even of those that are done? The originals stay."),
    )
    def resend(self, request: HttpRequest, message: Message) -> Any:
        if message.reason == OUTCOME_UNKNOWN:
            raise ValidationError(_NEEDS_ITS_OWN_LOOK)
        actions.resend(actor_of(request), message, confirmed="confirmed" in request.POST)
        return _("A new message was made from it.")

    @action(
        _("Mark as done"),
        permission=OPERATE,
        icon="task_alt",
        when=lambda message: message.is_held or message.reason == OUTCOME_UNKNOWN,
        confirm=_("Have you checked that the destination has it? Nothing will be sent."),
    )
    def mark_done(self, request: HttpRequest, message: Message) -> Any:
        actions.mark_done(actor_of(request), message)
        return _("Marked as done.")

    @action(
        _("Cancel message"),
        permission=OPERATE,
        icon="block",
        danger=True,
        when=lambda message: message.is_held or message.status in WAITING,
        confirm=_("What is cancelled will not be sent, and the messages behind it move on."),
    )
    def cancel(self, request: HttpRequest, message: Message) -> Any:
        actions.cancel(actor_of(request), message)
        return _("Cancelled.")
