"""Nobody hands out, or takes over, more than they hold."""

from collections.abc import Iterable, Mapping
from typing import Any

from django.contrib.auth.models import Group, Permission, User
from django.contrib.contenttypes.models import ContentType
from django.core.exceptions import PermissionDenied
from django.db.models import Model
from django.utils.translation import gettext as _

from integrations.access.scope import EVERYTHING, Everything, Scope, interfaces_for
from integrations.models import Credential, Role


def authorise(user: User, target: Model, members: Mapping[str, Iterable[Any]] | None = None) -> None:
    """Refuses a Role, user or MCP token that has, or with `members` would have, a right the user lacks.

    Call it before the change is written: afterwards the user may hold what they just granted.
    """
    if reason := why_beyond(user, target, members or {}):
        raise PermissionDenied(reason)


def why_beyond(user: User, target: Model, members: Mapping[str, Iterable[Any]]) -> str | None:
    def related(name: str) -> Iterable[Any]:
        if name in members:
            return members[name]
        return getattr(target, name).all() if target.pk else ()

    if user.is_superuser:
        return None
    if isinstance(target, Credential) and target.user:
        return why_beyond(user, target.user, {})
    if isinstance(target, Role):
        reach = EVERYTHING if target.all_interfaces else frozenset(each.pk for each in related("interfaces"))
        return _why_not_held(user, related("permissions"), reach)
    if isinstance(target, User):
        if target.is_superuser:
            return _("Only a superuser may make, change or act for a superuser.")
        for group in related("groups"):
            if reason := _why_group_is_beyond(user, group):
                return _("The Role %(role)s has more rights than you. %(why)s") % {
                    "role": group,
                    "why": reason,
                }
        return _why_not_held(user, related("user_permissions"), frozenset())
    return None


def _why_group_is_beyond(user: User, group: Group) -> str | None:
    role = group if isinstance(group, Role) else getattr(group, "role", None)
    return why_beyond(user, role, {}) if role else _why_not_held(user, group.permissions.all(), frozenset())


def _why_not_held(user: User, permissions: Iterable[Permission], reach: Scope) -> str | None:
    for permission in permissions:
        name = f"{ContentType.objects.get_for_id(permission.content_type_id).app_label}.{permission.codename}"
        if not user.has_perm(name):
            return _("You do not hold the permission “%s”.") % permission.name
        held = interfaces_for(user, name)
        if not isinstance(held, Everything) and (isinstance(reach, Everything) or not reach <= held):
            return _("You do not hold the permission “%s” on all of these Interfaces.") % permission.name
    return None
