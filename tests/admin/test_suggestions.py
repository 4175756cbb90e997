import pytest
from django.urls import reverse
from playwright.sync_api import expect

from audit.models import AuditEntry
from integrations.models import Definition
from tests import factories
from tests.ai.scripted import scripted_ai

LIST = "/admin/integrations/delivery/"
REVIEW = reverse("admin:review_descriptions")


@pytest.fixture
def ai(db):
    with scripted_ai() as server:
        server.configure()
        yield server


@pytest.fixture
def tools(db):
    """One in each of two Interfaces."""
    link = factories.connection()
    return [factories.delivery(link, code, within=code, tool=True) for code in ("NEAR", "FAR")]


def descriptions():
    return list(Definition.objects.order_by("pk").values_list("tool_description", flat=True))


def ask_for_all(client, tools):
    chosen = {"action": "suggest_descriptions", "_selected_action": [tool.pk for tool in tools]}
    return client.post(LIST, chosen, follow=True)


@pytest.mark.parametrize(("reach", "allowed"), [("no", []), ("partial", [0]), ("full", [0, 1])])
def test_asking_and_saving_follow_the_users_reach(client, ai, tools, reach, allowed):
    permissions = ["view_delivery"] + ["change_delivery"] * (reach != "no")
    client.force_login(
        factories.user(reach, permissions, [tools[0].interface] if reach == "partial" else None)
    )
    assert ask_for_all(client, tools).text.count("<textarea") == len(allowed)
    for place, tool in enumerate(tools):
        url = reverse("admin:suggest_description", args=[tool.pk])
        assert client.get(url).status_code == client.get(REVIEW).status_code == 405
        assert client.post(url).status_code == (200 if place in allowed else 404)
        client.post(REVIEW, {"accept": tool.pk, f"description-{tool.pk}": "New."})
    assert len(ai.requests) == descriptions().count("New.") == len(allowed)


def test_the_action_says_what_is_off(admin_client, tools):
    assert "No AI is configured" in ask_for_all(admin_client, tools).text


def test_a_refused_description_comes_back_and_the_rest_is_saved(admin_client, tools):
    near, far = (tool.pk for tool in tools)
    form = {"accept": [near, far], f"description-{near}": " ", f"description-{far}": "New."}
    assert [row.definition.pk for row in admin_client.post(REVIEW, form).context["rows"]] == [near]
    assert descriptions() == ["Does NEAR.", "New."]


def test_several_are_suggested_reviewed_and_saved(page, signed_in, ai, tools):
    ai.says("Opens <b>one</b> order.")
    signed_in(LIST)
    page.check("#action-toggle")
    page.select_option("select[name=action]", "suggest_descriptions")
    page.click("button[name=index]")
    near, far = (page.locator("section", has_text=f"MES/{code}") for code in ("NEAR", "FAR"))
    for row in (near, far):
        expect(row.locator("textarea")).to_have_value("Opens <b>one</b> order.")
    assert descriptions() == ["Does NEAR.", "Does FAR."]

    far.get_by_role("button", name="Undo").click()
    expect(far.locator("textarea")).to_have_value("Does FAR.")
    ai.answers(503)
    far.get_by_role("button", name="Suggest with AI").click()
    expect(far.get_by_role("status")).to_contain_text("HTTP 503")
    page.get_by_role("button", name="Save descriptions").click()
    expect(page.get_by_text("1 description was saved.")).to_be_visible()
    assert descriptions() == ["Opens <b>one</b> order.", "Does FAR."]
    assert AuditEntry.objects.filter(action__startswith="ai_").count() == 3


def test_the_sparkle_waits_for_the_first_save_and_says_what_is_off(admin_client, ai, tools):
    def page_says(view):
        text = admin_client.get(f"{LIST}{view}/").text
        return text, "data-suggest-ask disabled" in text

    text, disabled = page_says("add")
    assert disabled and "Save first" in text
    assert not page_says(f"{tools[0].pk}/change")[1]
    ai.configure(ai_tool_description_enabled=False)
    text, disabled = page_says(f"{tools[0].pk}/change")
    assert disabled and "is off under Settings" in text


def test_the_sparkle_fills_the_dialogs_field_until_the_form_is_saved(page, signed_in, ai, tools):
    signed_in(f"{LIST}{tools[0].pk}/change/")
    page.get_by_role("button", name="Configured").click()
    page.get_by_role("button", name="Suggest with AI").click()
    expect(page.locator("#id_tool_description")).to_have_value("Opens a work order.")
    assert descriptions()[0] == "Does NEAR."
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Save", exact=True).click()
    page.wait_for_url(f"**{LIST}")
    assert descriptions()[0] == "Opens a work order."
