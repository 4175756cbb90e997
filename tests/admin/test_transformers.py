from decimal import Decimal

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from audit.models import AuditEntry
from integrations.models import Delivery, Message
from tests import factories
from tests.message_rows import message

SAVED = {"mapping": {"No": "input.order"}}


@pytest.fixture
def delivery(db):
    return factories.delivery(factories.connection(), transformer=SAVED)


def trial(client, source, kind="mapping", **more):
    return client.post(reverse("admin:try_transformer"), {"kind": kind, "source": source, **more})


def sign_in(client, *permissions, interfaces=None):
    client.force_login(factories.user("ana", permissions, interfaces))


@pytest.mark.parametrize(
    ("kind", "source", "sample", "shown"),
    [
        ("mapping", "g: input.kg * 10", '{"kg": 1234567891011.1213141}', "12345678910111.213141"),
        ("template", '"{{ input.a.b }}"', "<a><b>&lt;i&gt;</b></a>", "&quot;&lt;i&gt;&quot;"),
        ("script", "{'a': input['b']}", "", "the field b is missing"),
        ("mapping", "a: [", "", "line"),
        ("mapping", "just words", "", "one field a line"),
        ("mapping", "a: P1", "", "needs quotes"),
        ("mapping", "a: input", "{oops", "The sample cannot be read"),
    ],
)
def test_preview_shows_the_output_or_the_cause(client, delivery, kind, source, sample, shown):
    sign_in(client, "change_delivery")
    assert shown in trial(client, source, kind, sample=sample).text


def test_replay_shows_what_would_differ_and_changes_nothing(client, delivery):
    for order in ("A1", "b2", {"odd": 1}):
        message(delivery, content={"order": order})
    message(delivery, content={})
    sign_in(client, "change_delivery", "view_message")
    text = trial(client, "No: input.order | upper", replay=delivery.pk).text
    assert "2 would differ" in text and "2 would be the same" in text
    assert "-  &quot;No&quot;: &quot;b2&quot;" in text and "+  &quot;No&quot;: &quot;B2&quot;" in text
    assert (Delivery.objects.get().transformer, Message.objects.count()) == (SAVED, 4)


@pytest.mark.parametrize("may_view", [False, True])
def test_replay_opens_encrypted_content_only_with_the_permission(client, delivery, may_view):
    message(delivery, content={"order": "recipe-9"}, encrypted=True)
    sign_in(client, "change_delivery", "view_message", *["view_encrypted_content"] * may_view)
    text = trial(client, "Other: input.order", replay=delivery.pk).text
    assert ("recipe-9" in text, "1 left out" in text) == (may_view, not may_view)
    assert AuditEntry.objects.filter(action="encrypted_replayed").exists() == may_view


@pytest.mark.parametrize(
    ("permissions", "elsewhere", "status"),
    [
        (["view_delivery", "view_message"], False, 403),
        (["change_delivery", "view_message"], True, 404),
        (["change_delivery"], False, 200),
    ],
)
def test_replay_shows_no_message_that_the_role_does_not_reach(
    client, delivery, permissions, elsewhere, status
):
    message(delivery, content={"order": "recipe-9"})
    sign_in(client, *permissions, interfaces=[factories.interface("ERP")] if elsewhere else None)
    response = trial(client, "Other: input.order", replay=delivery.pk)
    assert (response.status_code, "recipe-9" in response.text) == (status, False)


def test_an_engineer_edits_previews_replays_and_saves(page, signed_in):
    delivery, erp = factories.delivery(factories.connection()), factories.interface("ERP").application
    message(delivery, content={"order": "a1"})
    signed_in(reverse("admin:integrations_delivery_change", args=[delivery.pk]))
    own, card = page.locator("[data-transformer][data-own]"), page.locator("#transformers")
    own.locator("[data-kind]").select_option("mapping")
    own.locator("[data-source]").fill("No: input.order | upper\nFactor: 1.10")
    own.locator("[data-sample]").fill('{"order": "x7"}')
    own.get_by_role("button", name="Preview").click()
    expect(own.locator("[data-result]")).to_contain_text('"No": "X7"')
    own.get_by_role("button", name="Replay").click()
    expect(own.locator("[data-result]")).to_contain_text('"No": "A1"')

    card.get_by_role("button", name="Add producer").click()
    row = card.locator("li").first
    row.get_by_label("Producer").select_option(label="ERP")
    row.locator("[data-kind]").select_option("script")
    row.locator("[data-source]").fill("return {{")
    page.click("[name=_continue]")
    expect(row).to_contain_text("The script is not valid in line 1")
    row.locator("[data-source]").fill("x = 1\nreturn {'order': input['no']}")
    with page.expect_navigation():
        page.click("[name=_continue]")
    delivery.refresh_from_db()
    assert delivery.transformer == {"mapping": {"No": "input.order | upper", "Factor": Decimal("1.10")}}
    assert delivery.producer_transformers == {str(erp.pk): {"script": "x = 1\nreturn {'order': input['no']}"}}

    with page.expect_navigation():
        page.click("[name=_continue]")
    assert delivery.history.count() == 2  # saving it again as it is shown changes nothing
