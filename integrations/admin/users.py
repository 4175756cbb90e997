from collections.abc import Iterable
from typing import Any

import django.contrib.auth.admin  # noqa: F401 - registers Django's own screens, which ours replace
from django import forms
from django.contrib import admin
from django.contrib.auth import password_validation
from django.contrib.auth.models import Group, User
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from audit.log import record
from integrations.access import granting, scope
from integrations.admin.base import ConfigAdmin, ConfigForm, actor_of, user_of
from integrations.admin.base.scoped import permission_name
from integrations.admin.checklists import CheckList
from integrations.admin.secret_fields import say_it_is_stored, secret_field
from integrations.templatetags.hub import badge

admin.site.unregister([User, Group])

PASSWORDS = ["password1", "password2"]


class GrantingAdmin(ConfigAdmin):
    """A row that has more rights than the user opens read-only."""

    def _may(self, request: HttpRequest, verb: str, row: Any = None) -> bool:
        held = scope.interfaces_for(user_of(request), permission_name(verb, self.model))
        if held is not scope.EVERYTHING:
            return False
        # Asked of the stored row: a refused form leaves its own values on `row`.
        stored = row and self.model.objects.filter(pk=row.pk).first()
        return not (stored and granting.why_beyond(user_of(request), stored, {}))

    def write(self, request: HttpRequest, obj: Any, form: Any, related: dict[str, Any]) -> None:
        """The Audit Log says which rights, and not only that they changed."""
        before = _rights(self.model.objects.filter(pk=obj.pk).first(), related)
        super().write(request, obj, form, related)
        after = _rights(obj, related)
        changes = [f"+{each}" for each in sorted(after - before)] + [
            f"-{each}" for each in sorted(before - after)
        ]
        if changes:
            record(actor_of(request), "rights_changed", obj, ", ".join(changes))


def _rights(holder: Any, relations: Iterable[str]) -> set[str]:
    if holder is None:
        return set()
    flags = {name for name in ("is_superuser", "all_interfaces") if getattr(holder, name, False)}
    members = (each for name in relations for each in getattr(holder, name).all())
    return flags | {getattr(each, "codename", None) or str(each) for each in members}


class UserForm(ConfigForm):
    password1 = secret_field(_("Password"))
    password2 = secret_field(_("Password again"))

    class Meta:
        widgets = {"groups": CheckList}
        labels = {
            "groups": _("Roles"),
            "is_staff": _("May sign in to the admin"),
            "first_name": _("First name"),
            "last_name": _("Last name"),
            "is_superuser": _("Superuser"),
        }
        help_texts = {
            "username": "",
            "is_active": _("When off, the user cannot sign in and their MCP tokens stop working."),
            "is_staff": _("Turn it off for someone who only uses an MCP token."),
            "is_superuser": _("Has every permission on every Interface, whatever the Roles."),
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name in PASSWORDS:
            self.fields[name].strip = False  # type: ignore[attr-defined]
        if self.instance.pk:
            say_it_is_stored(self.fields["password1"])
        if roles := self.fields.get("groups"):
            roles.help_text = _("You can give only a Role whose rights you hold yourself.")

    def choices(self, name: str, rows: QuerySet[Any]) -> QuerySet[Any]:
        return rows.order_by("name")

    def _post_clean(self) -> None:
        super()._post_clean()  # type: ignore[misc]
        password, again = (self.cleaned_data.get(name, "") for name in PASSWORDS)
        try:
            if password != again:
                raise ValidationError(_("The two passwords differ."))
            if password and self.instance.pk == self.request.user.pk:
                raise ValidationError(_("Change your own password from the menu under your name."))
            if password:
                password_validation.validate_password(password, self.instance)
                self.instance.set_password(password)
            elif not self.instance.pk and self.instance.is_staff:
                raise ValidationError(_("Someone who signs in needs a password."))
            elif not self.instance.pk:
                self.instance.set_unusable_password()
        except ValidationError as error:
            self.add_error("password1", error)


@admin.register(User)
class UserAdmin(GrantingAdmin):
    empty_icon = "person"
    empty_state = _("Add a user, and give them a Role.")
    form: type[forms.ModelForm[User]] = UserForm
    list_display = ["username", "full_name", "roles", "state", "last_login"]
    list_filter = ["is_active", "is_superuser"]
    search_fields = ["username", "first_name", "last_name", "email"]
    ordering = ["username"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return super().get_queryset(request).prefetch_related("groups")

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        editable = obj is None or self.has_change_permission(request, obj)
        passwords = [tuple(PASSWORDS)] if editable and obj != request.user else []
        rights = ["groups" if editable else "roles", "is_active", "is_staff"]
        if user_of(request).is_superuser:
            rights.append("is_superuser")
        return [
            (None, {"fields": ["username", ("first_name", "last_name"), "email", *passwords]}),
            (_("Rights"), {"fields": rights}),
        ]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        """Nobody locks themselves out, so the last superuser stays one."""
        return ["is_active", "is_staff", "is_superuser"] if obj == request.user else []

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return obj != request.user and super().has_delete_permission(request, obj)

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        return {"is_staff": True}

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        """A filter such as ?password__startswith= would spell out a hash."""
        return lookup.split("__")[0] in self.list_filter

    @admin.display(description=_("name"))
    def full_name(self, user: User) -> str:
        return user.get_full_name()

    @admin.display(description=_("Roles"))
    def roles(self, user: User) -> str:
        if user.is_superuser:
            return badge(_("Superuser"), "blue")
        return ", ".join(sorted(role.name for role in user.groups.all()))

    @admin.display(description=_("status"), ordering="is_active")
    def state(self, user: User) -> str:
        return badge(_("Active"), "green") if user.is_active else badge(_("Inactive"))
