from typing import Any

from django import forms
from django.contrib import admin
from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.html import format_html_join
from django.utils.translation import gettext_lazy as _

from integrations import editing
from integrations.access import scope
from integrations.admin.base import Section, SectionedAdmin, action, actor_of, user_of
from integrations.admin.base.parts import ApplicationPartForm
from integrations.admin.connection_check import check_response, problems_response
from integrations.admin.mcp_sign_in import McpButtons, sign_in_facts
from integrations.admin.structure import StructuredField, node_for
from integrations.connectors import KINDS, connector_class
from integrations.connectors.base import Options
from integrations.models import Connection, Outage
from integrations.templatetags.hub import badge

CHANGE = "integrations.change_connection"


class ConnectionForm(ApplicationPartForm):
    kind = forms.ChoiceField(
        label=_("kind"),
        choices=lambda: [(kind, _(connector_class(kind).label)) for kind in KINDS],
        initial="http",
    )
    settings = StructuredField(node_for(Options), label=_("settings"))

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["kind"] = self.initial.get("kind") or "http"
        connector = connector_class(self.picked("kind") or "http")
        self.takes_certificate = connector.takes_certificate
        self.takes_credential = bool(connector.login_kinds) or connector.takes_certificate
        self.fields["settings"].widget.node = node_for(connector.Settings)
        self.fields["url"].help_text = connector.example_url and _("Such as %s") % connector.example_url
        self.fields["credential"].help_text = _("Passwords and tokens are kept under Security, never here.")
        self.mcp_facts = sign_in_facts(self.request, self.instance) if self.picked("kind") == "mcp" else None


@admin.register(Connection)
class ConnectionAdmin(McpButtons, SectionedAdmin):
    empty_icon = "cable"
    empty_state = _("Add an Application first. Then add a Connection, which says how to reach that system.")
    form = ConnectionForm
    list_display = ["code", "application", "kind_label", "url", "status"]
    list_filter = ["application", "writes_frozen"]
    search_fields = ["code", "application__code", "kind", "url"]
    sections = [
        Section(_("Connection"), ("application", "code", "kind", "description")),
        Section(
            _("How to reach it"),
            ("url", "credential", "certificate", "settings"),
            template="hub/connection/reach.html",
        ),
        Section(_("Limits"), ("timeout_seconds", "concurrency", "rate_per_second")),
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        outage = Outage.objects.filter(connection=OuterRef("pk"), ended_at=None)
        return super().get_queryset(request).annotate(unreachable=Exists(outage))

    @admin.display(description=_("kind"), ordering="kind")
    def kind_label(self, connection: Connection) -> str:
        return str(_(connection.connector.label))

    @admin.display(description=_("status"))
    def status(self, connection: Any) -> str:
        marks = [
            (connection.writes_frozen, _("Writes frozen"), "red"),
            (connection.application.offline, _("Offline"), "orange"),
            (connection.unreachable, _("Unreachable"), "orange"),
        ]
        badges = [(badge(text, tone),) for applies, text, tone in marks if applies]
        return format_html_join(" ", "{}", badges) or self.get_empty_value_display()

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], **kwargs: Any
    ) -> HttpResponse:
        if kwargs["change"] and kwargs["obj"].writes_frozen:
            context["alarm"] = _("Writes are frozen: nothing is written through this Connection.")
        return super().render_change_form(request, context, **kwargs)

    @action(
        _("Freeze writes"),
        permission=CHANGE,
        icon="block",
        confirm=_("New writes through this Connection will be refused, and waiting ones cancelled."),
        when=lambda connection: not connection.writes_frozen,
        danger=True,
        bulk=True,
    )
    def freeze(self, request: HttpRequest, connection: Connection) -> Any:
        _set_frozen(request, connection, True)

    @action(
        _("Allow writes"),
        permission=CHANGE,
        icon="play_arrow",
        confirm=_("Writes through this Connection will be sent again. Cancelled ones stay cancelled."),
        when=lambda connection: connection.writes_frozen,
        bulk=True,
    )
    def unfreeze(self, request: HttpRequest, connection: Connection) -> Any:
        _set_frozen(request, connection, False)
        return _("Writes are allowed again.")

    def draft_kind(self, request: HttpRequest, form: Any) -> HttpResponse:
        kept = {name: form[name].value() for name in ("kind", "url", "credential", "certificate")}
        fresh = type(form)(instance=form.instance, initial=kept | {"settings": {}})
        return render(request, "hub/connection/reach.html", {"form": fresh})

    def draft_check(self, request: HttpRequest, form: Any) -> HttpResponse:
        if not form.is_valid():
            return problems_response(request, form.problems())
        connection = form.instance
        if not connection.pk and not scope.controls(
            user_of(request), "integrations.add_connection", connection.application
        ):
            return problems_response(request, [str(_("Your Role does not allow this."))])
        return check_response(request, connection)


@transaction.atomic
def _set_frozen(request: HttpRequest, connection: Connection, frozen: bool) -> None:
    current = Connection.objects.select_for_update().order_by("pk").get(pk=connection.pk)
    current.writes_frozen = frozen
    editing.save(actor_of(request), current)
