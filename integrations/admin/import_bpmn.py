"""Upload a BPMN model, see it drawn beside the diff, apply."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminFileFieldWidget

from integrations.access import scope
from integrations.admin.base import style, user_of
from integrations.admin.pack_review import ReviewPage, packed, unpacked
from integrations.models import Interface
from integrations.packs import PackError
from integrations.workflows.document import MAX_BYTES, stored_form
from integrations.workflows.drafting import draft_model
from integrations.workflows.drawing import draw


class Upload(forms.Form):
    interface = forms.ModelChoiceField(Interface.objects.none(), label=_("Interface"))
    file = forms.FileField(label=_("BPMN file"), required=False, widget=UnfoldAdminFileFieldWidget)


class ImportBpmn(ReviewPage):
    """The "add" page of Workflows."""

    title = _("Upload a model")
    permission = "integrations.add_workflow"
    template_name = "hub/workflows/upload.html"
    success_url = "admin:integrations_workflow_changelist"
    partial = True

    def get(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        return self._ask(self._form(initial=request.GET.dict()))

    def post(self, request: HttpRequest) -> HttpResponse:
        form, upload = self._form(data=request.POST), request.FILES.get("file")
        if not upload and "model" not in request.POST:
            return self._ask(form, [_("Choose a file first.")])
        if not form.is_valid():
            return self._ask(form)
        file = upload.read(MAX_BYTES + 1) if upload else unpacked(request.POST["model"], MAX_BYTES)
        interface = form.cleaned_data["interface"]
        step = self.apply if "reviewed" in request.POST else self.review
        try:
            draft = draft_model(file, interface.application.code, interface.code)
            carried = {"interface": interface.pk, "model": packed(file)}
            return step(draft.pack, carried, name=draft.version, draft=draft, drawing=draw(stored_form(file)))
        except PackError as error:
            return self._ask(form, [problem.message for problem in error.problems])

    def _form(self, **given: Any) -> Upload:
        form = Upload(**given)
        choice: Any = form.fields["interface"]
        reach = scope.visible(Interface.objects.all(), user_of(self.request), self.permission)
        choice.queryset = reach.select_related("application")
        style(form)
        return form

    def _ask(self, form: Upload, problems: Any = ()) -> HttpResponse:
        return self.render_to_response(self.get_context_data(form=form, problems=problems))
