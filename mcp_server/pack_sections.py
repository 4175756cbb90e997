"""Resources, folders and prompts in a Pack, each inside its Interface."""

from django.utils.translation import gettext_lazy as _

from integrations.packs.keys import Key, Reference
from integrations.packs.sections import DERIVED, InterfaceParts
from mcp_server.models import Prompt, Resource, ResourceFolder
from mcp_server.models.arguments import Argument, Variable

# An agent reads the title and the description, so neither is harmless.
_COMMON = (Key("code"), Key("title"), Key("description"))
_LIMIT = Key("limit_per_minute", kept_without="limit_per_minute")


class Offers(InterfaceParts):
    left_out = {
        "exposed": _("A Pack cannot expose anything: use expose_tool or the admin."),
        **dict.fromkeys(("application", "changed_at"), DERIVED),
    }


class Resources(Offers):
    name = "resources"
    model = Resource
    keys = (
        *_COMMON,
        Key("uri"),
        Key("mime_type"),
        Key("category"),
        Key("tags", holds=list[str]),
        Key("variables", holds=list[Variable]),
        Key("text"),
        Key("base64"),
        Key("script"),
        _LIMIT,
    )


class Folders(Offers):
    name = "folders"
    model = ResourceFolder
    keys = (
        *_COMMON,
        Reference("connection"),
        Key("path"),
        Key("script"),
        Key("shared_account"),
        Key("max_entries"),
        Key("max_document_bytes"),
        _LIMIT,
    )


class Prompts(Offers):
    name = "prompts"
    model = Prompt
    keys = (*_COMMON, Key("arguments", holds=list[Argument]), Key("template"), Key("script"), _LIMIT)
