import time
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied, ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from audit.log import record
from integrations.admin.base import ConfigAdmin, ConfigForm, actor_of
from integrations.admin.secret_fields import say_it_is_stored, secret_field
from integrations.ai.client import AiError, ask
from integrations.language import english
from integrations.models import HubSettings


class HubSettingsForm(ConfigForm):
    new_key = secret_field(_("API key"))
    forget_key = forms.BooleanField(label=_("Remove the stored key"), required=False)

    class Meta:
        help_texts = {
            "ai_base_url": _(
                "Any server that speaks OpenAI's Chat Completions, such as http://127.0.0.1:8080/v1."
            ),
            "ai_tool_description_enabled": _(
                "Sends the AI a Definition's descriptions, code and input contract; "
                "never a Connection, a credential or a message."
            ),
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["new_key"].help_text = _("Stored encrypted. A local server often needs none.")
        if self.instance.ai_api_key:
            say_it_is_stored(self.fields["new_key"])

    def clean(self) -> dict[str, Any]:
        data, stored = self.cleaned_data, HubSettings.load()
        if data.get("new_key") or data.get("forget_key"):
            self.instance.ai_api_key = data.get("new_key", "")
        elif stored.ai_api_key and data.get("ai_base_url", stored.ai_base_url) != stored.ai_base_url:
            self.add_error("new_key", _("Enter the key again, or remove it, to change the address."))
        return data

    def place_error(self, name: str, problem: ValidationError) -> None:
        super().place_error("new_key" if name == "ai_api_key" else name, problem)


@admin.register(HubSettings)
class HubSettingsAdmin(ConfigAdmin):
    """One page. Its row is stored by the first save."""

    form = HubSettingsForm
    change_form_after_template = "ai/test_button.html"

    class Media:
        css = {"all": ["security/security.css"]}

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        key, switches = [], ["ai_tool_description_enabled", "configuration_server_enabled"]
        if self.has_change_permission(request, obj):
            key = ["new_key", "forget_key"] if HubSettings.load().ai_api_key else ["new_key"]
        return [
            (_("MCP servers"), {"fields": ["integration_server_enabled"]}),
            (_("AI"), {"fields": ["ai_base_url", "ai_model", *key, *switches]}),
        ]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def get_object(self, request: HttpRequest, object_id: str, from_field: Any = None) -> Any:
        if object_id == "1" and not HubSettings.objects.exists():
            return HubSettings()
        return super().get_object(request, object_id, from_field)

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        if not self.has_view_or_change_permission(request):
            raise PermissionDenied
        return redirect(self.url("change", 1))

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], **kwargs: Any
    ) -> HttpResponse:
        context |= {"title": _("Settings"), "subtitle": None, "show_save_and_continue": False}
        return super().render_change_form(request, context, **kwargs)

    def response_change(self, request: HttpRequest, obj: Any) -> HttpResponse:
        messages.success(request, _("The settings are saved."))
        return redirect(self.url("change", 1))

    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        response = super().changeform_view(request, *args, **kwargs)
        # After the form's transaction, which on SQLite would stop every call while the AI thinks.
        if "_test_ai" in request.POST and response.get("Location") == self.url("change", 1):
            self._test_ai(request)
        return response

    def _test_ai(self, request: HttpRequest) -> None:
        hub, started = HubSettings.load(), time.monotonic()
        try:
            ask(hub, "Answer with one word.", "Say OK.")
        except AiError as error:
            with english():
                record(actor_of(request), "ai_failed", hub, str(error))
            messages.error(request, str(error))
        else:
            record(actor_of(request), "ai_tested", hub, hub.ai_model)
            facts = {"model": hub.ai_model, "seconds": time.monotonic() - started}
            messages.success(request, _("The AI works: %(model)s answered in %(seconds).1f s.") % facts)
