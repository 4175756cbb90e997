"""What a user may see and change: a permission holds on the Interfaces of the Roles that grant it."""

from collections.abc import Container
from typing import Any, TypeVar

from django.contrib.auth.models import User
from django.db.models import Model, QuerySet

from integrations.models import Credential, Interface, McpToken, Role

M = TypeVar("M", bound=Model)

# How each model leads to Interfaces. One that is absent here belongs to the whole hub.
_INTERFACE_PATHS = {
    "interface": "pk",
    "application": "interface",
    "connection": "application__interface",
    "definition": "interface",
    "message": "definition__interface",
    "trigger": "definition__interface",
    "workflow": "interface",
    "workflowinstance": "workflow__interface",
    "toolusage": "definition__interface",
    "traffic": "definition__interface",
    "outage": "connection__application__interface",
    "credential": "interfaces",
    "proposal": "interfaces",
}


class Everything(Container[int]):
    def __contains__(self, interface_id: object) -> bool:
        return True


EVERYTHING = Everything()
Scope = frozenset[int] | Everything


def interfaces_for(user: User, permission: str) -> Scope:
    """`permission` is written "app.codename". Remembered on the user object, as Django does."""
    if not user.is_active:
        return frozenset()
    if user.is_superuser:
        return EVERYTHING
    known: dict[str, Scope] = user.__dict__.setdefault("_interface_scopes", {})
    if permission not in known:
        app_label, codename = permission.split(".")
        roles = Role.objects.filter(
            user=user, permissions__codename=codename, permissions__content_type__app_label=app_label
        )
        grants = list(roles.values_list("all_interfaces", "interfaces"))
        everywhere = any(all_interfaces for all_interfaces, _ in grants)
        known[permission] = EVERYTHING if everywhere else frozenset(pk for _, pk in grants if pk)
    held, bound = known[permission], user.__dict__.get("_bound", EVERYTHING)
    if isinstance(bound, Everything):
        return held
    return bound if isinstance(held, Everything) else held & bound


def confine(user: User, permission: str) -> None:
    """From now on this user object holds each of its permissions only where it also holds this one."""
    user.__dict__["_bound"] = interfaces_for(user, permission)


def visible(queryset: QuerySet[M], user: User, permission: str) -> QuerySet[M]:
    """The rows that touch at least one Interface on which the user has the permission."""
    scope, path = interfaces_for(user, permission), _path(queryset.model)
    if isinstance(scope, Everything):
        return queryset
    if path is None:
        return queryset if user.has_perm(permission) else queryset.none()
    if queryset.model is McpToken:  # it has no Interfaces of its own
        return queryset.filter(user=user) if user.has_perm(permission) else queryset.none()
    if _is_shared(queryset.model):
        touching = queryset.model._base_manager.filter(**{f"{path}__in": scope})
        return queryset.filter(pk__in=touching.values("pk"))
    return queryset.filter(**{f"{path}__in": scope})


def controls(user: User, permission: str, target: Model) -> bool:
    """Whether the user has the permission on every Interface that the stored `target` bears on.

    Something of the whole hub, such as a Role, needs the permission on all Interfaces.
    """
    scope, path = interfaces_for(user, permission), _path(type(target))
    if isinstance(scope, Everything):
        return True
    if isinstance(target, Credential) and target.kind == Credential.Kind.MCP_TOKEN:
        return target.user_id == user.pk and user.has_perm(permission)
    if path is None:
        return False
    touched = set(type(target)._base_manager.filter(pk=target.pk).values_list(path, flat=True))
    return bool(touched) and touched <= scope


def register(model: type[Model], path_to_interface: str) -> None:
    _INTERFACE_PATHS[str(model._meta.model_name)] = path_to_interface


def _path(model: type[Model]) -> str | None:
    concrete: Any = model._meta.concrete_model
    return _INTERFACE_PATHS.get(concrete._meta.model_name)


def _is_shared(model: type[Model]) -> bool:
    """Whether a row can lead to several Interfaces, so that a plain join would repeat it."""
    for step in str(_path(model)).split("__"):
        if model is Interface:
            return False
        field: Any = model._meta.get_field(step)
        if field.one_to_many or field.many_to_many:
            return True
        model = field.related_model
    return False
