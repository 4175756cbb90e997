from django.contrib import admin
from django.utils.translation import gettext_lazy as _

from integrations.admin.base import ConfigAdmin
from integrations.models import Interface


@admin.register(Interface)
class InterfaceAdmin(ConfigAdmin):
    empty_icon = "account_tree"
    empty_state = _("Add an Application first. Then add an Interface to group its Deliveries and Collectors.")
    list_display = ["code", "application"]
    list_filter = ["application"]
    search_fields = ["code", "application__code"]
