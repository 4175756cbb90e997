"""The whole way: the official client, a person in Chromium, and a real destination."""

import json

from django.contrib.auth.models import User
from playwright.sync_api import expect

from integrations.models import Definition
from tests import factories
from tests.admin.browser import browser, page, sign_in  # noqa: F401 - fixtures
from tests.configuration.agent import engineer, pack
from tests.official_client import beside_the_browser

GET_ORDER = {
    "code": "GET_ORDER",
    "connection": "api",
    "operation": {"method": "GET", "path": "/orders/{order}"},
    "parameters": [{"alias": "order", "required": True}],
    "tool": {"name": "get_order", "description": "Returns one work order.", "return_content": True},
}


def test_an_ai_builds_a_tool_that_only_a_person_can_put_to_use(page, hub, destination):  # noqa: F811
    def press(name):
        page.get_by_role("button", name=name, exact=True).click()

    def build(collector, **options):
        connections = [{"code": "api", "kind": "http", "url": destination.url}]
        arguments = {"pack": pack(connections=connections, collectors=[collector]), **options}
        answer = beside_the_browser(address, token, lambda client: client.call_tool("apply_pack", arguments))
        return answer.structured_content

    def tools():
        return [
            tool.name
            for tool in beside_the_browser(hub.mcp_url(), key, lambda client: client.list_tools()).tools
        ]

    User.objects.create_superuser("root", password="root")
    visit = sign_in(page, hub.url, "root")
    visit("/admin/integrations/hubsettings/")
    page.get_by_label("MCP configuration server").check()
    press("Save")
    expect(page.get_by_text("The settings are saved.")).to_be_visible()
    engineer()
    visit("/admin/integrations/mcptoken/add/")
    page.fill("[name=name]", "laptop")
    page.select_option("[name=user]", label="ana")
    page.select_option("[name=access]", "both")
    press("Save")
    token = page.locator("#token code").inner_text()
    page.get_by_role("button", name="Configuration server").click()
    snippet = json.loads(page.locator("#connect pre:visible").inner_text())
    address = snippet["mcpServers"]["cms-configuration"]["url"]

    built = build(GET_ORDER)
    assert "cannot expose" in build(GET_ORDER | {"exposed": True})["problems"][0]
    key = factories.api_key(access="read").issued_secret
    assert "get_order" not in tools()

    page.goto(built["admin_urls"]["Collector MES/GET_ORDER"])
    page.locator("#id_active").check()
    page.get_by_label("Expose as MCP tool").check()
    press("Save")
    expect(page.get_by_text("was changed successfully")).to_be_visible()

    destination.answers({"order": "A1", "state": "open"})
    called = beside_the_browser(
        hub.mcp_url(), key, lambda client: client.call_tool("get_order", {"order": "A1"})
    )
    assert called.structured_content["content"] == {"order": "A1", "state": "open"}
    assert [request.path for request in destination.received] == ["/orders/A1"]

    moved = GET_ORDER | {"operation": {"method": "GET", "path": "/v2/orders/{order}"}}
    page.goto(build(moved, note="The MES has moved its orders to version 2.")["proposal_url"])
    expect(page.locator(".diff .green")).to_contain_text("/v2/orders/{order}")
    expect(page.get_by_text("Applying it switches off")).to_contain_text("get_order")
    assert "get_order" in tools()
    press("Apply")
    press("Confirm")
    expect(page.get_by_text("Proposal applied")).to_be_visible()
    assert Definition.objects.get().operation["path"] == "/v2/orders/{order}"
    assert "get_order" not in tools()
