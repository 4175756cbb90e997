"""How a message's state reads on screen."""

from datetime import datetime, timedelta

from django import template
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from integrations.models import Message, Origin

register = template.Library()

_TONES = {
    "done": "green",
    "error": "red",
    "business_error": "red",
    "queued": "blue",
    "processing": "blue",
    "retrying": "orange",
    "source_offline": "orange",
    "destination_offline": "orange",
}
_REASONS = {
    "awaiting_approval": _("Awaiting approval"),
    "rejected": _("Rejected"),
    "attempts_exhausted": _("Out of attempts"),
    "unreachable": _("Unreachable"),
    "outcome_unknown": _("Outcome unknown"),
    "expired": _("Expired"),
    "approval_denied": _("Approval denied"),
    "approval_timed_out": _("Not approved in time"),
    "unsendable": _("Could not be sent"),
    "rule_failed": _("A rule could not be checked"),
    "writes_frozen": _("Writes frozen"),
    "credential_revoked": _("Credential revoked"),
    "tool_switched_off": _("Tool switched off"),
    "connection_changed": _("Connection changed"),
    "bad_input": _("Could not be read"),
    "gap": _("Possible gap"),
    "duplicate": _("Collected before"),
    "not_listening": _("Listener cannot start"),
    "by_person": _("By a person"),
    "marked_done": _("Marked by a person"),
}
_OUTCOMES = {
    "done": (_("Done"), "green"),
    "offline": (_("Unreachable"), "orange"),
    "temporary": (_("Failed for now"), "orange"),
    "permanent": (_("Rejected"), "red"),
    "unsendable": (_("Could not be sent"), "red"),
    "business": (_("Business error"), "red"),
    "unknown": (_("Outcome unknown"), "red"),
}


@register.filter
def is_from_agent(message: Message) -> bool:
    """Also what was forwarded from an agent's call, but not a tool that a person tried."""
    return bool(message.tool) and (message.origin == Origin.MCP or message.caller.startswith("credential:"))


@register.filter
def tone(message: Message) -> str:
    return _TONES.get(message.status, "")


@register.filter
def reason(message: Message) -> object:
    return _REASONS.get(message.reason) or message.reason.replace("_", " ").capitalize()


@register.filter
def outcome(name: str) -> tuple[object, str]:
    """An Attempt's label and tone."""
    return _OUTCOMES.get(name, (name.capitalize(), "red"))


@register.filter
def duration(length: timedelta) -> str:
    seconds = max(length.total_seconds(), 0)
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 60:
        return f"{int(seconds)} s"
    hours, minutes = divmod(int(seconds // 60), 60)
    if hours >= 24:
        return f"{hours // 24} d {hours % 24} h"
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"


@register.filter
def ago(moment: datetime) -> str:
    return duration(timezone.now() - moment)


@register.filter
def from_now(moment: datetime) -> str:
    return duration(moment - timezone.now())


@register.filter
def clock(moment: datetime) -> str:
    """To the second, in an order that reads the same in every language."""
    return f"{timezone.localtime(moment):%Y-%m-%d %H:%M:%S}"
