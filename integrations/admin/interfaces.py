from typing import Any

from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext_lazy as _

from integrations.admin.base import Section, SectionedAdmin
from integrations.admin.base.parts import ApplicationPartForm
from integrations.admin.base.related import related_lists
from integrations.models import Collector, Delivery, Interface


@admin.register(Interface)
class InterfaceAdmin(SectionedAdmin):
    empty_icon = "account_tree"
    empty_state = _("Add an Application first. Then add an Interface to group its Deliveries and Collectors.")
    form = ApplicationPartForm
    list_display = ["code", "application", "retention_days", "failed_retention_days"]
    list_filter = ["application"]
    search_fields = ["code", "application__code", "description"]
    sections = [
        Section(
            _("Interface"),
            ("application", "code", "description"),
            _("Roles and API Keys give access one Interface at a time."),
        ),
        Section(_("Retention"), ("retention_days", "failed_retention_days")),
    ]

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], **kwargs: Any
    ) -> HttpResponse:
        if kwargs["change"]:
            context["related"] = related_lists(request, kwargs["obj"], Delivery, Collector)
        return super().render_change_form(request, context, **kwargs)
