"""Upload a Pack, see its diff, apply it; export one."""

import hashlib
import zlib
from base64 import b64decode, b64encode
from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import BadRequest, PermissionDenied
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.http import content_disposition_header
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminFileFieldWidget

from integrations.admin.base import Page, actor_of, page, viewable
from integrations.models import Application
from integrations.packs import PackError, Result, export_pack, import_pack
from integrations.packs.importing import MAX_BYTES

CHANGES_SHOWN = 300  # in a block each; the rest share one
_EDITED = ("application", "interface", "connection", "delivery", "collector", "outboundcredential")


class UploadForm(forms.Form):
    file = forms.FileField(label=_("Pack file"), widget=UnfoldAdminFileFieldWidget)


@page("packs/", "packs")
class Packs(Page):
    title = _("Packs")
    permission = "integrations.view_application"
    template_name = "hub/packs.html"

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
                return self._preview(upload.read(MAX_BYTES + 1), name)
            if "pack" in request.POST:
                return self._apply(_unpacked(request.POST["pack"]), name)
            problems = [str(_("Choose a file first."))]
        except PackError as error:
            problems = error.messages
        return self.render_to_response(self.get_context_data(problems=problems, name=name))

    def _preview(self, pack: bytes, name: str | None) -> HttpResponse:
        result = import_pack(actor_of(self.request), pack, dry_run=True)
        context = self.get_context_data(
            name=name,
            result=result,
            shown=result.changes[:CHANGES_SHOWN],
            named=result.changes[CHANGES_SHOWN:],
            pack=b64encode(zlib.compress(pack)).decode(),
            reviewed=_fingerprint(result),
        )
        return self.render_to_response(context)

    def _apply(self, pack: bytes, name: str | None) -> HttpResponse:
        """Applies the diff that was reviewed, or nothing."""
        switch_off = "switch_off_tools" in self.request.POST
        with transaction.atomic():
            result = import_pack(actor_of(self.request), pack, switch_off_tools=switch_off)
            as_reviewed = _fingerprint(result) == self.request.POST.get("reviewed")
            transaction.set_rollback(not as_reviewed)
        if not as_reviewed:
            messages.warning(self.request, _("The configuration changed meanwhile. Review the diff again."))
            return self._preview(pack, name)
        messages.success(self.request, _("Pack applied: %s") % result.summary)
        if names := ", ".join(result.tools_switched_off):
            messages.warning(self.request, _("Switched off until someone exposes them again: %s.") % names)
        if names := ", ".join(result.secrets_to_set):
            messages.warning(
                self.request, _("Set the secret and hosts under Outbound Credentials: %s.") % names
            )
        return redirect("admin:packs")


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


def _unpacked(carried: str) -> bytes:
    """The page carries the file from the diff to Apply, so that any process can take either request."""
    try:
        return zlib.decompressobj().decompress(b64decode(carried), MAX_BYTES + 1)
    except (ValueError, zlib.error):
        raise BadRequest from None


def _fingerprint(result: Result) -> str:
    return hashlib.sha256("\n".join([result.diff, *result.tools_switched_off]).encode()).hexdigest()
