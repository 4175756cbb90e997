from concurrent.futures import ThreadPoolExecutor

import pytest

from integrations.models import Message
from tests import factories
from tests.hub import reaches


def test_a_queued_message_is_202_and_can_be_followed_by_its_sender(hub, link, key):
    factories.delivery(link)
    answer = hub.deliver(key, "CREATE_ORDER", {"order": "A1"})
    assert (answer.status, answer.json["status"]) == (202, "queued")
    path = f"/api/v1/messages/{reaches(answer.json['message_id']).uid}"
    assert hub.request("GET", path, key=key).json["attempts"] == 1
    assert hub.request("GET", path, key=factories.api_key("other")).status == 404


def test_a_collector_never_returns_content(hub, destination, link, key):
    factories.collector(link, tool=True, tool_return_content=True)
    destination.answers({"recipe": "xyzzy"})
    uid = hub.call(key, "get_order", {"order": "A1"})["message_id"]
    answers = [
        hub.collect(key, "GET_ORDER", {"order": "A1"}),
        hub.request("GET", f"/api/v1/messages/{uid}", key=key),
    ]
    assert [(each.status, "xyzzy" in each.text) for each in answers] == [(200, False)] * 2


@pytest.mark.parametrize("body", ["{", "[]", '{"order": "A", "x": 1}', "[" * 65 + "]" * 65, b"\xff"])
def test_a_bad_body_is_400_and_stores_nothing(hub, link, key, body):
    factories.delivery(link)
    assert hub.deliver(key, "CREATE_ORDER", body).status == 400
    assert not Message.objects.exists()


@pytest.mark.parametrize("mode", ["sync", "async"])
def test_repeats_with_one_key_give_the_first_result_even_when_they_race(hub, destination, link, key, mode):
    factories.delivery(link, tool=True, mode=mode)

    def send(order="A1", credential=key):
        return hub.deliver(credential, "CREATE_ORDER", {"order": order}, headers={"Idempotency-Key": "k"})

    with ThreadPoolExecutor(8) as pool:
        answers = [each.json for each in pool.map(lambda _: send(), range(8))]
    (uid,) = {each["message_id"] for each in answers}
    assert mode == "async" or all(each == answers[0] and "response" in each for each in answers)
    assert hub.call(key, "create_order", {"order": "A1", "idempotency_key": "k"})["message_id"] == uid
    assert (send("B2").status, send("B2").json["error"]) == (409, "idempotency_conflict")
    reaches(uid)
    assert [each.json for each in destination.received] == [{"order": "A1"}]
    assert send(credential=factories.api_key("other")).json["message_id"] != uid


def test_a_repeat_gets_its_result_past_the_limit(hub, link, key):
    factories.delivery(link, tool=True, mode="sync", equipment_write=True, tool_limit_per_minute=1)
    first, again = (hub.call(key, "create_order", {"order": "A1", "idempotency_key": "k"}) for _ in range(2))
    assert first == again
    assert hub.call(key, "create_order", {"order": "A1", "idempotency_key": "new"})["error"] == "rate_limited"


def test_the_api_is_described(client, db):
    paths = client.get("/api/schema/?format=json").json()["paths"]
    assert len(paths) == 3
    assert b"cdn" not in client.get("/api/docs/").content
