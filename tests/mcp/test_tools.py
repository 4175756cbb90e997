import asyncio
import base64
import json
import logging
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest
from aiohttp import web

from audit.log import TERMINAL
from integrations import editing
from integrations.models import Attempt, Message, OutboundCredential, ToolUsage
from integrations.pipeline import submit
from tests import factories
from tests.hub import reaches
from tests.programs import eventually

ORDER = [{"alias": "order", "required": True}, {"alias": "quantity", "type": "integer", "min": 1, "max": 9}]


def counters():
    return ToolUsage.objects.values_list("calls", "failures", "last_failed").get()


def test_a_synchronous_delivery_is_stored_before_it_is_sent_and_returns_the_response(
    hub, destination, link, key
):
    factories.delivery(link, tool=True, mode="sync", parameters=ORDER)

    async def answer(received, request):
        stored = Message.objects.filter(uid=received.headers["Idempotency-Key"])
        return web.json_response({"seen": await asyncio.to_thread(lambda: stored.get().status)}, status=201)

    destination.answer = answer
    result = hub.call(key, "create_order", {"order": "A1", "quantity": "5"})
    assert (result["status"], result["isError"]) == ("done", False)
    assert result["response"] == {"status": 201, "body": {"seen": "processing"}}
    assert destination.received[0].json == {"order": "A1", "quantity": 5}
    message = Message.objects.get(uid=result["message_id"])
    assert (message.origin, message.tool, message.caller_name) == ("mcp", "create_order", "agent")
    assert message.tries.get().outcome == "done"
    assert counters() == (1, 0, False)


def test_a_queued_delivery_returns_its_id_and_can_be_followed_by_its_sender_alone(hub, link, key):
    factories.delivery(link, tool=True)
    result = hub.call(key, "create_order", {"order": "A1"})
    assert result["status"] == "queued"
    reaches(result["message_id"])
    over_rest = hub.deliver(key, "CREATE_ORDER", {"order": "A2"}).json["message_id"]
    (seen,) = hub.call(key, "cms_message_status")["messages"]
    assert (seen["message_id"], seen["status"], seen["attempts"]) == (result["message_id"], "done", 1)
    assert (
        "response"
        not in hub.call(key, "cms_message_status", {"message_id": seen["message_id"]})["messages"][0]
    )
    assert hub.call(key, "cms_message_status", {"message_id": over_rest})["isError"]
    other = factories.api_key("other")
    assert hub.call(other, "cms_message_status")["messages"] == []
    assert hub.call(other, "cms_message_status", {"message_id": seen["message_id"]})["error"] == "not_found"


def test_bad_arguments_give_one_error_and_create_nothing(hub, destination, link, key):
    factories.delivery(link, tool=True, parameters=ORDER)
    result = hub.call(key, "create_order", {"quantity": 10, "colour": "red"})
    assert result["isError"]
    assert all(word in result["message"] for word in ("order is required", "from 1 to 9", "colour"))
    assert not Message.objects.exists()
    assert counters() == (1, 1, True)


def test_the_finished_body_is_sent_unchanged(hub, destination, link, key):
    factories.delivery(link, tool=True, mode="sync", parameters=None, content_type="application/xml")
    assert hub.call(key, "create_order", {"corpo": "<a"})["error"] == "invalid_arguments"
    hub.call(key, "create_order", {"corpo": "<a  b='1'>é</a>"})
    assert [each.body for each in destination.received] == ["<a  b='1'>é</a>"]


@pytest.mark.parametrize(
    ("fields", "shown"),
    [
        ({"tool_return_content": True}, True),
        ({}, False),
        ({"tool_return_content": True, "encrypt_content": True}, False),
    ],
)
def test_a_collector_forwards_and_returns_content_only_if_allowed(hub, destination, link, key, fields, shown):
    onward = factories.delivery(link, "COPY", mode="sync", parameters=None)
    factories.collector(link, tool=True, forward_to=[onward.pk], **fields)
    destination.answers({"recipe": "xyzzy"})
    result = hub.call(key, "get_order", {"order": "A1"})
    later = hub.call(key, "cms_message_status", {"message_id": result["message_id"]})["messages"][0]
    assert result["status"] == "done"
    assert result.get("content") == later.get("content") == ({"recipe": "xyzzy"} if shown else None)
    reaches(Message.objects.get(parent_uid=result["message_id"]).uid)
    assert destination.received[1].json == {"recipe": "xyzzy"}
    stored = repr([*Message.objects.values(), *Attempt.objects.values()])
    assert ("xyzzy" in stored) is not fields.get("encrypt_content", False)


def test_a_slow_delivery_returns_processing_and_still_finishes(hub, destination, link, key, monkeypatch):
    monkeypatch.setattr(submit, "_SYNC_WAIT_SECONDS", 0.05)
    factories.delivery(link, tool=True, mode="sync")
    released = []

    async def answer(received, request):
        await asyncio.to_thread(eventually, lambda: released)
        return web.json_response({"late": True})

    destination.answer = answer
    result = hub.call(key, "create_order", {"order": "A1"})
    assert (result["status"], result["isError"]) == ("processing", False)
    released.append(True)
    reaches(result["message_id"])
    (seen,) = hub.call(key, "cms_message_status", {"message_id": result["message_id"]})["messages"]
    assert seen["response"]["body"] == {"late": True}


