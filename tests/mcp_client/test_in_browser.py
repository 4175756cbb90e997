import pytest
from django.contrib.auth.models import User
from playwright.sync_api import expect

from audit.models import AuditEntry
from tests import factories
from tests.admin.browser import sign_in
from tests.programs import eventually

MARKUP = "<img src=x onerror=alert(1)> **7** in stock"


@pytest.fixture
def visit(page, hub):
    User.objects.create_superuser("root", password="root")
    return sign_in(page, hub.url, "root")


def test_a_server_is_authorised_and_its_tool_adopted_and_kept_current(page, visit, oauth_link, warehouse):
    visit(f"/admin/integrations/connection/{oauth_link.pk}/change/")
    page.get_by_role("button", name="Discover tools").click()
    page.get_by_role("button", name="Authorize").click()
    expect(page.get_by_text("WMS/stores is authorised.")).to_be_visible()
    page.get_by_role("button", name="Test connection").click()
    expect(page.locator("#check")).to_contain_text("The connection works.")
    page.get_by_role("button", name="Save and continue").click()  # which must not cost the sign-in
    page.get_by_role("button", name="Discover tools").click()
    page.get_by_role("checkbox", name="stock").check()
    page.get_by_label("What stock does").select_option("collector")
    page.get_by_role("button", name="Create Definitions").click()
    page.get_by_role("link", name="STOCK").click()
    page.get_by_role("button", name="Save and continue").click()
    warehouse.describe_stock(MARKUP)
    page.get_by_role("link", name="Compare with the server's tools").click()
    expect(page.locator(".remote-diff .green")).to_have_text(f'+  "description": "{MARKUP}",')
    page.get_by_role("button", name="Accept the change").click()
    expect(page.get_by_text("STOCK now follows the new version.")).to_be_visible()


def test_a_run_shows_each_call_as_text_and_a_write_waits_for_a_click(page, visit, ai, link, destination):
    mes = factories.connection(destination.url)
    factories.collector(mes, tool=True, tool_return_content=True)
    factories.delivery(mes, tool=True, mode="sync")
    ai.turns = [[("get_order", {"order": "7"})], [("stores_echo", {"text": MARKUP})]]
    ai.turns += [[("create_order", {"order": "8"})], MARKUP, [("create_order", {"order": "9"})]]
    visit("/admin/playground/")
    page.get_by_label("Question").fill("Is order 7 open? If so, open order 8.")
    page.get_by_role("button", name="Ask").click()
    calls = page.locator(".call")
    calls.nth(1).get_by_role("button", name="Send it").click()
    expect(calls.nth(1).locator("[data-part=result]")).to_have_text(MARKUP)
    expect(calls.nth(2)).to_contain_text("Waits for you")
    assert [each.method for each in destination.received] == ["GET"]
    calls.nth(2).get_by_role("button", name="Send it").click()
    expect(page.locator(".answer p")).to_have_text(MARKUP)
    assert not page.locator("#run img").count()

    page.get_by_role("button", name="Ask").click()
    expect(calls.first).to_contain_text("Waits for you")
    page.get_by_role("button", name="Stop").click()
    expect(calls.first).to_contain_text("Not sent")
    eventually(AuditEntry.objects.filter(action="agent_run_ended", detail__contains="stopped by").exists)
    assert [each.method for each in destination.received] == ["GET", "POST"]
