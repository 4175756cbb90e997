"""Upload a Pack, see its diff, apply it; export one."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.http import content_disposition_header
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminFileFieldWidget

from integrations.admin.base import Page, actor_of, page, viewable
from integrations.admin.pack_review import ReviewPage, packed, unpacked
from integrations.models import Application
from integrations.packs import PackError, export_pack
from integrations.packs.importing import MAX_BYTES

_EDITED = ("application", "interface", "connection", "delivery", "collector", "outboundcredential")


class UploadForm(forms.Form):
    file = forms.FileField(label=_("Pack file"), widget=UnfoldAdminFileFieldWidget)


@page("packs/", "packs")
class Packs(ReviewPage):
    title = _("Packs")
    permission = "integrations.view_application"
    template_name = "hub/packs.html"
    success_url = "admin:packs"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        applications = viewable(self.request, Application.objects.all())
        return super().get_context_data(
            applications=applications, upload=self._may_import() and UploadForm(), **kwargs
        )

    def _may_import(self) -> bool:
        """Only opens the door: the import authorises each change."""
        wanted = [f"integrations.{verb}_{noun}" for verb in ("add", "change") for noun in _EDITED]
        return any(map(self.request.user.has_perm, wanted))

    def post(self, request: HttpRequest) -> HttpResponse:
        if not self._may_import():
            raise PermissionDenied
        upload = request.FILES.get("file")
        name = upload.name if upload else request.POST.get("name")
        try:
            if upload:
                pack = upload.read(MAX_BYTES + 1)
                return self.review(pack, {"pack": packed(pack), "name": name}, name=name)
            if "pack" in request.POST:
                carried: dict[str, Any] = {"pack": request.POST["pack"], "name": name}
                return self.apply(unpacked(carried["pack"], MAX_BYTES), carried, name=name)
            problems = [str(_("Choose a file first."))]
        except PackError as error:
            problems = error.messages
        return self.render_to_response(self.get_context_data(problems=problems, name=name))


@page("packs/export/", "packs_export")
class Export(Page):
    permission = Packs.permission

    def get(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        codes = request.GET.getlist("application")
        try:
            text = export_pack(actor_of(request), codes)
        except PackError as error:
            messages.error(request, str(error))
            return redirect("admin:packs")
        name = f"{codes[0] if len(codes) == 1 else 'hub'}.pack.yaml"
        headers = {"Content-Disposition": content_disposition_header(True, name)}
        return HttpResponse(text, content_type="application/yaml; charset=utf-8", headers=headers)