@pytest.mark.parametrize("equipment", [False, True])
def test_the_limit_is_exact_under_concurrency_and_for_each_credential(hub, link, key, equipment, monkeypatch):
    if equipment:  # as if every call fell into a new window
        monkeypatch.setattr("integrations.access.limits._count", lambda *args: 0)
    else:
        monkeypatch.setattr("django_ratelimit.core._get_window", lambda value, period: 2**32)
    factories.delivery(link, tool=True, mode="sync", tool_limit_per_minute=7, equipment_write=equipment)
    with ThreadPoolExecutor(10) as pool:
        results = list(pool.map(lambda _: hub.call(key, "create_order", {"order": "A1"}), range(20)))
    refused = [each for each in results if each["isError"]]
    assert len(refused) == 13
    assert f"Wait {refused[0]['retry_after_seconds']} seconds" in refused[0]["message"]
    assert (Message.objects.count(), counters()[:2]) == (7, (20, 13))
    assert not hub.call(factories.api_key("other"), "create_order", {"order": "A1"})["isError"]


def test_a_later_refusal_from_the_queue_counts_as_a_failure_of_the_same_call(hub, destination, link, key):
    factories.delivery(link, tool=True)
    destination.answers({}, 400)
    assert reaches(hub.call(key, "create_order", {"order": "A1"})["message_id"], "error").attempts == 1
    assert counters() == (1, 1, True)


def test_switching_off_holds_for_the_next_request(hub, link, key):
    delivery = factories.delivery(link, tool=True)
    assert list(hub.tools(key)) == ["create_order", "cms_message_status"]
    editing.switch_tool(TERMINAL, delivery, False)
    assert list(hub.tools(key)) == ["cms_message_status"]
    assert hub.rpc(key, "tools/call", {"name": "create_order"})["error"]["code"] == -32602


def test_annotations_and_the_idempotency_key_tell_reading_from_writing(hub, link, key):
    onward = factories.delivery(link, tool=True)
    factories.collector(link, tool=True)
    factories.collector(link, "SYNC_ORDER", tool=True, forward_to=[onward.pk])
    facts = {
        name: (tool["annotations"]["readOnlyHint"], "idempotency_key" in tool["inputSchema"]["properties"])
        for name, tool in hub.tools(key).items()
    }
    assert (facts["get_order"], facts["sync_order"], facts["create_order"]) == (
        (True, False),
        *[(False, True)] * 2,
    )


def test_a_reply_that_repeats_a_secret_is_redacted_everywhere(hub, destination, key, caplog):
    caplog.set_level(logging.DEBUG, "cms")
    secret, foreign = "s3cret/value+of=ours", "ghp_" + "a1" * 18
    login = factories.saved(OutboundCredential(name="mes", kind="bearer", secret=secret, hosts=["127.0.0.1"]))
    factories.delivery(
        factories.connection(destination.url, code="signed", credential=login), tool=True, mode="sync"
    )
    encoded = base64.b64encode(f"x:{secret}".encode()).decode()
    destination.answers(
        {"echo": f"Bearer {secret}", "b64": encoded, "key": key.issued_secret, "git": foreign}, 400
    )
    shown = json.dumps(hub.call(key, "create_order", {"order": "A1"}))
    stored = repr([*Message.objects.values(), *Attempt.objects.values()])
    for text in (shown, stored, caplog.text):
        assert not any(each in text for each in (secret, encoded[4:-4], key.issued_secret))
    assert foreign not in shown
    assert foreign in stored


def test_long_numbers_keep_their_digits(hub, destination, link, key):
    parameters = [{"alias": "id", "type": "integer"}, {"alias": "amount", "type": "decimal"}]
    factories.delivery(link, tool=True, mode="sync", parameters=parameters)
    digits = '{"id":7615917337495251231,"amount":1234567891011.1213141}'
    destination.answers(digits)
    result = hub.call(key, "create_order", {"id": 7615917337495251231, "amount": "1234567891011.1213141"})
    assert destination.received[0].body == Message.objects.get().payload == digits
    assert result["response"]["body"] == {
        "id": "7615917337495251231",
        "amount": Decimal("1234567891011.1213141"),
    }


def test_each_request_is_one_log_line_without_its_arguments(hub, link, key, caplog):
    caplog.set_level(logging.INFO, "cms")
    factories.delivery(link, tool=True)
    uid = hub.call(key, "create_order", {"order": "xyzzy"})["message_id"]
    (line,) = eventually(lambda: [line for line in caplog.text.splitlines() if uid in line])
    assert 'caller="agent" rpc=tools/call tool=create_order' in line
    assert "xyzzy" not in caplog.text
