"""What the screens of the three ways in share."""

from typing import Any

from django.contrib import admin
from django.db.models import Max, QuerySet
from django.http import HttpRequest
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from integrations import editing
from integrations.access.callers import credential_caller_id
from integrations.admin.base import ConfigAdmin, ConfigForm, action, actor_of
from integrations.models import Credential, ToolUsage
from integrations.templatetags.hub import badge


class CredentialForm(ConfigForm):
    class Meta:
        help_texts = {
            "access": _(
                "Keep reading and writing apart: what an agent reads may carry hostile instructions."
            ),
        }

    def clean_expires_at(self) -> Any:
        """The field has no seconds, and their loss is no change."""
        given, stored = self.cleaned_data["expires_at"], self.instance.expires_at
        return stored if stored and stored.replace(second=0, microsecond=0) == given else given


class StateFilter(admin.SimpleListFilter):
    title = _("status")
    parameter_name = "state"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return [("active", _("Active")), ("expired", _("Expired")), ("revoked", _("Revoked"))]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        kept = queryset.filter(revoked_at=None)
        return {
            "active": kept.exclude(expires_at__lte=timezone.now()),
            "expired": kept.filter(expires_at__lte=timezone.now()),
            "revoked": queryset.exclude(revoked_at=None),
        }.get(self.value() or "", queryset)


def revocation(permission: str) -> Any:
    @action(
        _("Revoke"),
        permission=permission,
        icon="block",
        confirm=_(
            "Whatever uses it is refused from its next request on, "
            "and its waiting equipment writes are cancelled. This cannot be undone."
        ),
        when=lambda credential: credential.revoked_at is None,
        danger=True,
        bulk=True,
    )
    def revoke(screen: Any, request: HttpRequest, credential: Credential) -> str:
        editing.revoke(actor_of(request), credential)
        return _("%s is revoked.") % credential

    return revoke


class CredentialAdmin(ConfigAdmin):
    list_filter = [StateFilter, "access"]
    search_fields = ["name"]

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        """One pass over the counters: they have no index by caller, which each call would pay for."""
        listing = super().get_changelist_instance(request)
        shown = {credential_caller_id(each.pk): each for each in listing.result_list}
        uses = ToolUsage.objects.filter(caller__in=shown).values_list("caller").annotate(Max("last_used_at"))
        last_calls = dict(uses)
        for caller, credential in shown.items():
            credential.last_call = last_calls.get(caller)
        return listing

    @admin.display(description=_("status"))
    def state(self, credential: Credential) -> str:
        if credential.revoked_at:
            return badge(_("Revoked"), "red")
        return (
            badge(_("Active"), "green")
            if credential.is_live(timezone.now())
            else badge(_("Expired"), "orange")
        )

    @admin.display(description=_("last tool call"))
    def last_tool_call(self, credential: Any) -> Any:
        return credential.last_call
