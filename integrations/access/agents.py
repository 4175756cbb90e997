"""What an AI may do to configuration: draft freely, propose changes to what is in use, and nothing else."""

from typing import Any

from django.core.exceptions import PermissionDenied
from django.db.models import Model, Q, QuerySet
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from audit.log import Actor, via_text
from integrations.exposable import exposable_models
from integrations.models import Application, Connection, Definition, Interface, Message, Trigger, Workflow
from integrations.models.application import ApplicationPart

CONFIGURE = "integrations.configure_over_mcp"

AGENT = "mcp"
PROPOSAL = "proposal"  # an agent wrote it, and a person has read it
DOORS = (AGENT, PROPOSAL)

# How a row is reached from a Definition, a resource or a prompt.
_HOLDERS: dict[type[Model], str] = {
    Application: "application",
    Interface: "interface",
    Connection: "connection",
}


class NeedsReview(PermissionDenied):
    """An agent cannot make this change, but may propose it."""


def authorise(actor: Actor, stored: Model | None, row: Any, changed: list[str]) -> None:
    """Raises PermissionDenied for what no agent may write, even if a person would apply it."""
    if actor.via not in DOORS:
        return
    if not isinstance(row, Application | ApplicationPart):
        raise PermissionDenied(
            _("An agent cannot change %s: a person does that in the admin.") % row._meta.verbose_name_plural
        )
    if stored is None and getattr(row, "active", False):
        raise PermissionDenied(_("What an agent creates starts inactive."))
    if "webservice" in changed and getattr(row, "webservice", False):
        raise PermissionDenied(_("Only a person enables the WebService (WSDL), in the admin."))
    if isinstance(row, Connection):
        _refuse_new_hosts(row)
    if actor.via == AGENT and (reason := why_review(stored, row)):
        raise NeedsReview(f"{row}: {_(reason)}")


def _refuse_new_hosts(connection: Connection) -> None:
    addresses = connection.connector.addresses(connection.url, connection.parsed_settings())
    for credential in filter(None, (connection.credential, connection.certificate)):
        if credential.secret and (reason := credential.why_unusable(addresses)):
            raise PermissionDenied(_("%s Only a person adds a host to it.") % reason)


def why_review(stored: Any, row: Any) -> str | None:
    """Why a person must see this change first: a sentence that is not translated yet."""
    if stored is not None and (reason := why_in_use(stored)):
        return reason
    if stored is not None and getattr(row, "active", False):
        return gettext_noop("It would become active.")
    if isinstance(row, Connection) and any(
        each.credential_id or each.certificate_id for each in filter(None, (stored, row))
    ):  # even at an allowed host, the address decides who gets the secret, and whether over TLS
        return gettext_noop("It signs in with a stored Outbound Credential.")
    if isinstance(row, Connection) and "mcp" in (row.kind, stored and stored.kind):
        return gettext_noop("An MCP Connection is used without any Definition, and can hold a sign-in.")
    if isinstance(row, Definition) and row.ordering_group:
        group = Definition.objects.filter(application=row.application_id, ordering_group=row.ordering_group)
        if _why_any_in_use(group):
            return gettext_noop("It shares its ordering group with a Delivery that is in use.")
    return None


def is_own_draft(connection: Connection) -> bool:
    """An agent wrote it last, and no person has put it to use."""
    last_reason = connection.history.values_list("history_change_reason", flat=True).first()
    return last_reason == via_text(AGENT) and not why_in_use(connection)


def why_in_use(stored: Any) -> str | None:
    if getattr(stored, "exposed", False):
        return gettext_noop("It is exposed to agents.")
    if getattr(stored, "active", False):
        return gettext_noop("It is active.")
    if isinstance(stored, Definition):
        return _why_any_in_use(Definition.objects.filter(pk=stored.pk))
    if isinstance(stored, Workflow):
        firing = Definition.objects.filter(pk__in=[each.pk for each in stored.deliveries()])
        if stored.instances.exists() or _why_any_in_use(firing):
            return gettext_noop("It has instances, or a Delivery that is in use fires its events.")
    elif field := _HOLDERS.get(type(stored)):
        held = Q(**{field: stored.pk})
        models = [model for model in exposable_models() if hasattr(model, field)]
        if any(model.objects.filter(held, exposed=True).exists() for model in models):
            return gettext_noop("Something that is exposed to agents depends on it.")
        if _why_any_in_use(Definition.objects.filter(held)):
            return gettext_noop("A Definition that is in use depends on it.")
    elif not (hasattr(stored, "active") or hasattr(stored, "exposed")):
        return gettext_noop("The hub cannot tell whether it is in use.")  # a model that has no case above
    return None


def _why_any_in_use(definitions: QuerySet[Definition]) -> str | None:
    live = Q(active=True) | Q(exposed=True)
    if definitions.filter(live).exists():
        return gettext_noop("It is active.")
    ids = set(definitions.values_list("pk", flat=True))
    if Trigger.objects.filter(active=True, definition__in=ids).exists():
        return gettext_noop("An active Trigger fires it.")
    # Waiting ones would go wherever it points by then; settled ones have a retention, and a set of readers.
    if Message.objects.filter(definition__in=ids).exists():
        return gettext_noop("It has stored messages.")
    forwarded_to = Definition.objects.filter(live).exclude(forward_to=[]).values_list("forward_to", flat=True)
    if any(ids.intersection(each) for each in forwarded_to):
        return gettext_noop("A Collector that is in use forwards to it.")
    return None
