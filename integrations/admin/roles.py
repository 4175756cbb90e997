from typing import Any

from django.contrib import admin
from django.contrib.auth.models import Permission
from django.db.models import Count, QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext

from integrations.access.default_roles import grantable_permissions
from integrations.admin.base import ConfigForm
from integrations.admin.checklists import CheckList, PermissionGrid, permission_label
from integrations.admin.users import GrantingAdmin
from integrations.models import Role


class RoleForm(ConfigForm):
    class Meta:
        widgets = {"interfaces": CheckList, "permissions": PermissionGrid}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        permissions: Any = self.fields.get("permissions")
        if permissions:
            permissions.queryset = permissions.queryset.select_related("content_type")
            self.fields["interfaces"].help_text = _("The permissions below hold on these Interfaces only.")
            permissions.help_text = _(
                "Changing users, Roles, Outbound Credentials or Settings needs all Interfaces."
            )

    def choices(self, name: str, rows: QuerySet[Any]) -> QuerySet[Any]:
        # Whoever may edit a Role may do so on all Interfaces; editing checks what they grant.
        return grantable_permissions() if rows.model is Permission else rows.select_related("application")


@admin.register(Role)
class RoleAdmin(GrantingAdmin):
    empty_icon = "group"
    empty_state = _("Add a Role: a set of permissions, and the Interfaces on which they hold.")
    form = RoleForm
    fields = ["name", "all_interfaces", "interfaces", "permissions"]
    conditional_fields = {"interfaces": "!all_interfaces"}
    list_display = ["name", "reach", "permission_count", "user_count"]
    search_fields = ["name"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        rows = super().get_queryset(request).annotate(users=Count("user")).order_by("name")
        return rows.prefetch_related("interfaces__application", "permissions__content_type")

    def get_fields(self, request: HttpRequest, obj: Any = None) -> list[Any]:
        if obj is None or self.has_change_permission(request, obj):
            return list(self.fields)
        return ["name", "reach", "permission_list"]

    @admin.display(description=_("Interfaces"))
    def reach(self, role: Role) -> Any:
        count = len(role.interfaces.all())
        return _("All") if role.all_interfaces else ngettext("%d Interface", "%d Interfaces", count) % count

    @admin.display(description=_("permissions"))
    def permission_count(self, role: Role) -> int:
        return len(role.permissions.all())

    @admin.display(description=_("permissions"))
    def permission_list(self, role: Role) -> str:
        return " · ".join(str(permission_label(each)) for each in role.permissions.all())

    @admin.display(description=_("users"), ordering="users")
    def user_count(self, role: Any) -> int:
        return role.users
