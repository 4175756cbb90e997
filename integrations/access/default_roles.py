"""The Roles of a new installation. An operator may change or delete them afterwards."""

from typing import Any

from django.apps import apps
from django.contrib.auth.management import create_permissions
from django.contrib.auth.models import Permission
from django.db import connection
from django.db.models import QuerySet

from integrations.models import Installation, Role

_CONFIGURATION = (
    *("application", "interface", "connection", "delivery", "collector", "trigger"),
    *("resource", "resourcefolder", "prompt", "workflow"),
)
VIEWER = {
    *(f"view_{noun}" for noun in _CONFIGURATION),
    "view_message",
    "view_workflowinstance",
    "view_mcp_servers",
    "view_proposal",
}
OPERATOR = VIEWER | {"operate_message", "approve_message"}
DEVELOPER = VIEWER | {
    *(f"{verb}_{noun}" for noun in _CONFIGURATION for verb in ("add", "change", "delete")),
    *("operate_message", "switch_mcp_tools", "decide_proposal", "view_outboundcredential", "view_apikey"),
}


def grantable_permissions() -> QuerySet[Permission]:
    ours = Permission.objects.filter(
        content_type__app_label__in=["integrations", "mcp_server", "audit", "auth"]
    )
    ours = ours.exclude(content_type__model__startswith="historical")
    return ours.exclude(content_type__model__in=["group", "permission"])


def create_default_roles(**kwargs: Any) -> None:
    if Role._meta.db_table not in connection.introspection.table_names() or Installation.objects.exists():
        return
    for app in apps.get_app_configs():
        create_permissions(app, verbosity=0)
    ours = grantable_permissions()
    for name, codenames in (
        ("Admin", None),
        ("Developer", DEVELOPER),
        ("Operator", OPERATOR),
        ("Viewer", VIEWER),
    ):
        role = Role.objects.create(name=f"CMS_{name}", all_interfaces=True)
        role.permissions.set(ours if codenames is None else ours.filter(codename__in=codenames))
