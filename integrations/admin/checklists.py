"""Widgets for choosing many: a searchable list of boxes, and the grid of a Role's permissions."""

from typing import Any

from django import forms
from django.contrib.auth.models import Permission
from django.template.loader import render_to_string
from django.utils.text import capfirst

VERBS = ("view", "add", "change", "delete")


class CheckList(forms.CheckboxSelectMultiple):
    class Media:
        css = {"all": ["security/security.css"]}
        js = ["security/security.js"]

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> Any:
        return render_to_string("security/checklist.html", {"name": name, "boxes": self.boxes(name, value)})

    def boxes(self, name: str, value: Any) -> list[dict[str, Any]]:
        return [box for _, boxes, _ in self.optgroups(name, self.format_value(value)) for box in boxes]


class PermissionGrid(CheckList):
    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> Any:
        grid: dict[str, dict[str, Any]] = {}
        others = []
        for box in self.boxes(name, value):
            permission = box["value"].instance
            options = permission.content_type.model_class()._meta
            verb, _, noun = permission.codename.partition("_")
            if verb in VERBS and noun == options.model_name:
                grid.setdefault(capfirst(str(options.verbose_name_plural)), dict.fromkeys(VERBS))[verb] = box
            else:
                others.append(box | {"label": permission_label(permission)})
        context = {"name": name, "grid": sorted(grid.items()), "others": others}
        return render_to_string("security/permissions.html", context)


def permission_label(permission: Permission) -> Any:
    """The stored name is English; the model's own is translated."""
    model: Any = permission.content_type.model_class()
    return dict(model._meta.permissions).get(permission.codename, permission.name)
