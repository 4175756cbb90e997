from playwright.sync_api import expect

from tests import factories
from tests.admin.test_mcp_servers_in_browser import visit  # noqa: F401 - a fixture
from tests.offers.helpers import listed, read


def test_a_resource_is_typed_in_exposed_counted_and_switched_off(page, hub, visit):  # noqa: F811
    factories.interface()
    first, second = factories.api_key(), factories.api_key("second")
    visit("/admin/mcp_server/resource/add/")
    page.fill("[name=code]", "order")
    page.fill("[name=uri]", "plant://orders/{number}")
    page.fill("[name=text]", "Order\n{{ number }}")
    page.get_by_label("Expose over MCP").check()
    page.press("[name=code]", "Enter")
    page.wait_for_url("**/resource/")

    visit("/admin/mcp-servers/")
    for key in (first, second):
        assert read(hub, key, "plant://orders/7")["text"] == "Order\n7"
    expect(page.locator("[data-calls]")).to_have_text("2 calls")
    page.get_by_role("button", name="+1").click()
    expect(page.locator("#usage")).to_contain_text("second")
    page.keyboard.press("Escape")
    page.get_by_role("switch", name="order").click()
    page.get_by_role("button", name="Switch off").click()
    expect(page.get_by_text("order is disabled.")).to_be_visible()
    assert read(hub, first, "plant://orders/7")["code"] == -32002


def test_a_prompt_is_typed_in_with_its_argument(page, hub, visit):  # noqa: F811
    factories.interface()
    visit("/admin/mcp_server/prompt/add/")
    page.fill("[name=code]", "handover")
    page.evaluate("hub.rows.add('arguments', {name: 'line'})")
    page.fill("[name=template]", "Sum up {{ line }}.")
    page.get_by_label("Expose over MCP").check()
    page.press("[name=code]", "Enter")
    page.wait_for_url("**/prompt/")
    assert listed(hub, factories.api_key(), "prompts") == ["handover"]
