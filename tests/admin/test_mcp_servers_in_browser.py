"""Against the real server, with its WebSocket and its pipeline."""

import json

import pytest
from django.contrib.auth.models import User
from playwright.sync_api import expect

from integrations.models import Message
from mcp_server.admin import live, servers
from tests import factories
from tests.admin.browser import sign_in

PARAMETERS = [
    {"alias": "order", "required": True},
    {"alias": "quantity", "type": "integer", "max": 9},
    {"alias": "tags", "type": "list", "items": "string"},
]


@pytest.fixture
def visit(page, hub, monkeypatch):
    monkeypatch.setattr(live, "INTERVAL_SECONDS", 0.1)
    User.objects.create_superuser("root", password="root")
    yield sign_in(page, hub.url, "root")
    page.close()  # before the hub stops, or the page would log its lost socket


def test_a_copied_key_calls_a_tool_whose_counter_moves_until_it_is_switched_off(
    page, hub, destination, visit
):
    factories.collector(factories.connection(destination.url), tool=True)
    visit("/admin/integrations/apikey/add/")
    page.fill("[name=name]", "planner")
    page.get_by_label("MES/ORDERS").check()
    page.press("[name=name]", "Enter")
    page.get_by_role("button", name="Copy key").click()
    expect(page.locator("#hub-toast")).to_have_text("Copied")
    secret = page.evaluate("navigator.clipboard.readText()")

    visit("/mcp-servers")
    page.get_by_role("button", name="Connect via MCP").click()
    page.get_by_role("button", name="VS Code").click()
    snippet = json.loads(page.locator("#connect pre:visible", has_text='"servers"').inner_text())
    assert snippet["servers"]["cms-MES"]["url"] == hub.mcp_url()
    page.keyboard.press("Escape")

    hub.call(secret, "get_order", {"order": "A1"})
    hub.call(factories.api_key("careless"), "get_order", {})
    expect(page.locator("[data-usage]")).to_contain_text(["2", "1", "careless +1", "Failed"])
    expect(page.locator("[data-calls]")).to_have_text("2 calls")
    page.get_by_role("button", name="+1").click()
    expect(page.locator("#usage tbody tr")).to_contain_text(["careless", "planner"])
    page.keyboard.press("Escape")

    page.get_by_role("switch", name="get_order").press("Enter")
    page.get_by_role("button", name="Switch off").click()
    expect(page.get_by_text("get_order is disabled.")).to_be_visible()
    assert "get_order" not in hub.tools(secret)


def test_the_contract_shows_the_listed_schema_and_makes_a_real_call(
    page, hub, destination, visit, monkeypatch
):
    monkeypatch.setattr(servers, "PAGE_SIZE", 1)  # so that the row has to come by scrolling
    link = factories.connection(destination.url)
    factories.collector(link, "A_FIRST", tool=True)
    factories.delivery(link, tool=True, mode="sync", parameters=PARAMETERS)
    key = factories.api_key()
    visit("/mcp-servers")
    page.get_by_text("Does CREATE_ORDER.").click()
    listed = hub.tools(key)["create_order"]["inputSchema"]
    assert json.loads(page.locator("#input-schema").text_content()) == listed

    def call(quantity):
        page.get_by_label("quantity").fill(quantity)
        page.get_by_role("button", name="Call the tool").click()
        page.get_by_role("button", name="Confirm").click()

    page.get_by_role("button", name="Try it").click()
    page.fill("[name=argument-order]", "007")
    page.get_by_label("tags").fill('["rush"]')
    call("10")
    expect(page.locator("output")).to_contain_text("invalid_arguments")
    call("5")
    expect(page.locator("output .hub-badge")).to_have_text("Done")
    assert [each.json for each in destination.received] == [{"order": "007", "quantity": 5, "tags": ["rush"]}]
    assert Message.objects.values_list("origin", "caller_name", "tool").get() == (
        "admin",
        "root",
        "create_order",
    )
