"""The screens of resources, resource folders and prompts."""

from base64 import b64encode
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.template.defaultfilters import filesizeformat
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminFileFieldWidget

from integrations import editing
from integrations.admin.base import ConfigForm, Section, SectionedAdmin, action, actor_of
from integrations.admin.structure import StructuredField, node_for
from integrations.templatetags.hub import badge
from mcp_server.models import Offer, Prompt, Resource, ResourceFolder
from mcp_server.models.arguments import Argument, Variable
from mcp_server.models.folder import KINDS
from mcp_server.models.resource import MAX_CONTENT_BYTES
from mcp_server.offers.contents import guessed_type

_NAMING = ("interface", "code", "title", "description")
_EXPOSURE = Section(
    _("Exposure"),
    ("limit_per_minute", "exposed"),
    _("Once exposed, any credential that may read on its Interface can list and use it."),
)


class SourceField(forms.CharField):
    """Kept as it is typed, apart from the line ends that a browser adds."""

    def __init__(self, **options: Any) -> None:
        widget = forms.Textarea({"rows": 7, "spellcheck": "false", "class": "hub-input hub-mono"})
        options.update(widget=widget, strip=False)
        super().__init__(**options)

    def to_python(self, value: Any) -> str:
        return value.replace("\r\n", "\n") if value and not value.isspace() else ""


class TagsField(forms.CharField):
    def prepare_value(self, value: Any) -> str:
        return value if isinstance(value, str) else ", ".join(value or [])

    def to_python(self, value: Any) -> Any:
        return [tag.strip() for tag in (value or "").split(",") if tag.strip()]


class OfferForm(ConfigForm):
    class Meta:
        field_classes = dict.fromkeys(("text", "script", "template"), SourceField)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.offer_the_only_choice("interface")
        self.fields["code"].help_text = _("The name that clients list.")
        self.fields["description"].help_text = _("Agents read this.")


class ResourceForm(OfferForm):
    tags = TagsField(label=_("Tags"), required=False, help_text=_("Separated by commas."))
    upload = forms.FileField(label=_("File"), required=False, widget=UnfoldAdminFileFieldWidget)
    remove_file = forms.BooleanField(label=_("Remove the stored file"), required=False)
    variables = StructuredField(node_for(list[Variable]), label=_("Suggestions for variables"))

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if version := getattr(self.instance, "restored_from", None):
            self.instance.base64 = version.base64
        if stored := self.instance.base64:
            size = filesizeformat(len(stored.rstrip("=")) * 3 // 4)
            self.fields["upload"].help_text = _("A file of %s is stored. Another one replaces it.") % size
        else:
            self.fields["upload"].help_text = _("At most %s.") % filesizeformat(MAX_CONTENT_BYTES)
            self.fields["remove_file"].widget = forms.HiddenInput()

    def clean(self) -> Any:
        given = self.cleaned_data
        if upload := given.get("upload"):
            self.instance.base64 = b64encode(upload.read(MAX_CONTENT_BYTES + 1)).decode()
            if "mime_type" not in self.changed_data:
                given["mime_type"] = guessed_type(upload.name)
        elif given.get("remove_file"):
            self.instance.base64 = ""
        return super().clean()

    def place_error(self, name: str, problem: forms.ValidationError) -> None:
        super().place_error("upload" if name == "base64" else name, problem)


class FolderForm(OfferForm):
    def choices(self, name: str, rows: QuerySet[Any]) -> QuerySet[Any]:
        return super().choices(name, rows.filter(kind__in=KINDS) if name == "connection" else rows)


class PromptForm(OfferForm):
    arguments = StructuredField(node_for(list[Argument]), label=_("Arguments"))


class OfferAdmin(SectionedAdmin):
    list_filter = ["application", "interface", "exposed"]
    list_select_related = ["interface__application"]
    search_fields = ["code", "title", "description", "application__code", "interface__code"]

    @admin.display(description=_("status"), ordering="exposed")
    def status(self, row: Offer) -> str:
        if row.exposed:
            return badge(_("Exposed"), "green")
        return format_html('<span class="hub-muted">{}</span>', _("Not exposed"))

    @action(
        _("Expose"),
        permission=editing.SWITCH_TOOLS,
        icon="visibility",
        confirm=_("Any agent whose credential may read on the Interface can use the saved version at once."),
        when=lambda row: not row.exposed,
        bulk=True,
    )
    def expose(self, request: HttpRequest, row: Offer) -> str:
        return _("%s is enabled.") % editing.switch_tool(actor_of(request), row, True).code

    @action(
        _("Switch off"),
        permission=editing.SWITCH_TOOLS,
        icon="visibility_off",
        when=lambda row: row.exposed,
        bulk=True,
    )
    def switch_off(self, request: HttpRequest, row: Offer) -> str:
        return _("%s is disabled.") % editing.switch_tool(actor_of(request), row, False).code


@admin.register(Resource)
class ResourceAdmin(OfferAdmin):
    form = ResourceForm
    empty_icon = "description"
    empty_state = _("Add a Resource: a text, a file or a script's result that agents can read.")
    list_display = ["code", "interface", "uri", "mime_type", "status"]
    search_fields = [*OfferAdmin.search_fields, "uri"]
    sections = [
        Section(_("Resource"), (*_NAMING, "uri", "mime_type", "category", "tags")),
        Section(_("Content"), ("text", "upload", "remove_file", "script"), _("A text, a file or a script.")),
        Section(_("Suggestions for variables"), ("variables",), _("For a URI template."), folded=True),
        _EXPOSURE,
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        rows = super().get_queryset(request)
        return rows.defer("text", "base64") if request.path == self.url("changelist") else rows


@admin.register(ResourceFolder)
class FolderAdmin(OfferAdmin):
    form = FolderForm
    empty_icon = "folder_open"
    empty_state = _("Add a remote, file or HTTP Connection first. Then add a folder to offer its documents.")
    list_display = ["code", "interface", "connection", "shared_account", "status"]
    list_select_related = [*OfferAdmin.list_select_related, "connection__application"]
    sections = [
        Section(_("Resource folder"), _NAMING),
        Section(_("Documents"), ("connection", "path", "script", "shared_account")),
        Section(_("Limits"), ("max_entries", "max_document_bytes"), folded=True),
        _EXPOSURE,
    ]


@admin.register(Prompt)
class PromptAdmin(OfferAdmin):
    form = PromptForm
    empty_icon = "chat"
    empty_state = _("Add a Prompt: a ready message that a person picks in their MCP client.")
    list_display = ["code", "interface", "title", "status"]
    sections = [
        Section(_("Prompt"), _NAMING),
        Section(_("Arguments"), ("arguments",)),
        Section(_("Messages"), ("template", "script"), _("A template or a script.")),
        _EXPOSURE,
    ]
