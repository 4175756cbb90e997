"""A listener must not hear, directly or by way of others, what its own destinations write."""

from graphlib import CycleError, TopologicalSorter
from typing import TYPE_CHECKING, Any

from django.apps import apps
from django.utils.translation import gettext as _

from integrations.connectors.base import Connector

if TYPE_CHECKING:
    from integrations.models import Connection, Definition


def refuse_loops(connection: "Connection", definition: "Definition | None" = None) -> None:
    """Raises ValueError if saving the Definition, or else the Connection, would close a loop."""
    if connection.connector.hears is Connector.hears:
        return
    if definition and not (definition.pk if definition.is_delivery else definition.forward_to):
        return  # nothing leads to a new Delivery yet, or away from this Collector
    stored: Any = apps.get_model("integrations.Definition").objects.select_related(
        "connection", "application"
    )
    collectors = {each.pk: each for each in stored.exclude(forward_to=[])}
    if definition and not definition.is_delivery:
        collectors[definition.pk] = definition
    deliveries = stored.in_bulk({pk for each in collectors.values() for pk in each.forward_to})
    if definition and definition.pk in deliveries:
        deliveries[definition.pk] = definition

    def place(each: "Definition") -> tuple[str, Any]:
        url = connection.url if each.connection_id == connection.pk else each.connection.url
        return url, each.parsed_operation()

    everyone = collectors | deliveries
    places = {
        pk: place(each)
        for pk, each in everyone.items()
        if each.connection.connector.hears is not Connector.hears
    }
    leads_to = {pk: each.forward_to for pk, each in collectors.items() if pk in places}
    for pk in deliveries.keys() & places.keys():
        written = deliveries[pk].connection
        leads_to[pk] = [
            other
            for other, collector in collectors.items()
            if collector.connection.kind == written.kind
            and written.connector.hears(*places[other], *places[pk])
        ]
    try:
        TopologicalSorter(leads_to).prepare()
    except CycleError as cycle:
        path = " → ".join(str(everyone[pk]) for pk in reversed(cycle.args[1]))
        raise ValueError(
            _("This would make a loop, in which a Collector hears its own output: %s.") % path
        ) from None
