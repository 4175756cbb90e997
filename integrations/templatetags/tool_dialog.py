"""Parts of the tool dialog that other screens show too."""

from typing import Any

from django import template
from django.template.context import RequestContext
from django.utils.translation import gettext as _

from integrations.ai.description import why_unavailable
from integrations.models import Definition, HubSettings

register = template.Library()


@register.inclusion_tag("connect/snippets.html", takes_context=True)
def connect_snippets(context: RequestContext, application_code: str) -> dict[str, Any]:
    from integrations.admin.connect import connect_context  # unfold loads every tag while it is imported

    return connect_context(context.request, application_code)


@register.inclusion_tag("ai/suggest.html")
def suggest_description(definition: Definition | None, field_id: str) -> dict[str, Any]:
    """The sparkle button and its Undo, for the text area with the id `field_id`."""
    reason = why_unavailable(HubSettings.load())
    if not reason and not (definition and definition.pk):
        reason = _("Save first: the suggestion works from what is stored.")
    return {"definition": definition, "field_id": field_id, "reason": reason}
