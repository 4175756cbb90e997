from typing import Any

from django import forms
from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.db import models
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.utils.text import capfirst

from integrations.admin.base.scoped import viewable


class PlainNumber(forms.NumberInput):
    def format_value(self, value: Any) -> str | None:
        return super().format_value(int(value) if isinstance(value, float) and value.is_integer() else value)


def plain_field(stored: Any, **options: Any) -> Any:
    """A model field's input, in place of Unfold's widgets, so that every form has one look."""
    if isinstance(stored, models.TextField):
        options["widget"] = forms.Textarea({"rows": 2})
    elif isinstance(stored, models.FloatField):
        options["widget"] = PlainNumber
    elif isinstance(stored, models.DateTimeField):
        options["widget"] = forms.DateTimeInput({"type": "datetime-local"}, "%Y-%m-%dT%H:%M")
    elif stored.many_to_one:
        options["empty_label"] = "—"
    return stored.formfield(**options)


def style(form: forms.BaseForm) -> None:
    """Gives Django's plain widgets the admin's look."""
    for field in form.fields.values():
        if not isinstance(field.widget, forms.CheckboxSelectMultiple | forms.RadioSelect):
            is_switch = isinstance(field.widget, forms.CheckboxInput)
            field.widget.attrs.setdefault("class", "hub-switch" if is_switch else "hub-input")


class ConfigForm(forms.ModelForm):
    """`ConfigAdmin` mixes this into any form it is given, and sets `request`."""

    request: HttpRequest
    read_only = False
    refusal: ValidationError | None = None  # why integrations.editing refused this very submission

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial.update(getattr(self.instance, "restored_members", {}))
        for name, field in self.fields.items():
            field.disabled |= self.read_only
            if isinstance(field, forms.ModelChoiceField) and field.queryset is not None:
                field.queryset = self._with_current(name, field.queryset)
        style(self)

    def choices(self, name: str, rows: QuerySet[Any]) -> QuerySet[Any]:
        """What the user may pick in a related field."""
        return viewable(self.request, rows)

    def _with_current(self, name: str, rows: QuerySet[Any]) -> QuerySet[Any]:
        """A stored choice stays on offer, or saving the form would drop what the user cannot see."""
        offered = self.choices(name, rows)
        current = None if self.instance._state.adding else self.initial.get(name)
        if not current:
            return offered
        kept = [getattr(each, "pk", each) for each in current] if isinstance(current, list) else [current]
        both = rows.filter(Q(pk__in=offered.values("pk")) | Q(pk__in=kept))
        return both.select_related("application") if offered.query.select_related else both

    def picked(self, name: str) -> Any:
        """What a field holds now, or None if that is not valid."""
        try:
            return self.fields[name].clean(self[name].value())
        except ValidationError:
            return None

    def offer_the_only_choice(self, name: str) -> None:
        field: Any = self.fields[name]
        if not self.is_bound and not self.initial.get(name) and len(found := field.queryset[:2]) == 1:
            self.initial[name] = found[0].pk

    def problems(self) -> list[str]:
        """Every error, each under its field's name."""
        return [
            f"{capfirst(self[name].label)}: {text}" if name in self.fields else str(text)
            for name, texts in self.errors.items()
            for text in texts
        ]

    def full_clean(self) -> None:
        super().full_clean()
        if self.refusal and not self.errors:
            self.add_error(None, self.refusal)

    def add_error(self, field: str | None, error: Any) -> None:
        if not hasattr(error, "error_dict"):
            super().add_error(field, error)
            return
        for name, problems in error.error_dict.items():
            for problem in problems:
                self.place_error(name, problem)

    def place_error(self, name: str, problem: ValidationError) -> None:
        """A problem with a field that the form lacks goes on top, under that field's name."""
        if name in self.fields or name == NON_FIELD_ERRORS:
            super().add_error(name, problem)
        else:
            label = capfirst(self.instance._meta.get_field(name).verbose_name)
            super().add_error(None, f"{label}: {' '.join(problem.messages)}")
