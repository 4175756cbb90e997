import pytest
from django.urls import reverse
from playwright.sync_api import expect

from integrations.models import Collector, Delivery
from tests import factories
from tests.admin.test_device_panels import oven

pytestmark = pytest.mark.django_db(transaction=True)


def save(page):
    with page.expect_navigation():
        page.locator("[name=_continue]").first.click()


def test_a_decoding_of_the_raw_words_becomes_a_point(page, signed_in, plc):
    plc.set(20, [0x9BD4, 0x436E])
    first = {"name": "first", "table": "coil", "address": 0}
    collector = factories.collector(oven(plc.port), operation={"points": [first]})
    signed_in(reverse("admin:integrations_collector_change", args=[collector.pk]))
    page.get_by_label("Address to read").fill("20")
    page.get_by_label("Address to read").press("Enter")
    expect(page.get_by_text("0x9BD4")).to_be_visible()
    page.get_by_role("button", name="238.6087", exact=True).click()
    save(page)
    added = {"name": "holding_20", "address": 20, "type": "float32", "order": "CDAB"}
    assert Collector.objects.get().operation == {"points": [first, added]}
    assert plc.writes == []


def test_a_browsed_node_is_added_with_its_type(page, signed_in, tank):
    link = factories.connection(f"opc.tcp://127.0.0.1:{tank.port}", kind="opcua")
    first = {"name": "mode", "node": "ns=2;s=Mode", "value": "Remote"}
    parameters = [{"alias": "Count", "type": "integer", "required": True}]
    delivery = factories.delivery(link, operation={"nodes": [first]}, parameters=parameters)
    signed_in(reverse("admin:integrations_delivery_change", args=[delivery.pk]))
    page.get_by_role("button", name="Browse the server").click()
    page.get_by_role("button", name="Tank", exact=True).click()
    page.get_by_role("button", name="Add Count").click()
    save(page)
    added = {"name": "Count", "node": "ns=2;s=Count", "type": "Int16"}
    assert Delivery.objects.get().operation == {"nodes": [first, added]}
