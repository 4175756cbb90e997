from django.contrib.auth.models import User
from playwright.sync_api import expect

from integrations.models import Collector, Connection, Delivery
from tests import factories
from tests.admin.browser import sign_in
from tests.admin.forms import url_of
from tests.official_client import beside_the_browser


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    page.locator("#content").get_by_role("link", name=name).first.click()


def menu(page, name):
    page.locator("#nav-sidebar").get_by_role("link", name=name).click()


def type_in_turn(page, *texts):
    for text in texts:
        page.keyboard.type(text)
        page.keyboard.press("Tab")


def save_and_stay(page):
    with page.expect_navigation():
        press(page, "Save and continue editing")
    expect(page.get_by_text("successfully")).to_be_visible()


def copied(page, button):
    page.evaluate("navigator.clipboard.writeText('')")
    button.click()
    page.wait_for_function("document.getElementById('hub-toast').textContent === 'Copied'")
    return page.evaluate("navigator.clipboard.readText()")


def test_from_an_empty_installation_to_a_called_tool_its_counter_and_its_message(page, hub, destination):
    User.objects.create_superuser("root", password="root")
    sign_in(page, hub.url, "root")
    menu(page, "Applications")
    expect(page.get_by_text("Start here")).to_be_visible()
    follow(page, "Add Application")
    page.get_by_label("Code").fill("MES")
    save_and_stay(page)

    follow(page, "Add Connection")
    page.get_by_label("Code").fill("api")
    page.get_by_label("Address").fill(destination.url)
    press(page, "Test connection")
    expect(page.locator("#check")).to_contain_text("The connection works.")
    save_and_stay(page)

    menu(page, "Interfaces")
    follow(page, "Add Interface")
    page.get_by_label("Code").fill("ORDERS")
    save_and_stay(page)

    follow(page, "Add Delivery")
    page.locator("#id_code").fill("CREATE_ORDER")
    page.get_by_label("Mode").select_option("Synchronous")
    press(page, "Draft from a sample")
    page.get_by_label("A sample of the input").fill('{"order": "A1", "lines": [{"quantity": 2}]}')
    press(page, "Add parameters")
    expect(page.get_by_label("Alias")).to_have_count(3)
    page.get_by_label("Path").fill("/orders")
    press(page, "Preview")
    expect(page.locator("#preview")).to_contain_text(f"{destination.url}/orders")
    page.keyboard.press("Escape")

    page.get_by_label("Expose as MCP tool").check()
    expect(page.get_by_role("button", name="Configure", exact=True)).to_contain_class("orange")
    press(page, "Save")  # blocked: the dialog opens on what is missing
    expect(page.get_by_label("Tool name")).to_have_value("create_order")
    page.get_by_label("Description for the AI").fill("Opens a work order.")
    press(page, "Done")
    expect(page.get_by_role("button", name="Configured")).to_contain_class("green")
    save_and_stay(page)
    address = copied(page, page.locator("#exposed-as").get_by_role("button", name="Copy"))
    assert destination.received == []

    menu(page, "API Keys")
    follow(page, "Add API Key")
    page.fill("[name=name]", "planner")
    page.select_option("[name=access]", "write")
    page.get_by_label("MES/ORDERS").check()
    page.press("[name=name]", "Enter")
    key = copied(page, page.get_by_role("button", name="Copy key"))

    arguments = {"order": "WO-77", "lines": [{"quantity": 3}]}
    result = beside_the_browser(address, key, lambda client: client.call_tool("create_order", arguments))
    assert result.structured_content["status"] == "done"
    assert [each.json for each in destination.received] == [arguments]

    menu(page, "MCP Servers")
    expect(page.locator("[data-usage]")).to_contain_text(["1", "0", "planner"])
    menu(page, "Messages")
    page.locator(f"a[href*='{result.structured_content['message_id']}']").first.click()
    expect(page.locator("#content")).to_contain_text("WO-77")


