"""No edit puts an equipment write within an agent's reach without a person's word."""

import pytest
from django.core.exceptions import ValidationError

from audit.log import TERMINAL
from integrations.models import Collector, Delivery
from integrations.packs import ToolsWouldChange, export_data, import_pack
from tests import factories


@pytest.fixture
def forwarded(db):
    """An ordinary Delivery, to which an exposed Collector forwards."""
    link = factories.connection()
    delivery = factories.delivery(link)
    factories.collector(link, tool=True, forward_to=[delivery.pk])
    return delivery


def saves_only_when_confirmed(definition):
    with pytest.raises(ValidationError, match="An agent will be able to trigger"):
        factories.saved(definition)
    definition.equipment_write_confirmed = True
    factories.saved(definition)


def test_marking_the_destination_of_a_tool_as_equipment_needs_confirmation(forwarded):
    forwarded.equipment_write = True
    saves_only_when_confirmed(forwarded)
    later = Delivery.objects.get()
    later.description = "Nobody is asked again."
    factories.saved(later)


def test_each_further_equipment_destination_needs_its_own_confirmation(forwarded):
    for code in ("OVEN", "PRESS"):
        collector = Collector.objects.get()
        collector.forward_to.append(factories.delivery(forwarded.connection, code, equipment_write=True).pk)
        saves_only_when_confirmed(collector)


def test_a_pack_that_marks_it_names_the_tool_and_can_switch_it_off(forwarded):
    pack = export_data(TERMINAL)
    pack["applications"][0]["interfaces"][0]["deliveries"][0]["equipment_write"] = True
    with pytest.raises(ToolsWouldChange, match="get_order"):
        import_pack(TERMINAL, pack)
    import_pack(TERMINAL, pack, switch_off_tools=True)
    assert (Delivery.objects.get().equipment_write, Collector.objects.get().exposed) == (True, False)


def test_the_form_does_not_say_that_a_read_key_reaches_a_collector_that_writes(admin_client):
    link = factories.connection()
    collector = factories.collector(link, forward_to=[factories.delivery(link, equipment_write=True).pk])
    for access in ("read", "both"):
        factories.api_key(access, access=access)
    form = admin_client.get(f"/admin/integrations/collector/{collector.pk}/change/")
    assert [key.name for key in form.context["credentials"]] == ["both"]
