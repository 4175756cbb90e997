"""Splitting, and the state of a Collector that is called."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from decimal import Decimal

import pytest

from integrations import connectors
from integrations.connectors.base import Traits
from integrations.connectors.failures import Reply
from integrations.connectors.http.connector import HttpConnector
from integrations.models import Message
from integrations.pipeline import admission, collector_state
from tests import factories
from tests.programs import eventually, soon


def splitting(destination, split="content.rows", kind="http", **fields):
    link = factories.connection(destination.url, kind=kind)
    targets = [
        factories.delivery(
            link, code, operation={"path": f"/{code}"}, parameters=[{"alias": "n", "type": "decimal"}]
        )
        for code in "AB"
    ]
    forward_to = [each.pk for each in targets]
    return factories.collector(
        link, tool=True, tool_return_content=True, split=split, forward_to=forward_to, **fields
    )


def call(hub, key):
    return hub.call(key, "get_order", {"order": "1"})


def test_each_item_goes_to_each_delivery_in_order_and_a_misfit_fails_alone(hub, destination):
    splitting(destination)
    destination.answers('{"rows": [{"n": 1234567891011.1213141}, {"n": "x"}, {"n": 3}]}')
    result = call(hub, factories.api_key())
    assert (result["status"], len(result["content"]["rows"])) == ("done", 3)
    children = Message.objects.filter(parent_uid=result["message_id"])
    assert (children.count(), children.filter(status="error").count()) == (6, 2)
    eventually(lambda: len(destination.received) == 5)
    for path in ("/A", "/B"):
        sent = [each.json["n"] for each in destination.received if each.path == path]
        assert sent == [Decimal("1234567891011.1213141"), 3]


@pytest.mark.parametrize(
    "reply, status, cause",
    [
        ({"rows": []}, "done", ""),
        ({}, "error", "gave nothing"),
        ({"rows": {"n": 1}}, "error", "not a list"),
        ({"rows": [{}] * 3}, "error", "the limit is 4"),
    ],
)
def test_what_cannot_be_split_forwards_nothing(hub, destination, monkeypatch, reply, status, cause):
    monkeypatch.setattr(admission, "MAX_FORWARDED", 4)
    splitting(destination)
    destination.answers(reply)
    result = call(hub, factories.api_key())
    assert (result["status"], Message.objects.count()) == (status, 1) and cause in result["situacao"]


class Counting(HttpConnector):
    """Gives the next number. Its first runs wait for one another, so they start from the same state."""

    together = 1

    @classmethod
    def traits(cls, operation):
        return Traits(keeps_state=operation.method == "GET")

    async def send_with_state(self, request, message_id, state):
        self.runs = getattr(self, "runs", 0) + 1
        await soon(lambda: self.runs >= self.together)
        following = {"n": state.get("n", 0) + 1}
        return Reply({"rows": [following]}), following


@pytest.fixture
def counting(monkeypatch):
    monkeypatch.setitem(connectors.KINDS, "counting", f"{__name__}.Counting")


def test_overlapping_runs_repeat_no_row(counting, hub, destination, monkeypatch):
    monkeypatch.setattr(Counting, "together", 4)
    collector, key = splitting(destination, kind="counting"), factories.api_key()
    with ThreadPoolExecutor(4) as threads:
        results = list(threads.map(lambda _: call(hub, key), range(4)))
    assert sorted(each["content"]["rows"][0]["n"] for each in results) == [1, 2, 3, 4]
    forwarded = Message.objects.filter(definition__code="A").order_by("pk")
    assert [each.input["n"] for each in forwarded] == [1, 2, 3, 4]
    assert collector_state.read(collector.pk).value == {"n": 4}


def test_a_run_that_is_not_done_leaves_the_state(counting, hub, destination):
    collector = splitting(destination, "content.lines", kind="counting")
    assert call(hub, factories.api_key())["status"] == "error"
    assert collector_state.read(collector.pk).value == {}


def test_a_polled_table_is_forwarded_once_and_an_empty_poll_forwards_nothing(
    hub, destination, settings, tmp_path
):
    settings.CMS_FILE_ROOTS = [tmp_path]
    with closing(sqlite3.connect(tmp_path / "erp.db")) as database:
        database.executescript("create table moves (id integer); insert into moves values (1), (2), (3)")
    out = factories.delivery(factories.connection(destination.url), parameters=None)
    source = factories.connection("sqlite:///erp.db", code="erp", kind="sql")
    operation = {
        "query": "select id from moves",
        "cursor": "id",
        "key": ["id"],
        "max_rows": 2,
    }
    factories.collector(source, parameters=None, operation=operation, forward_to=[out.pk])
    key = factories.api_key()
    with ThreadPoolExecutor(4) as threads:
        runs = threads.map(lambda _: hub.collect(key, "GET_ORDER", {}).json["status"], range(4))
    assert set(runs) == {"done"}
    forwarded = Message.objects.filter(definition=out).order_by("pk")
    assert [each.input for each in forwarded] == [[{"id": 1}, {"id": 2}], [{"id": 3}]]
