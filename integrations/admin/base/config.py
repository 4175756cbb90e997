"""A screen that edits configuration, which it does only through integrations.editing."""

from typing import Any

from django.contrib import messages
from django.contrib.admin.utils import flatten_fieldsets
from django.core.exceptions import PermissionDenied, ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.utils.translation import gettext as _

from integrations import editing
from integrations.access import scope
from integrations.admin.base import history
from integrations.admin.base.forms import ConfigForm, plain_field
from integrations.admin.base.requests import actor_of, refusal_text, user_of
from integrations.admin.base.scoped import ScopedAdmin, permission_name


class Refused(Exception):
    """Leaves the view's transaction, so that the form is shown again with nothing changed."""

    def __init__(self, cause: ValidationError | PermissionDenied) -> None:
        self.error = cause if isinstance(cause, ValidationError) else ValidationError(refusal_text(cause))


class ConfigAdmin(ScopedAdmin):
    form: Any = ConfigForm
    show_full_result_count = True

    def _may(self, request: HttpRequest, verb: str, row: Any = None) -> bool:
        permission = permission_name(verb, self.model)
        if row is None:
            return request.user.has_perm(permission)
        return scope.controls(user_of(request), permission, row)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self._may(request, "add")

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self._may(request, "change", obj)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self._may(request, "delete", obj)

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        return plain_field(db_field, **kwargs)

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **kwargs: Any) -> Any:
        form = super().get_form(request, obj, change, **kwargs)
        bases = (form,) if issubclass(form, ConfigForm) else (form, ConfigForm)
        return type(form.__name__, bases, {"request": request, "refusal": getattr(request, "refusal", None)})

    def get_object(self, request: HttpRequest, object_id: str, from_field: Any = None) -> Any:
        row = super().get_object(request, object_id, from_field)
        if row and "version" in request.GET and request.path == self.url("change", row.pk):
            shown = set(flatten_fieldsets(self.get_fieldsets(request, row)))
            history.restore(row, request.GET["version"], shown - set(self.get_readonly_fields(request, row)))
        return row

    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        try:
            return super().changeform_view(request, *args, **kwargs)
        except Refused as refused:
            request.__dict__["refusal"] = refused.error
            return super().changeform_view(request, *args, **kwargs)

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], **kwargs: Any
    ) -> HttpResponse:
        # A form shown again keeps the version it was opened on, until the user is told of a newer one.
        unchecked = None if hasattr(request, "refusal") else request.POST.get("_opened_on")
        context["opened_on"] = unchecked or history.latest_version(kwargs["obj"])
        return super().render_change_form(request, context, **kwargs)

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        names = {field.name for field in self.opts.many_to_many} & form.cleaned_data.keys()
        try:
            if change:
                history.refuse_if_stale(obj, request.POST.get("_opened_on"))
            self.write(request, obj, form, {name: form.cleaned_data[name] for name in names})
        except (ValidationError, PermissionDenied) as cause:
            raise Refused(cause) from None

    def write(self, request: HttpRequest, obj: Any, form: Any, related: dict[str, Any]) -> None:
        editing.save(actor_of(request), obj, related=related)

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        """`write` has set the many-to-many fields, and there are no inlines."""

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Django would load every dependent message, and name rows that are out of the user's reach."""
        return [str(row) for row in objs], {}, set(), []

    def delete_model(self, request: HttpRequest, obj: Any) -> None:
        try:
            editing.delete(actor_of(request), obj)
        except (ValidationError, PermissionDenied) as cause:
            raise Refused(cause) from None

    def delete_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> HttpResponse:
        try:
            return super().delete_view(request, object_id, extra_context)
        except Refused as refused:
            messages.error(request, refusal_text(refused.error))
            return redirect(self.url("change", object_id))

    def _log_nothing(self, *args: Any) -> None:
        """The Audit Log and the history replace Django's own log."""

    log_addition = log_change = log_deletions = _log_nothing

    def history_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> HttpResponse:
        if not hasattr(self.model, "history"):
            return redirect(self.url("change", object_id))
        row = self.row_or_404(request, object_id)
        context = self.admin_site.each_context(request) | {
            "title": _("History"),
            "opts": self.opts,
            "original": row,
            "revert_url": self.has_change_permission(request, row) and self.url("change", row.pk),
            **history.page_of(row, request.GET.get("p")),
        }
        return TemplateResponse(request, "hub/history.html", context)
