"""Upload an OpenAPI file, pick operations, see the diff, apply."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminFileFieldWidget

from integrations import openapi
from integrations.admin.base import actor_of, page, style, viewable
from integrations.admin.pack_review import ReviewPage, packed, unpacked
from integrations.models import Interface
from integrations.models.fields import code_validator
from integrations.packs import PackError


class Upload(forms.Form):
    file = forms.FileField(label=_("OpenAPI file"), widget=UnfoldAdminFileFieldWidget)


class Choices(forms.Form):
    application = forms.CharField(
        label=_("Application"),
        validators=[code_validator],
        help_text=_("Its code. It is created if it does not exist."),
    )
    interface = forms.CharField(
        label=_("Interface"),
        validators=[code_validator],
        help_text=_("Its code. It is created if it does not exist."),
    )
    url = forms.CharField(
        label=_("address"), required=False, help_text=_("Empty means the Connection's, or else the file's.")
    )
    connection = forms.CharField(
        label=_("Connection"),
        required=False,
        validators=[code_validator],
        help_text=_("Its code. Empty means the Interface's, in lower case."),
    )
    # One field for all of them, because Django refuses a request with over 1,000 fields.
    picked = forms.CharField(
        widget=forms.HiddenInput, error_messages={"required": _("Pick at least one operation.")}
    )


@page("import-openapi/", "import_openapi")
class ImportOpenApi(ReviewPage):
    title = _("Import OpenAPI")
    permission = "integrations.add_delivery"
    template_name = "hub/import_openapi.html"
    success_url = "admin:integrations_interface_changelist"
    partial = True
    extra_context = {"upload": Upload}

    def post(self, request: HttpRequest) -> HttpResponse:
        upload = request.FILES.get("file")
        if not upload and "description" not in request.POST:
            return self._show(problems=[_("Choose a file first.")])
        limit = openapi.MAX_BYTES
        file = upload.read(limit + 1) if upload else unpacked(request.POST["description"], limit)
        try:
            description = openapi.Description(file)
        except PackError as error:
            return self._show(problems=error.messages)
        carried_file = request.POST.get("description") or packed(file)
        form, problems = Choices(None if upload else request.POST), []
        if form.is_valid():
            try:
                return self._draft(description, form.cleaned_data | {"description": carried_file})
            except PackError as error:
                problems = error.messages
        return self._pick(description, form, carried_file, [*problems, *form.errors.get("picked", [])])

    def _pick(
        self, description: openapi.Description, form: Choices, file: str, problems: Any
    ) -> HttpResponse:
        style(form)
        interfaces = viewable(self.request, Interface.objects.all())
        known = {"application": "application__code", "interface": "code"}
        for name in known:
            form.fields[name].widget.attrs["list"] = f"known-{name}"
        return self._show(
            description=description,
            left_out=description.unreadable,
            form=form,
            file=file,
            problems=problems,
            picked=set(form.data.get("picked", "").split()),
            known={
                name: sorted(set(interfaces.values_list(path, flat=True))) for name, path in known.items()
            },
        )

    def _draft(self, description: openapi.Description, chosen: dict[str, str]) -> HttpResponse:
        codes = set(chosen["picked"].split())
        draft = openapi.draft(
            actor_of(self.request),
            description,
            chosen["application"],
            chosen["interface"],
            operations=[operation for operation in description.operations if operation.code in codes],
            url=chosen["url"],
            connection=chosen["connection"],
        )
        if not draft.drafted:
            return self._show(left_out=draft.left_out, problems=[_("No operation could be drafted.")])
        step = self.apply if "reviewed" in self.request.POST else self.review
        name = f"{chosen['application']}/{chosen['interface']}"
        return step(draft.pack, chosen, name=name, left_out=draft.left_out, notes=draft.notes)

    def _show(self, **context: Any) -> HttpResponse:
        return self.render_to_response(self.get_context_data(**context))
