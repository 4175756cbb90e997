"""API Keys and Inbound Credentials. A secret leaves only by the Copy button, which is audited."""

from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import Prefetch, QuerySet
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.urls import URLPattern
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from audit.log import record
from integrations.access import scope
from integrations.admin.base import actor_of, user_of
from integrations.admin.base.scoped import permission_name
from integrations.admin.checklists import CheckList
from integrations.admin.connect import connect_context
from integrations.admin.credentials import CredentialAdmin, CredentialForm, revocation
from integrations.connectors.http.login import basic_token
from integrations.models import ApiKey, Credential, InboundCredential, Interface

COPY_SECRET = "integrations.copy_secret"
NAMED_IN_A_LIST = 2


class KeyForm(CredentialForm):
    class Meta(CredentialForm.Meta):
        widgets = {"interfaces": CheckList}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if interfaces := self.fields.get("interfaces"):
            interfaces.required = True
            interfaces.help_text = _("It reaches the Definitions of these, over MCP and REST alike.")

    def choices(self, name: str, rows: QuerySet[Any]) -> QuerySet[Any]:
        if name != "interfaces":
            return super().choices(name, rows)
        permission = permission_name("change" if self.instance.pk else "add", type(self.instance))
        return scope.visible(rows, user_of(self.request), permission).select_related("application")


class KeyAdmin(CredentialAdmin):
    form = KeyForm
    fields = ["name", "access", "interfaces", "producer", "expires_at"]
    list_filter = [*CredentialAdmin.list_filter, "interfaces__application"]
    list_after_template = "security/connect_dialog.html"
    change_form_outer_before_template = "security/key_card.html"
    copies: dict[str, Any]  # what can be copied, and the label of its button

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        user, interfaces = user_of(request), Interface.objects.select_related("application")
        view, change = (permission_name(verb, self.model) for verb in ("view", "change"))
        seen = scope.visible(interfaces, user, view) | scope.visible(interfaces, user, change)
        return (
            super()
            .get_queryset(request)
            .prefetch_related(
                Prefetch("interfaces", seen, to_attr="seen_interfaces"),
                Prefetch("interfaces", Interface.objects.only("pk").order_by(), to_attr="all_interfaces"),
            )
        )

    def get_fields(self, request: HttpRequest, obj: Any = None) -> list[Any]:
        if obj is None or self.has_change_permission(request, obj):
            return list(self.fields)
        return ["name", "access", "every_interface", "expires_at"]

    def get_list_display(self, request: HttpRequest) -> list[Any]:
        @admin.display(description="")
        def buttons(key: Credential) -> str:
            return render_to_string("security/key_buttons.html", self._buttons(request, key))

        return ["name", "access", "some_interfaces", "state", "last_tool_call", buttons]

    @admin.display(description=_("Interfaces"))
    def some_interfaces(self, key: Any) -> str:
        named = key.seen_interfaces[:NAMED_IN_A_LIST]
        more = len(key.all_interfaces) - len(named)
        return ", ".join(map(str, named)) + (f" +{more}" if more else "")

    @admin.display(description=_("Interfaces"))
    def every_interface(self, key: Any) -> str:
        return ", ".join(map(str, key.seen_interfaces))

    def _may_copy(self, request: HttpRequest, key: Any) -> bool:
        held = scope.interfaces_for(user_of(request), COPY_SECRET)
        everywhere = request.user.has_perm(COPY_SECRET) and all(
            each.pk in held for each in key.all_interfaces
        )
        return everywhere and key.revoked_at is None

    def _buttons(self, request: HttpRequest, key: Credential) -> dict[str, Any]:
        copies = self.copies if self._may_copy(request, key) else {}
        return {
            "copies": [(label, self.url("copy", key.pk, what)) for what, label in copies.items()],
            "connect_url": key.revoked_at is None and self.url("connect", key.pk),
        }

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], **kwargs: Any
    ) -> HttpResponse:
        if kwargs["change"]:
            context |= self._buttons(request, kwargs["obj"]) | {"state": self.state(kwargs["obj"])}
        return super().render_change_form(request, context, **kwargs)

    def response_add(self, request: HttpRequest, obj: Any, post_url_continue: Any = None) -> HttpResponse:
        """Opens the new credential, since copying it is what comes next."""
        response = super().response_add(request, obj, post_url_continue)
        if "_save" in request.POST and response.status_code == 302:
            response["Location"] = self.url("change", obj.pk)
        return response

    def history_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> HttpResponse:
        """Its history names every Interface it reaches."""
        key = self.row_or_404(request, object_id)
        if len(key.seen_interfaces) < len(key.all_interfaces):
            raise PermissionDenied
        return super().history_view(request, object_id, extra_context)

    def get_urls(self) -> list[URLPattern]:
        return [
            self.route("<str:object_id>/copy/<str:what>/", require_POST(self._copy_view), "copy"),
            self.route("<str:object_id>/connect/", self._connect_view, "connect"),
            *super().get_urls(),
        ]

    def _copy_view(self, request: HttpRequest, object_id: str, what: str) -> HttpResponse:
        key = self.row_or_404(request, object_id)
        if what not in self.copies:
            raise Http404
        if not self._may_copy(request, key):
            raise PermissionDenied
        record(actor_of(request), "secret_copied", key)
        return JsonResponse({"text": basic_token(key.name, key.secret) if what == "basic" else key.secret})

    def _connect_view(self, request: HttpRequest, object_id: str) -> HttpResponse:
        key = self.row_or_404(request, object_id)
        codes = list(dict.fromkeys(each.application.code for each in key.seen_interfaces))
        context = {"codes": codes, "url": request.path}
        if codes:
            chosen = request.GET["application"] if request.GET.get("application") in codes else codes[0]
            context |= {"chosen": chosen} | connect_context(request, chosen, [Credential.Kind(key.kind)])
        return render(request, "security/connect.html", context)


@admin.register(ApiKey)
class ApiKeyAdmin(KeyAdmin):
    empty_icon = "key"
    empty_state = _("Add an API Key for each agent or system that calls the hub, and choose its Interfaces.")
    copies = {"secret": _("Copy key")}
    revoke = revocation("integrations.change_apikey")


@admin.register(InboundCredential)
class InboundCredentialAdmin(KeyAdmin):
    empty_icon = "login"
    empty_state = _("Add one for a system that can only send a user name and a password (HTTP Basic).")
    copies = {"secret": _("Copy password"), "basic": _("Copy Basic token")}
    revoke = revocation("integrations.change_inboundcredential")
