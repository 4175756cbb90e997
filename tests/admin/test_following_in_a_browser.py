from django.contrib.auth.models import User
from playwright.sync_api import expect

from audit.log import Actor
from integrations.models import Application, Message
from integrations.pipeline import actions
from tests import factories
from tests.admin.browser import sign_in
from tests.hub import reaches
from tests.message_rows import message


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_an_operator_follows_an_agents_call_from_approval_to_done(page, hub, destination):
    factories.delivery(factories.connection(destination.url), tool=True, requires_approval=True)
    factories.user("ana", ["view_message", "operate_message", "approve_message"])
    factories.user("rui", ["view_message", "approve_message"])
    destination.answers({"error": "No such order."}, 400)
    uid = hub.call(factories.api_key("planner"), "create_order", {"order": "WO-1"})["message_id"]

    sign_in(page, hub.url, "ana")
    page.get_by_role("link", name="Awaiting approval").click()
    press(page, "Approve"), press(page, "Confirm")
    reaches(uid, "error")

    page.get_by_role("link", name="Messages").click()
    page.get_by_label("Search").fill("wo-1")
    page.get_by_label("Status").select_option("failed")
    expect(page.get_by_role("img", name="tool create_order, credential planner")).to_be_visible()
    page.get_by_role("link", name="MES/CREATE_ORDER").click()
    expect(page.get_by_text("No such order.")).to_be_visible()

    destination.answers({"ok": True})
    page.get_by_role("link", name="Correct and resend").click()
    page.get_by_label("Input").fill('{"order": "WO-2"}')
    press(page, "Send")
    expect(page.get_by_text("someone else must decide")).to_be_visible()
    actions.approve(Actor(User.objects.get(username="rui"), "admin"), Message.objects.get(parent_uid=uid))
    expect(page.get_by_role("heading", name="Attempt 1")).to_be_visible()  # with no reload
    assert [each.json["order"] for each in destination.received] == ["WO-1", "WO-2"]


def test_a_page_of_messages_is_cancelled_by_keyboard(page, signed_in):
    delivery = factories.delivery(factories.connection())
    for status in ("queued", "retrying", "done"):
        message(delivery, status)
    signed_in("/admin/integrations/message/")
    page.get_by_label("Select this page").press("Space")
    expect(page.get_by_text("Selected: 3")).to_be_visible()
    page.get_by_role("button", name="Cancel message").press("Enter")
    page.get_by_role("button", name="Confirm").press("Enter")
    expect(page.get_by_text("1 left as they were")).to_be_visible()
    assert Message.objects.filter(status="cancelled").count() == 2


def test_a_pack_is_uploaded_applied_and_exported(page, signed_in, tmp_path):
    (pack := tmp_path / "plant.yaml").write_text("pack: 1\napplications: [{code: WMS, name: Warehouse}]\n")
    signed_in("/admin/packs/")
    page.set_input_files("[name=file]", pack)
    press(page, "Show the diff")
    expect(page.get_by_text("+ name: Warehouse")).to_be_visible()
    press(page, "Apply")
    with page.expect_download() as download:
        press(page, "Download")
    assert "name: Warehouse" in download.value.path().read_text()
    assert Application.objects.get().code == "WMS"
