"""Fields that take a secret and never show one, not even the one that was just typed."""

from typing import Any

from django import forms
from django.utils.translation import gettext as _


class SecretLines(forms.Textarea):
    def format_value(self, value: Any) -> None:
        return None


def secret_field(label: Any, *, lines: bool = False) -> forms.CharField:
    widget = (
        SecretLines({"rows": 6, "autocomplete": "off", "spellcheck": "false"})
        if lines
        else forms.PasswordInput({"autocomplete": "new-password"})
    )
    return forms.CharField(label=label, widget=widget, required=False)


def say_it_is_stored(field: forms.Field) -> None:
    field.widget.attrs["placeholder"] = _("Stored. Leave empty to keep it.")
