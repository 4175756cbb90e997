import asyncio
import time
from datetime import timedelta

import pytest
from aiohttp import web
from django.utils import timezone

from integrations.models import Message, Outage
from tests import factories
from tests.connectors.web import serving
from tests.hub import reaches
from tests.programs import eventually, free_port

QUICK = {"retry_first_delay_seconds": 0.01, "retry_attempts": 3}
BY_ORDER = {"ordering": "key", "ordering_key": "input.order"}
NUMBERED = [{"alias": "order", "required": True}, {"alias": "n", "type": "integer"}]


def send(hub, key, order="A", code="CREATE_ORDER", **more):
    return hub.deliver(key, code, {"order": order, **more}).json["message_id"]


def refuse_order(destination, order, status):
    async def answer(received, request):
        return web.json_response({}, status=status if received.json["order"] == order else 200)

    destination.answer = answer


@pytest.mark.parametrize(
    ("status", "fields", "expected"),
    [
        (400, {}, ("rejected", 1)),
        (503, {}, ("attempts_exhausted", 3)),
        (500, {}, ("outcome_unknown", 1)),
        (504, {"idempotent": True}, ("outcome_unknown", 3)),
        (503, {"mode": "sync"}, ("attempts_exhausted", 1)),
        (500, {"mode": "sync", "idempotent": True}, ("outcome_unknown", 1)),
    ],
)
def test_the_kind_of_failure_decides_what_follows(hub, destination, link, key, status, fields, expected):
    factories.delivery(link, **QUICK, **fields)
    destination.answers({}, status)
    message = reaches(send(hub, key), "error")
    assert (message.reason, message.attempts) == expected
    assert len(destination.received) == message.tries.count() == message.attempts


def test_a_hang_up_after_the_send_is_never_sent_again(hub, destination, link, key):
    async def hang_up(received, request):
        request.transport.close()
        return web.Response()

    destination.answer = hang_up
    factories.delivery(link, **QUICK)
    assert reaches(send(hub, key), "error").reason == "outcome_unknown"
    assert len(destination.received) == 1


def test_retry_after_is_honoured(hub, destination, link, key):
    factories.delivery(link, **QUICK, retry_max_delay_seconds=1)
    destination.answers({}, 429, **{"Retry-After": "120"})
    message = reaches(send(hub, key), "retrying")
    assert message.due_at - message.updated_at >= timedelta(seconds=119.9)


def test_rules_refuse_a_request_before_the_send_and_a_reply_after_it(hub, destination, link, key):
    rules = [
        {"when": "input.order == 'X'", "message": "'Never X.'"},
        {"when": "response.body.accepted == false", "message": "response.body.reason"},
    ]
    factories.delivery(link, business_errors=rules)
    destination.answers({"accepted": False, "reason": "Line is full."})
    early = hub.deliver(key, "CREATE_ORDER", {"order": "X"})
    assert (early.status, early.json["situacao"], destination.received) == (422, "Refused: Never X.", [])
    assert reaches(send(hub, key), "business_error").detail == "Line is full."


def test_each_key_keeps_its_order_through_retries(hub, destination, link, key):
    factories.delivery(link, parameters=NUMBERED, **BY_ORDER, **QUICK)
    failed, applied = set(), []

    async def flaky(received, request):
        number = received.json["n"]
        await asyncio.sleep(number % 3 / 500)
        if number % 4 == 0 and number not in failed:
            failed.add(number)
            return web.Response(status=503)
        applied.append(received.json)
        return web.Response()

    destination.answer = flaky
    for uid in [send(hub, key, str(number % 5), n=number) for number in range(60)]:
        reaches(uid)
    for order in range(5):
        assert [each["n"] for each in applied if each["order"] == str(order)] == list(range(order, 60, 5))


def test_a_retrying_message_holds_its_own_key_across_its_group_and_nothing_else(hub, destination, link, key):
    factories.delivery(link, **BY_ORDER, ordering_group="orders", retry_first_delay_seconds=300)
    factories.delivery(link, "PROGRESS", **BY_ORDER, ordering_group="orders")
    refuse_order(destination, "A", 503)
    creation, progress = reaches(send(hub, key), "retrying"), send(hub, key, code="PROGRESS")
    reaches(send(hub, key, "B", "PROGRESS"))
    assert Message.objects.get(uid=progress).blocker() == creation
    destination.answers({})
    Message.objects.filter(pk=creation.pk).update(due_at=timezone.now())
    assert reaches(progress).updated_at > reaches(creation.uid).updated_at


