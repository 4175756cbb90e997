from typing import Any

from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext_lazy as _

from integrations.admin.base import Section, SectionedAdmin, public_url
from integrations.admin.base.related import related_lists
from integrations.client_snippets import mcp_address
from integrations.models import Application, Connection, Interface
from integrations.templatetags.hub import badge


@admin.register(Application)
class ApplicationAdmin(SectionedAdmin):
    empty_icon = "apps"
    empty_state = _("Start here: add an Application for each system that the hub talks to, such as an MES.")
    list_display = ["code", "name", "status"]
    list_filter = ["offline"]
    search_fields = ["code", "name"]
    sections = [Section(_("Application"), ("code", "name", "description", "offline"))]

    @admin.display(description=_("status"), ordering="offline")
    def status(self, application: Application) -> str:
        return badge(_("Offline"), "orange") if application.offline else badge(_("Online"), "green")

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], **kwargs: Any
    ) -> HttpResponse:
        if kwargs["change"]:
            application = kwargs["obj"]
            context["address"] = mcp_address(public_url(request, ""), application.code)
            context["related"] = related_lists(request, application, Interface, Connection)
        return super().render_change_form(request, context, **kwargs)
