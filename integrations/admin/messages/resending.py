"""Correct and resend: a new message, made from one that stays as it is."""

import re
import secrets
from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from integrations import backlog, editing, exact_json
from integrations.admin.base import actor_of, user_of
from integrations.admin.messages import showing
from integrations.contracts import FINISHED_BODY
from integrations.models import Message
from integrations.models.message import PENDING
from integrations.pipeline import actions


def can_resend(message: Message) -> bool:
    return message.status not in PENDING and not message.definition.traits.fired_by_source


class ResendForm(forms.Form):
    """A finished body is edited as the text it is, and any other input as JSON."""

    input = forms.CharField(
        label=_("Input"),
        strip=False,
        widget=forms.Textarea({"class": "hub-input editor", "rows": 16, "spellcheck": "false"}),
    )
    confirmed = forms.BooleanField(required=False)
    once = forms.SlugField(max_length=64, widget=forms.HiddenInput)  # a double click sends one message

    def __init__(self, data: Any, message: Message, may_read: bool) -> None:
        stored = message.input if may_read else None
        body = stored.get(FINISHED_BODY) if isinstance(stored, dict) and len(stored) == 1 else None
        self.is_body = isinstance(body, str)
        self.text = str(body) if self.is_body else exact_json.pretty(stored)
        super().__init__(data, initial={"input": self.text, "once": secrets.token_hex(16)})
        if not may_read or len(self.text) > showing.SHOWN_CHARACTERS:
            del self.fields["input"]

    def clean_input(self) -> Any:
        """None stands for the input as it is stored."""
        line_end = found[0] if (found := re.search(r"\r\n?|\n", self.text)) else "\n"
        lines = re.split(r"\r\n?|\n", self.cleaned_data["input"])  # a browser ends every line with CR LF
        if lines == re.split(r"\r\n?|\n", self.text):
            return None
        if self.is_body:
            return {FINISHED_BODY: line_end.join(lines)}
        try:
            arguments = exact_json.loads("\n".join(lines))
        except exact_json.InvalidJson as error:
            raise ValidationError(_("This is not JSON: %s.") % error) from None
        if not isinstance(arguments, dict):
            raise ValidationError(_("The input is a JSON object, between { and }."))
        return arguments


def resend_view(screen: Any, request: HttpRequest, message: Message) -> HttpResponse:
    editing.authorise(actor_of(request), actions.OPERATE, message)
    data = request.POST if request.method == "POST" else None
    form = ResendForm(data, message, showing.may_read(user_of(request), message))
    if form.is_valid():
        chosen = form.cleaned_data
        if first := backlog.resends_of(message.uid).filter(idempotency_key=chosen["once"]).first():
            messages.info(request, _("That form had been sent already. This is the message it made."))
            return redirect(screen.url("change", first.uid))
        try:
            receipt = actions.resend(
                actor_of(request),
                message,
                chosen.get("input"),
                confirmed=chosen["confirmed"],
                key=chosen["once"],
            )
        except ValidationError as refusal:
            form.add_error(None, refusal)
        else:
            messages.success(request, _("This is the new message. The original stays as it was."))
            return redirect(screen.url("change", receipt.row.uid))
    context = {
        "original": message,
        "form": form,
        "overtaken": form.has_error("__all__", actions.OVERTAKEN) or "confirmed" in request.POST,
        "was_resent": backlog.resends_of(message.uid).exists(),
    }
    return screen.render(request, "resend", context)