def test_a_synchronous_delivery_does_not_overtake_its_group(hub, destination, link, key, monkeypatch):
    monkeypatch.setattr("integrations.pipeline.submit.LINE_WAIT_SECONDS", 0.1)
    factories.delivery(link, **BY_ORDER, ordering_group="orders", retry_first_delay_seconds=300)
    factories.delivery(link, "CLOSE", **BY_ORDER, ordering_group="orders", mode="sync")
    refuse_order(destination, "A", 503)
    reaches(send(hub, key), "retrying")
    assert [hub.deliver(key, "CLOSE", {"order": order}).status for order in "ABB"] == [409, 200, 200]


@pytest.mark.parametrize("hold", [False, True])
def test_after_a_final_failure_the_line_moves_on_unless_it_is_held(hub, destination, link, key, hold):
    factories.delivery(link, hold_on_failure=hold)
    refuse_order(destination, "A", 400)
    first, second = reaches(send(hub, key), "error"), send(hub, key, "B")
    assert Message.objects.get(uid=second).blocker() == (first if hold else None)
    assert hold or reaches(second)


def test_messages_wait_out_an_outage_without_using_attempts(hub, destination, key):
    port = free_port()
    down = factories.connection(f"http://127.0.0.1:{port}", code="down")
    factories.delivery(down, **QUICK)
    factories.delivery(down, "NOW", mode="sync")
    factories.collector(down)
    uids = [send(hub, key, str(number)) for number in range(3)]
    assert hub.deliver(key, "NOW", {"order": "A"}).json["reason"] == "unreachable"
    collected = hub.collect(key, "GET_ORDER", {"order": "A"}).json
    assert collected["status"] == "source_offline"
    assert [reaches(uid, "destination_offline").attempts for uid in uids] == [0, 0, 0]
    with serving(destination.handle, port=port):
        assert [reaches(uid).attempts for uid in [*uids, collected["message_id"]]] == [1] * 4
    assert [each.json["order"] for each in destination.received if each.body] == ["0", "1", "2"]
    assert Outage.objects.get().ended_at


def test_an_operator_can_set_an_application_offline(hub, destination, link, key):
    factories.delivery(link)
    application = link.application
    application.offline = True
    factories.saved(application)
    uid = reaches(send(hub, key), "destination_offline").uid
    assert not destination.received
    application.offline = False
    factories.saved(application)
    reaches(uid)


def test_a_lane_stays_until_its_rate_allows_the_next_send(hub, destination, key, monkeypatch):
    """In a cluster the next lane may start in a process that knows nothing of the last send."""
    monkeypatch.setattr("integrations.pipeline.lane.IDLE_SECONDS", 0.05)
    paced = factories.connection(destination.url, code="paced", rate_per_second=0.01)
    factories.delivery(paced)
    reaches(send(hub, key))
    time.sleep(0.5)
    assert paced.pk in hub.running.queue.lanes


def test_a_backlog_drains_at_the_connections_concurrency_and_rate(hub, destination, key):
    slow = factories.connection(destination.url, code="slow", concurrency=3)
    paced = factories.connection(destination.url, code="paced", rate_per_second=20)
    factories.delivery(slow, ordering="none")
    factories.delivery(paced, "PACED", ordering="none")
    released = []

    async def answer(received, request):
        while received.json["order"] == "slow" and not released:  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        return web.Response()

    destination.answer = answer
    stuck = [send(hub, key, "slow") for _ in range(8)]
    eventually(lambda: len(destination.received) == 3)
    began = time.monotonic()
    for uid in [send(hub, key, code="PACED") for _ in range(10)]:  # a slow destination delays no other
        reaches(uid)
    assert time.monotonic() - began > 8 / 20
    assert len(destination.received) == 3 + 10
    released.append(True)
    assert all(map(reaches, stuck))
