from typing import Any

from django import forms
from django.apps import apps
from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.utils.translation import gettext_lazy as _

from audit.log import via_text
from audit.models import AuditEntry
from integrations.access import scope
from integrations.admin.base import ScopedAdmin, user_of
from integrations.admin.base.looking_back import ListFilters

# By group: each action's label and tone. An action that is missing here is shown by its stored name.
ACTIONS: dict[str, tuple[Any, dict[str, tuple[Any, str]]]] = {
    "sign_ins": (
        _("Sign-ins"),
        {
            "signed_in": (_("Signed in"), ""),
            "signed_out": (_("Signed out"), ""),
            "sign_in_failed": (_("Sign-in failed"), "orange"),
            "locked_out": (_("Locked out"), "red"),
        },
    ),
    "configuration": (
        _("Configuration"),
        {
            "created": (_("Created"), "blue"),
            "changed": (_("Changed"), "blue"),
            "deleted": (_("Deleted"), "red"),
            "rights_changed": (_("Rights changed"), "orange"),
            "pack_imported": (_("Pack imported"), "blue"),
            "manifest_loaded": (_("Manifest loaded"), "blue"),
            "connection_tested": (_("Connection tested"), ""),
            "writes_frozen": (_("Writes frozen"), "orange"),
            "writes_unfrozen": (_("Writes unfrozen"), "green"),
            "set_offline": (_("Set offline"), "orange"),
            "set_online": (_("Set online"), "green"),
        },
    ),
    "exposure": (
        _("Exposure"),
        {"tool_exposed": (_("Tool exposed"), "green"), "tool_switched_off": (_("Tool switched off"), "")},
    ),
    "secrets": (
        _("Secrets"),
        {
            "secret_copied": (_("Secret copied"), "orange"),
            "revoked": (_("Revoked"), "red"),
            "connection_authorized": (_("Connection authorised"), "blue"),
            "authorization_forgotten": (_("Authorisation forgotten"), "red"),
            "authorization_lapsed": (_("Authorisation lapsed"), "orange"),
            "keys_rotated": (_("Keys rotated"), "blue"),
        },
    ),
    "ai": (
        _("AI use"),
        {
            "ai_suggested": (_("AI suggestion"), "violet"),
            "ai_tested": (_("AI tested"), ""),
            "agent_run_began": (_("Agent run began"), "violet"),
            "agent_call_allowed": (_("Agent call allowed"), "orange"),
            "agent_call_declined": (_("Agent call declined"), ""),
            "agent_called": (_("Agent called a tool"), "violet"),
            "agent_run_ended": (_("Agent run ended"), ""),
            "ai_failed": (_("AI failed"), "orange"),
            "proposal_made": (_("Proposal made"), "violet"),
            "proposal_applied": (_("Proposal applied"), "green"),
            "proposal_rejected": (_("Proposal rejected"), "red"),
            "proposal_outdated": (_("Proposal out of date"), ""),
        },
    ),
    "messages": (
        _("Messages"),
        {
            "message_approved": (_("Approved"), "green"),
            "message_denied": (_("Denied"), "red"),
            "message_retried": (_("Retried"), "blue"),
            "message_resent": (_("Resent"), "blue"),
            "message_cancelled": (_("Cancelled"), ""),
            "message_marked_done": (_("Marked as done"), "green"),
            "trigger_run": (_("Trigger run by hand"), "blue"),
            "encrypted_replayed": (_("Encrypted content replayed"), "orange"),
        },
    ),
    "database": (
        _("Database"),
        {
            "backed_up": (_("Backed up"), ""),
            "restored": (_("Restored"), "orange"),
            "moved_to_postgres": (_("Moved to PostgreSQL"), "blue"),
        },
    ),
}
_LOOKS = {name: look for _label, actions in ACTIONS.values() for name, look in actions.items()}


class AuditFilters(ListFilters):
    time_field = "at"

    action = forms.CharField(label=_("Action"), required=False, widget=forms.Select)
    actor = forms.CharField(label=_("Who"), required=False, max_length=150)

    def __init__(self, data: Any, only_by: str | None) -> None:
        super().__init__(data)
        self.only_by = only_by
        self.fields["q"].widget.attrs["placeholder"] = _("Name, code or address")
        self.fields["action"].widget.choices = [("", _("All actions"))] + [
            (label, [(group, _("%s: all") % label), *((name, look[0]) for name, look in actions.items())])
            for group, (label, actions) in ACTIONS.items()
        ]

    def condition(self) -> Q:
        condition = Q(actor=self.only_by) if self.only_by else Q()
        if action := self.cleaned_data["action"]:
            condition &= Q(action__in=ACTIONS[action][1] if action in ACTIONS else [action])
        if actor := self.cleaned_data["actor"]:
            condition &= Q(actor__iexact=actor)
        if text := self.cleaned_data["q"]:
            condition &= Q(target__icontains=text) | Q(detail__icontains=text) | Q(actor__icontains=text)
        return condition


@admin.register(AuditEntry)
class AuditLogAdmin(ScopedAdmin):
    """Entries name things of every Interface, so a Role bounded to some shows its user's own entries."""

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        if not self.has_view_permission(request):
            raise PermissionDenied
        user = user_of(request)
        sees_all = scope.interfaces_for(user, "audit.view_auditentry") is scope.EVERYTHING
        filters = AuditFilters(request.GET, only_by=None if sees_all else user.get_username())
        found = filters.find(AuditEntry.objects.all())
        rows = [
            (
                entry,
                *_LOOKS.get(entry.action, (entry.action.replace("_", " ").capitalize(), "")),
                _kind(entry),
                via_text(entry.via),
            )
            for entry in AuditEntry.objects.filter(pk__in=found.ids)
        ]
        context = {"title": _("Audit Log"), "filters": filters, "found": found, "rows": rows}
        return TemplateResponse(
            request, "hub/audit_log.html", self.admin_site.each_context(request) | context
        )

    def change_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        raise Http404  # the list shows the whole entry

    history_view = delete_view = change_view


def _kind(entry: AuditEntry) -> Any:
    try:
        return apps.get_model(entry.target_type)._meta.verbose_name
    except (LookupError, ValueError):
        return entry.target_type
