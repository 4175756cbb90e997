"""A screen that shows only what the user's Roles reach."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from django.contrib import admin, messages
from django.contrib.admin.utils import get_fields_from_path, quote, unquote
from django.core.exceptions import PermissionDenied, ValidationError
from django.db.models import Model, QuerySet
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.urls import URLPattern, path, reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST
from unfold.admin import ModelAdmin

from integrations.access import scope
from integrations.admin.base.actions import Action, actions_of
from integrations.admin.base.requests import refusal_text, user_of
from integrations.models.application import ApplicationPart


def permission_name(verb: str, model: type[Model]) -> str:
    return f"{model._meta.app_label}.{verb}_{model._meta.model_name}"


def viewable(request: HttpRequest, rows: QuerySet[Any]) -> QuerySet[Any]:
    """The rows that the user may view or change, each ready to be shown as text without a query."""
    user, view, change = user_of(request), *(permission_name(verb, rows.model) for verb in ("view", "change"))
    found = scope.visible(rows, user, view)
    if found is not rows and user.has_perm(change):
        found |= scope.visible(rows, user, change)
    return found.select_related("application") if issubclass(rows.model, ApplicationPart) else found


class ScopedFilter(admin.RelatedFieldListFilter):
    def field_choices(self, field: Any, request: HttpRequest, model_admin: Any) -> list[Any]:
        return [(row.pk, str(row)) for row in viewable(request, field.related_model._default_manager.all())]


class ScopedAdmin(ModelAdmin):
    """Read-only, apart from its actions. `ConfigAdmin` adds editing."""

    empty_state: Any = ""  # what to do first
    empty_icon = "inbox"
    change_form_template = "hub/change_form.html"
    list_per_page = 50
    show_facets = admin.ShowFacets.NEVER
    show_full_result_count = False

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        rows = viewable(request, super().get_queryset(request))
        # Django ignores list_select_related on a queryset that already joins something.
        joins = self.list_select_related
        return rows.select_related(*joins) if joins and not isinstance(joins, bool) else rows

    def get_list_filter(self, request: HttpRequest) -> list[Any]:
        return [
            (each, ScopedFilter)
            if isinstance(each, str) and get_fields_from_path(self.model, each)[-1].is_relation
            else each
            for each in super().get_list_filter(request)
        ]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def url(self, view: str, *args: Any) -> str:
        quoted = [*map(quote, args[:1]), *args[1:]]  # the row's id alone: only that is unquoted again
        return reverse(f"admin:{self.opts.app_label}_{self.opts.model_name}_{view}", args=quoted)

    def route(self, pattern: str, view: Any, name: str) -> URLPattern:
        """For `get_urls`: a view behind the sign-in, which `self.url(name, ...)` finds."""
        full_name = f"{self.opts.app_label}_{self.opts.model_name}_{name}"
        return path(pattern, self.admin_site.admin_view(view), name=full_name)

    def get_urls(self) -> list[URLPattern]:
        run = self.route("<str:object_id>/do/<str:name>/", require_POST(self._action_view), "action")
        return [run, *super().get_urls()]

    def row_or_404(self, request: HttpRequest, object_id: str) -> Any:
        if not self.has_view_permission(request):
            raise PermissionDenied
        if (row := self.get_object(request, unquote(object_id))) is None:
            raise Http404
        return row

    @cached_property
    def _actions(self) -> dict[str, Action]:
        return actions_of(type(self))

    def buttons(self, request: HttpRequest, row: Model) -> list[tuple[Action, str]]:
        return [
            (each, self.url("action", row.pk, each.name))
            for each in self._actions.values()
            if each.when(row) and scope.controls(user_of(request), each.permission, row)
        ]

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], **kwargs: Any
    ) -> HttpResponse:
        context["buttons"] = self.buttons(request, kwargs["obj"]) if kwargs["change"] else []
        context["show_history"] = hasattr(self.model, "history")
        return super().render_change_form(request, context, **kwargs)

    def _action_view(self, request: HttpRequest, object_id: str, name: str) -> HttpResponseBase:
        row = self.row_or_404(request, object_id)
        if name not in self._actions:
            raise Http404
        if not scope.controls(user_of(request), self._actions[name].permission, row):
            raise PermissionDenied
        try:
            outcome = self._run(request, self._actions[name], row)
        except (ValidationError, PermissionDenied) as refusal:
            messages.error(request, refusal_text(refusal))
        else:
            if isinstance(outcome, HttpResponseBase):
                return outcome
            if outcome:
                messages.success(request, outcome)
        return redirect(self.url("change", row.pk))

    def _run(self, request: HttpRequest, action: Action, row: Model) -> Any:
        if not action.when(row):
            raise ValidationError(_("“%s” does not apply to it now.") % action.label)
        return getattr(self, action.name)(request, row)

    def get_actions(self, request: HttpRequest) -> dict[str, Any]:
        offered = super().get_actions(request)
        offered.pop("delete_selected", None)  # it would bypass integrations.editing
        for each in self._actions.values():
            if each.bulk and request.user.has_perm(each.permission):
                offered[each.name] = (ScopedAdmin._run_in_bulk, each.name, each.label)
        return offered

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> Any:
        confirmations = {name: str(each.confirm) for name, each in self._actions.items() if each.confirm}
        return super().changelist_view(request, {"confirmations": confirmations} | (extra_context or {}))

    def _run_in_bulk(self, request: HttpRequest, rows: Iterable[Any]) -> None:
        action, done, refused = self._actions[request.POST["action"]], 0, dict[str, int]()
        for row in rows:
            try:
                if not scope.controls(user_of(request), action.permission, row):
                    raise PermissionDenied
                self._run(request, action, row)
                done += 1
            except (ValidationError, PermissionDenied) as refusal:
                refused[refusal_text(refusal)] = refused.get(refusal_text(refusal), 0) + 1
        if done:
            messages.success(
                request, _("%(action)s: %(count)d done.") % {"action": action.label, "count": done}
            )
        for reason, count in list(refused.items())[:10]:
            messages.error(
                request, _("%(count)d left as they were: %(why)s") % {"count": count, "why": reason}
            )