def test_a_collector_offers_the_switch_with_its_first_parameter_unless_its_source_fires_it(page, signed_in):
    factories.connection()
    factories.connection("mqtt://127.0.0.1:9", code="broker", kind="mqtt")
    signed_in("/admin/integrations/collector/add/")
    page.locator("#id_code").fill("GET")
    page.locator("#id_connection").select_option(label="MES/api")
    expect(page.get_by_label("Method")).to_have_value("GET")
    switch = page.get_by_label("Expose as MCP tool")
    expect(switch).to_be_hidden()
    press(page, "Add parameter")
    page.keyboard.type("order")
    expect(switch).to_be_visible()
    expect(page.locator("#fact-api_url")).to_contain_text("/api/v1/applications/MES/collectors/GET")
    page.locator("#id_connection").select_option(label="MES/broker")
    expect(page.get_by_label("Method")).to_have_count(0)
    expect(switch).to_be_hidden()


def test_nested_parameters_and_rows_are_built_by_keyboard(page, signed_in):
    collector = factories.collector(factories.connection())
    signed_in(url_of(collector))
    page.get_by_role("button", name="Add parameter", exact=True).press("Enter")
    type_in_turn(page, "lines", "L")
    page.locator(".always").get_by_label("Type").press("O")
    page.get_by_role("button", name="Add field").press("Enter")
    type_in_turn(page, "count", "I", " ")
    page.get_by_role("button", name="Move up").press("Enter")
    page.evaluate("hub.rows.add('operation.headers', {key: 'X-Line', value: '007'})")
    with page.expect_navigation():
        page.locator("#id_code").press("Enter")
    stored = Collector.objects.get()
    item = {"type": "object", "fields": [{"alias": "count", "type": "integer", "required": True}]}
    assert stored.parameters == [{"alias": "lines", "type": "list", "items": item}, *collector.parameters]
    assert stored.operation["headers"] == {"X-Line": "007"}

    page.locator("#nav-sidebar").get_by_role("button", name="root").press("Enter")
    page.get_by_role("button", name="Dark").press("Enter")
    expect(page.locator("html")).to_contain_class("dark")


def test_exposing_an_equipment_write_warns_and_asks_first(page, signed_in):
    delivery = factories.delivery(factories.connection(), equipment_write=True, tool_description="Heats.")
    signed_in(url_of(delivery))
    page.get_by_label("Expose as MCP tool").check()
    press(page, "Configured")
    expect(page.locator("#equipment-notice")).to_be_visible()
    page.get_by_label("Tool name").press("Enter")
    press(page, "Save")
    press(page, "Cancel")
    assert not Delivery.objects.get().exposed
    press(page, "Save")
    with page.expect_navigation():
        press(page, "Confirm")
    assert Delivery.objects.get().exposed


def test_marking_a_tool_s_destination_as_equipment_asks_first(page, signed_in):
    link = factories.connection()
    delivery = factories.delivery(link)
    factories.collector(link, tool=True, forward_to=[delivery.pk])
    signed_in(url_of(delivery))
    page.locator("details:has(#id_equipment_write) > summary").click()
    page.locator("#id_equipment_write").check()
    press(page, "Save")
    expect(page.locator("#hub-confirm")).to_contain_text("An agent will be able to trigger")
    with page.expect_navigation():
        press(page, "Confirm")
    assert Delivery.objects.get().equipment_write


def test_freezing_writes_from_the_list_states_its_effect_first(page, signed_in):
    factories.connection()
    signed_in("/admin/integrations/connection/")
    page.locator("[name=_selected_action]").check()
    page.select_option("[name=action]", "freeze")
    page.locator("button[name=index]").click()
    expect(page.locator("#hub-confirm")).to_contain_text("waiting ones cancelled")
    press(page, "Confirm")
    expect(page.locator("#result_list")).to_contain_text("Writes frozen")
    assert Connection.objects.get().writes_frozen
