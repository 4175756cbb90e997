"""A form laid out as cards, whose page can ask about what is typed before it is saved."""

from dataclasses import dataclass
from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.urls import URLPattern
from django.views.decorators.http import require_POST

from integrations.admin.base.config import ConfigAdmin

NEW = "new"


@dataclass(frozen=True)
class Section:
    title: Any
    fields: tuple[str, ...] = ()
    note: Any = ""
    template: str = ""  # draws the card's body; with none, the fields stand in a grid
    folded: bool = False  # until a field in it has an error
    only: str = ""  # a model's name
    id: str = ""


class Card:
    def __init__(self, section: Section, form: Any) -> None:
        self.section, self._row = section, form.instance
        self.fields = [form[name] for name in section.fields]
        self.has_errors = any(field.errors for field in self.fields)

    def set_fields(self) -> list[Any]:
        """Those that differ from their default, for a folded card to name."""
        stored = {field.name: field for field in self._row._meta.concrete_fields}
        return [
            field
            for field in self.fields
            if field.name in stored and getattr(self._row, field.name) != stored[field.name].get_default()
        ]


class SectionedAdmin(ConfigAdmin):
    """A method `draft_NAME(request, form)` answers a POST of the unsaved form to <id or new>/draft/NAME/."""

    sections: list[Section]
    change_form_template = "hub/sectioned_form.html"

    def _sections(self) -> list[Section]:
        return [section for section in self.sections if section.only in ("", self.opts.model_name)]

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        return [(section.title, {"fields": section.fields}) for section in self._sections()]

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **kwargs: Any) -> Any:
        """Someone who may only view gets the same fields, disabled: Django would print raw JSON."""
        form = super().get_form(request, obj, change=False, **kwargs)
        form.read_only = obj is not None and not self.has_change_permission(request, obj)
        return form

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], **kwargs: Any
    ) -> HttpResponse:
        form, row = context["adminform"].form, kwargs["obj"]
        context["cards"] = [Card(section, form) for section in self._sections()]
        context["form"] = form
        context["draft_url"] = self.url("draft", row.pk if row else NEW, "-").removesuffix("-/")
        return super().render_change_form(request, context, **kwargs)

    def get_urls(self) -> list[URLPattern]:
        draft = self.route("<str:object_id>/draft/<str:name>/", require_POST(self._draft_view), "draft")
        return [draft, *super().get_urls()]

    def _draft_view(self, request: HttpRequest, object_id: str, name: str) -> HttpResponse:
        row = None if object_id == NEW else self.row_or_404(request, object_id)
        if not (self.has_change_permission(request, row) if row else self.has_add_permission(request)):
            raise PermissionDenied
        if not (answer := getattr(self, f"draft_{name}", None)):
            raise Http404
        return answer(request, self.get_form(request, row)(request.POST, instance=row))
