from django.contrib import admin
from django.utils.translation import gettext_lazy as _

from integrations.admin.base import ConfigAdmin
from integrations.models import Application


@admin.register(Application)
class ApplicationAdmin(ConfigAdmin):
    empty_icon = "apps"
    empty_state = _("Start here: add an Application for each system that the hub talks to, such as an MES.")
    list_display = ["code", "name", "offline"]
    search_fields = ["code", "name"]
