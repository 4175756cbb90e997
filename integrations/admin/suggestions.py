"""The description suggested by AI: for the sparkle button, and for several rows with a review."""

from typing import Any, NamedTuple

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext

from integrations import editing
from integrations.access import scope
from integrations.admin.base import Page, actor_of, page, refusal_text, user_of
from integrations.ai import description
from integrations.ai.client import AiError
from integrations.models import Definition, HubSettings

MAX_ROWS = 50


class Row(NamedTuple):
    definition: Definition
    text: str
    error: str = ""

    @property
    def field(self) -> str:
        return f"description-{self.definition.pk}"


def _may_edit(request: HttpRequest, definition: Definition) -> bool:
    return scope.controls(user_of(request), editing.permission_for("change", definition), definition)


def _editable(request: HttpRequest, rows: QuerySet[Definition], pk: Any) -> Definition:
    definition = rows.filter(pk=pk).order_by("pk").first() if str(pk).isdecimal() else None
    if definition is None or not _may_edit(request, definition):
        raise Http404
    return definition


def _list_of(definition: Definition) -> str:
    return reverse(f"admin:integrations_{definition.type}_changelist")


def _review(request: HttpRequest, rows: list[Row], fresh: bool) -> HttpResponse:
    context = {
        "title": _("Review the suggested descriptions"),
        "rows": rows,
        "fresh": fresh,
        "back": _list_of(rows[0].definition),
    }
    return TemplateResponse(request, "ai/review.html", admin.site.each_context(request) | context)


@admin.action(description=gettext_lazy("Suggest tool descriptions with AI"), permissions=["change"])
def suggest_descriptions(screen: Any, request: HttpRequest, chosen: QuerySet[Any]) -> HttpResponse | None:
    if reason := description.why_unavailable(HubSettings.load()):
        messages.error(request, reason)
    elif chosen.count() > MAX_ROWS:
        messages.error(request, _("Choose at most %d at a time: each one needs reading.") % MAX_ROWS)
    elif rows := [Row(each, each.tool_description) for each in chosen if _may_edit(request, each)]:
        return _review(request, rows, fresh=True)
    else:
        messages.error(request, _("Your Role does not allow this."))
    return None


@page("descriptions/<int:pk>/suggest/", "suggest_description")
class Suggest(Page):
    permission = None  # it depends on the row
    http_method_names = ["post"]

    def post(self, request: HttpRequest, pk: int) -> HttpResponse:
        definition = _editable(request, Definition.objects.all(), pk)
        try:
            return JsonResponse({"text": description.suggest(actor_of(request), definition)})
        except AiError as error:
            return JsonResponse({"error": str(error)})


@page("descriptions/review/", "review_descriptions")
class SaveReviewed(Page):
    permission = None
    http_method_names = ["post"]

    def post(self, request: HttpRequest) -> HttpResponse:
        saved, refused, back = 0, [], reverse("admin:index")
        for pk in request.POST.getlist("accept"):
            text = request.POST.get(f"description-{pk}", "").replace("\r\n", "\n").strip()
            with transaction.atomic():
                definition = _editable(request, Definition.objects.select_for_update(), pk)
                definition.tool_description, back = text, _list_of(definition)
                try:
                    saved += bool(editing.save(actor_of(request), definition))
                except (ValidationError, PermissionDenied) as refusal:
                    definition.refresh_from_db()
                    refused.append(Row(definition, text, refusal_text(refusal)))
        done = ngettext("%d description was saved.", "%d descriptions were saved.", saved)
        messages.info(request, done % saved)
        return _review(request, refused, fresh=False) if refused else redirect(back)
