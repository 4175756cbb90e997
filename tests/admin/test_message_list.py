from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from integrations.admin.base import looking_back
from integrations.models import Message
from tests import factories
from tests.admin.suite import ScreenSuite
from tests.message_rows import attempt, message

URL = "/admin/integrations/message/"


class TestMessages(ScreenSuite):
    model = Message

    def make(self, interface, name):
        link = factories.connection(application=interface.application.code)
        return message(factories.delivery(link, name), "error")

    def pages_of(self, row):
        return [self.screen.url(*view) for view in [("change", row.uid), ("resend", row.uid)]]

    def test_another_interfaces_message_is_not_found_by_search_download_or_bulk_action(self, client, rows):
        self.sign_in(client, "partial")
        far = rows[1]
        for query in (f"q={far.uid}", f"definition={far.definition_id}", "application=THEIRS"):
            assert found(client, query) == []
        assert client.get(self.screen.url("content", far.uid, "input")).status_code == 404
        client.post(URL, {"action": "retry", "selected": far.pk})
        assert Message.objects.get(pk=far.pk).status == "error"

    def test_viewing_alone_allows_no_bulk_action(self, client, rows):
        client.force_login(factories.user("viewer", ["view_message"]))
        assert "data-select-page" not in client.get(URL).text
        assert client.post(URL, {"action": "retry", "selected": rows[0].pk}).status_code == 403


def found(client, query):
    return [row.uid for row in client.get(f"{URL}?{query}").context["rows"]]


@pytest.fixture
def delivery(db):
    return factories.delivery(factories.connection())


def test_each_filter_narrows_the_list(admin_client, delivery):
    stock = factories.collector(factories.connection(application="ERP"))
    message(delivery, uid="old", days_old=3)
    message(delivery, "business_error", uid="refused", origin="mcp", content={"order": 'WO-7 "é"'})
    message(delivery, "error", uid="unknown", reason="outcome_unknown", line="A", has_turn=True)
    message(delivery, "error", uid="resent", reason="outcome_unknown")
    message(delivery, "retrying", uid="0000-copy5678", parent_uid="resent", origin="admin")
    attempt(message(stock, uid="stock"), reply={"body": {"document": "4900012345"}})
    message(stock, uid="sealed", content="WO-7", encrypted=True)
    message(stock, uid="skewed", days_old=3)
    yesterday = f"{timezone.now() - timedelta(days=1):%Y-%m-%dT%H:%M}"
    for query, expected in {
        "status=business_error": ["refused"],
        "status=failed": ["resent", "unknown", "refused"],
        "status=pending": ["0000-copy5678"],
        "status=outcome_unknown": ["unknown"],
        "status=held": ["unknown"],
        "application=ERP&period=24h": ["sealed", "stock"],
        f"definition={delivery.pk}&status=done": ["old"],
        f"definition={delivery.pk}&application=ERP": ["skewed", "sealed", "stock"],
        "parent=resent": ["0000-copy5678"],
        "origin=mcp": ["refused"],
        f"until={yesterday}": ["skewed", "old"],
        'q=wo-7 "é"': ["refused"],
        "q=WO-7": ["refused"],
        "q=gAAAA": [],
        "q=%25": [],
        "q=copy5678": ["0000-copy5678"],
        "q=4900012345": [],
        "q=4900012345&replies=on": ["stock"],
    }.items():
        assert found(admin_client, query) == expected, query


@pytest.mark.parametrize(
    "query", ["status=nope", "since=soon", "definition=x", "q=a-%00", f"before={10**30}"]
)
def test_a_bad_filter_is_named_and_shows_nothing(admin_client, delivery, query):
    message(delivery)
    response = admin_client.get(f"{URL}?{query}")
    assert response.context["filters"].errors
    assert not response.context["rows"]


def test_searching_for_an_id_opens_the_message(admin_client, delivery):
    uid = message(delivery).uid
    assert admin_client.get(URL, {"q": f" {uid.upper()} "}).url == f"{URL}{uid}/change/"


def test_pages_follow_each_other_with_no_gap_and_no_count(admin_client, delivery):
    uids = [message(delivery).uid for _ in range(looking_back.PAGE_SIZE + 3)][::-1]
    with CaptureQueriesContext(connection) as queries:
        first = admin_client.get(URL).context
    assert not [query for query in queries if "COUNT(" in query["sql"]]
    assert [row.uid for row in first["rows"]] + found(admin_client, f"before={first['found'].before}") == uids


def test_a_search_that_runs_out_of_time_says_how_far_it_got_and_can_go_on(
    admin_client, delivery, monkeypatch
):
    monkeypatch.setattr(looking_back, "QUICK_SECONDS", 0)
    monkeypatch.setattr(looking_back, "FIRST_STEP", 2)
    wanted = message(delivery, content="WO-7", days_old=9)
    others = [message(delivery, days_old=days) for days in (3, 2, 1)]
    text = admin_client.get(f"{URL}?q=WO-7").text
    assert f"Searched back to {others[1].created_at:%Y-%m-%d %H:%M:%S}" in text
    assert "Nothing matches" not in text
    going_on = f"q=WO-7&thorough=1&before={others[1].pk}"
    assert going_on.replace("&", "&amp;") in text
    assert found(admin_client, going_on) == [wanted.uid]
