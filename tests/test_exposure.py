import pytest
from django.core.exceptions import PermissionDenied, ValidationError
from django.db import IntegrityError

from audit.log import TERMINAL, Actor
from audit.models import AuditEntry
from integrations import editing
from integrations.models import Definition
from tests import factories as make

pytestmark = pytest.mark.django_db


@pytest.fixture
def link():
    return make.connection()


def refusal(action):
    with pytest.raises(ValidationError) as caught:
        action()
    return caught.value.message_dict


def test_switch_is_off_by_default_and_prefills_name_and_limit(link):
    delivery = make.delivery(link, tool_description="Opens an order.")
    assert (delivery.exposed, delivery.tool_name) == (False, "")
    exposed = editing.switch_tool(TERMINAL, delivery, True)
    assert (exposed.tool_name, exposed.tool_limit_per_minute) == ("create_order", 30)
    assert exposed.why_not_listed() is None


def test_derived_name_avoids_names_in_use(link):
    make.collector(link, tool_name="create_order")
    assert make.delivery(link, tool=True).tool_name == "create_order_2"
    assert make.delivery(link, "CMS_MESSAGE_STATUS", tool=True).tool_name == "cms_message_status_2"


def test_description_is_required(link):
    delivery = make.delivery(link, tool_description="  ")
    assert "tool_description" in refusal(lambda: editing.switch_tool(TERMINAL, delivery, True))


@pytest.mark.parametrize("name", ["has space", "x" * 65, "ação", "line\n", "cms_message_status"])
def test_bad_names_are_refused(link, name):
    assert "tool_name" in refusal(lambda: make.delivery(link, tool=True, tool_name=name))


def test_limit_is_any_positive_whole_number(link):
    assert "tool_limit_per_minute" in refusal(lambda: make.delivery(link, tool_limit_per_minute=0))
    assert make.delivery(link, tool=True, tool_limit_per_minute=10**12).tool_limit_per_minute == 10**12


def test_name_is_unique_across_deliveries_and_collectors_even_in_the_database(link):
    make.delivery(link, tool_name="orders")
    assert "tool_name" in refusal(lambda: make.collector(link, tool_name="orders"))
    make.delivery(make.connection(application="ERP"), tool_name="orders")
    blank, other_blank = make.collector(link), make.collector(link, "OTHER")
    assert blank.tool_name == other_blank.tool_name == ""
    with pytest.raises(IntegrityError):
        Definition.objects.filter(pk=blank.pk).update(tool_name="orders")


def test_collector_needs_a_parameter_to_be_switched_on_but_may_lose_it(link):
    assert "exposed" in refusal(lambda: make.collector(link, tool=True, parameters=[]))
    collector = make.collector(link, tool=True)
    collector.parameters = []
    make.saved(collector)
    assert collector.exposed
    assert "Input Parameter" in str(collector.why_not_listed())


def test_inactive_definition_says_why_it_is_not_listed(link):
    assert "inactive" in str(make.delivery(link, tool=True, active=False).why_not_listed())


def test_equipment_write_needs_confirmation_also_through_forwarding(link):
    write = make.delivery(link, equipment_write=True, tool_description="Writes.")
    relay = make.collector(link, forward_to=[write.pk], tool_description="Relays.")
    for definition in (write, relay):
        assert "exposed" in refusal(lambda: editing.switch_tool(TERMINAL, definition, True))  # noqa: B023
        assert editing.switch_tool(TERMINAL, definition, True, confirmed=True).exposed


def test_exposed_tool_cannot_become_an_equipment_write_unconfirmed(link):
    write = make.delivery(link, equipment_write=True)
    relay = Definition.objects.get(pk=make.collector(link, tool=True).pk)
    relay.forward_to = [write.pk]
    assert "exposed" in refusal(lambda: make.saved(relay))


def test_switching_off_keeps_the_fields_and_is_in_the_history(link):
    delivery = make.delivery(link, tool=True)
    operator = make.user(permissions=["switch_mcp_tools"])
    off = editing.switch_tool(Actor(operator, "admin"), delivery, False)
    assert (off.is_disabled_tool, off.tool_name, off.parameters) == (
        True,
        "create_order",
        delivery.parameters,
    )
    assert [(each.exposed, each.history_user) for each in off.history.all()] == [
        (False, operator),
        (True, None),
    ]
    assert AuditEntry.objects.first().action == "tool_switched_off"


@pytest.mark.parametrize("door", ["pack", "mcp"])
def test_only_a_person_exposes(link, door):
    delivery = make.delivery(link, tool_description="Opens an order.")
    with pytest.raises(PermissionDenied):
        editing.switch_tool(Actor(None, door), delivery, True)


def test_switch_permission_is_bounded_by_interface(link):
    delivery = make.delivery(link, tool_description="Opens an order.")
    elsewhere = make.user("rui", ["switch_mcp_tools"], [make.interface(code="QUALITY")])
    editor = make.user("eva", ["change_delivery"])
    delivery.exposed = True
    for person in (elsewhere, editor):
        with pytest.raises(PermissionDenied):
            editing.save(Actor(person, "admin"), delivery)
    assert not Definition.objects.get().exposed
