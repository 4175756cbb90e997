"""What follows from a Definition's form as it stands, saved or not."""

import re
from contextlib import suppress
from typing import Any

from django.db.models import Q
from django.http import HttpRequest
from django.urls import reverse
from django.utils import timezone

from integrations.admin.base import public_url, viewable
from integrations.client_snippets import mcp_address
from integrations.connectors.base import Traits
from integrations.models import ApiKey, Credential, Definition, InboundCredential, Interface
from integrations.models.exposure import DEFAULT_LIMIT_PER_MINUTE, NEEDS_CONFIRMATION


def facts_of(request: HttpRequest, form: Any) -> dict[str, Any]:
    """A bound form must have been validated, which puts what is usable of it in its instance."""
    definition, interface = form.instance, form.chosen_interface
    facts: dict[str, Any] = {
        "default_limit": DEFAULT_LIMIT_PER_MINUTE,
        "needs_confirmation": form.has_error("exposed", NEEDS_CONFIRMATION),
        "equipment_write": _writes_to_equipment(definition),
        "fired_by_source": False,
        "suggested_name": "",
    }
    if form.chosen_connection and form.kind_fits:
        definition.connection = form.chosen_connection
        traits = _traits(definition)
        facts["fired_by_source"] = traits.fired_by_source
        facts["equipment_write"] |= traits.equipment_write
    if interface:
        definition.application_id, owner = interface.application_id, interface.application.code
        code = re.sub(r"[^\w-]", "_", definition.code) or "CODE"  # it may be half typed
        api_path = reverse("deliver" if definition.is_delivery else "collect", args=[owner, code])
        facts |= {
            "application": owner,
            "suggested_name": definition.suggest_tool_name(),
            "mcp_address": mcp_address(public_url(request, ""), owner),
            "api_url": public_url(request, api_path),
            "wsdl_url": public_url(request, reverse("webservice", args=[owner]) + "?wsdl"),
        }
    return facts


def _writes_to_equipment(definition: Definition) -> bool:
    return definition.equipment_write or any(each.is_equipment_write for each in definition.destinations())


def _traits(definition: Any) -> Traits:
    """Most kinds can tell them from an unfinished operation too."""
    with suppress(ValueError):
        return definition.traits
    with suppress(AttributeError, TypeError):
        unfinished = definition.operation_class.model_construct(**definition.operation)
        return definition.connection.connector.traits(unfinished)
    return Traits()


def credentials_reaching(
    request: HttpRequest, definition: Definition, interface: Interface | None
) -> list[Any]:
    """The live API Keys and Inbound Credentials that reach it, of those the user may see."""
    if interface is None:
        return []
    needed = Credential.Access.WRITE if definition.is_delivery else Credential.Access.READ
    if not definition.is_delivery and _writes_to_equipment(definition):
        needed = Credential.Access.BOTH
    reaching = Q(interfaces=interface, access__in=[needed, Credential.Access.BOTH])
    found = [
        each
        for model in (ApiKey, InboundCredential)
        for each in viewable(request, model.objects.filter(reaching))
    ]
    return [each for each in found if each.is_live(timezone.now())]
