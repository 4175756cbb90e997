from typing import Any

from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from integrations.admin.base import SectionedAdmin
from integrations.admin.definition.drafts import DefinitionDrafts
from integrations.admin.definition.facts import credentials_reaching, facts_of
from integrations.admin.definition.form import DefinitionForm
from integrations.admin.definition.listening import listening_of
from integrations.admin.definition.sections import SECTIONS
from integrations.admin.suggestions import suggest_descriptions
from integrations.models import Collector, Definition, Delivery
from integrations.templatetags.hub import badge


class DefinitionAdmin(DefinitionDrafts, SectionedAdmin):
    form = DefinitionForm
    sections = SECTIONS
    change_form_template = "hub/definition/form.html"
    actions = [suggest_descriptions]
    list_filter = ["application", "interface", "exposed", "active"]
    list_select_related = ["interface__application", "connection"]
    search_fields = ["code", "tool_name", "description", "application__code", "interface__code"]

    @admin.display(description=_("Connection"), ordering="connection__code")
    def via(self, definition: Definition) -> str:
        connection = definition.connection
        return format_html(
            '{} <span class="hub-muted">{}</span>', connection.code, _(connection.connector.label)
        )

    @admin.display(description=_("MCP tool"), ordering="tool_name")
    def tool(self, definition: Definition) -> str:
        if definition.exposed:
            return badge(definition.tool_name, "green")
        return format_html('<span class="hub-muted">{}</span>', _("Not exposed"))

    @admin.display(description=_("status"), ordering="active")
    def status(self, definition: Definition) -> str:
        return str(_("Active")) if definition.active else badge(_("Inactive"), "orange")

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], **kwargs: Any
    ) -> HttpResponse:
        form = context["adminform"].form
        context["facts"] = facts_of(request, form)
        context["credentials"] = credentials_reaching(request, form.instance, form.chosen_interface)
        if kwargs["change"]:
            context["stored"] = self.model.objects.get(pk=kwargs["obj"].pk)
            context["listening"] = listening_of(context["stored"])
        return super().render_change_form(request, context, **kwargs)


@admin.register(Delivery)
class DeliveryAdmin(DefinitionAdmin):
    empty_icon = "upload"
    empty_state = _(
        "A Delivery sends data to a system. Add an Interface and a Connection first, then a Delivery."
    )
    list_display = ["code", "interface", "via", "mode", "tool", "status"]


@admin.register(Collector)
class CollectorAdmin(DefinitionAdmin):
    empty_icon = "download"
    empty_state = _("A Collector fetches data. Add an Interface and a Connection first, then a Collector.")
    list_display = ["code", "interface", "via", "tool", "status"]
    list_select_related = [*DefinitionAdmin.list_select_related, "state"]

    @admin.display(description=_("status"), ordering="active")
    def status(self, definition: Definition) -> str:
        listening = listening_of(definition)
        return badge(listening.label, listening.tone) if listening else super().status(definition)
