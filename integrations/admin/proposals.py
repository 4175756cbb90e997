"""What agents want to change, for a person to apply or reject."""

import unicodedata
from typing import Any

from django.apps import apps
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.utils.translation import gettext_lazy as _

from integrations.access import scope
from integrations.admin.base import ScopedAdmin, action, actor_of, user_of
from integrations.models import Interface, Proposal
from integrations.packs import proposals
from integrations.templatetags.hub import badge

_TONES = {"pending": "orange", "applied": "green", "rejected": "red"}


@admin.register(Proposal)
class ProposalAdmin(ScopedAdmin):
    empty_icon = "rate_review"
    empty_state = _("When an AI on the configuration server wants to change something in use, it waits here.")
    list_display = ["title", "state", "author", "created_at", "decided_by"]
    list_filter = ["status"]
    search_fields = ["subject", "author", "note"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        """A diff is shown whole, so reaching some of its Interfaces is not enough."""
        rows = super().get_queryset(request).defer("pack", "review")
        reach = scope.interfaces_for(user_of(request), "integrations.view_proposal")
        if isinstance(reach, scope.Everything):
            return rows
        return rows.exclude(interfaces__in=Interface.objects.exclude(pk__in=reach))

    @admin.display(description=_("changes"), ordering="pk")
    def title(self, proposal: Proposal) -> str:
        return str(proposal)

    @admin.display(description=_("status"), ordering="status")
    def state(self, proposal: Proposal) -> str:
        return badge(proposal.get_status_display(), _TONES.get(proposal.status, ""))

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> HttpResponse:
        proposal = self.row_or_404(request, object_id)
        if request.method == "POST":
            raise PermissionDenied
        context = {
            "title": _("Proposal"),
            "opts": self.opts,
            "original": proposal,
            "state": self.state(proposal),
            "note": _visible(proposal.note),
            "buttons": self.buttons(request, proposal),
            "tools": proposal.review["tools"],
            "changes": [_block(each) for each in proposal.review["changes"]],
            "relied_on": [_block(each) for each in proposal.review["relied_on"]],
        }
        return TemplateResponse(
            request, "hub/proposals/detail.html", self.admin_site.each_context(request) | context
        )

    @action(
        _("Apply"),
        permission=proposals.DECIDE,
        icon="check",
        confirm=_("These changes take effect at once, under your name."),
        when=lambda proposal: proposal.is_pending,
    )
    def apply(self, request: HttpRequest, proposal: Proposal) -> Any:
        result = proposals.apply(actor_of(request), proposal)
        if names := ", ".join(result.tools_switched_off):
            messages.warning(request, _("Switched off until someone exposes them again: %s.") % names)
        return _("Proposal applied: %s") % result.summary

    @action(
        _("Reject"),
        permission=proposals.DECIDE,
        icon="close",
        when=lambda proposal: proposal.is_pending,
        danger=True,
        bulk=True,
    )
    def reject(self, request: HttpRequest, proposal: Proposal) -> Any:
        proposals.reject(actor_of(request), proposal)
        return _("Proposal rejected. Nothing was changed.")


def _block(stored: dict[str, Any]) -> dict[str, Any]:
    kind = apps.get_model(stored["model"])._meta.verbose_name
    return stored | {"kind": kind, "lines": [_visible(line) for line in stored["lines"]]}


def _visible(text: str) -> str:
    """Spells out the characters that hide text or reorder it."""
    return "".join(ascii(each)[1:-1] if unicodedata.category(each) == "Cf" else each for each in text)
