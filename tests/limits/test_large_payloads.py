import asyncio
import threading
import time
from decimal import Decimal

import pytest

from integrations import bulky, exact_json, expressions
from integrations.contracts import Contract, InvalidArguments
from integrations.secrecy.scan import Scanner
from mcp_server.results import MAX_RESULT_BYTES, tool_result
from tests import factories

BULKY = ["x"] * 6000


@pytest.mark.parametrize(
    ("payload", "in_a_thread"),
    [
        ({"a": [1] * 1000}, False),
        (b"x" * 50_000, False),
        ({"a": {"b": BULKY}}, True),
        (["x" * 200_000], True),
    ],
)
def test_only_a_large_payload_is_worked_on_in_a_thread(payload, in_a_thread):
    assert (asyncio.run(bulky.work_on(payload, threading.get_ident)) != threading.get_ident()) is in_a_thread


def test_other_calls_are_answered_while_large_arguments_are_checked(hub, destination, monkeypatch):
    parameters = [{"alias": "lots", "type": "list", "items": "string"}]
    factories.delivery(factories.connection(destination.url), tool=True, mode="sync", parameters=parameters)
    key, check, meanwhile = factories.api_key(), Contract.check, []

    def check_after_another_call(contract, arguments):
        if arguments:
            meanwhile.append(hub.call(key, "create_order")["status"])
        return check(contract, arguments)

    monkeypatch.setattr(Contract, "check", check_after_another_call)
    assert hub.call(key, "create_order", {"lots": BULKY})["status"] == "done"
    assert meanwhile == ["done"]


@pytest.mark.parametrize(
    ("items", "item", "most"),
    [
        ({"type": "object", "fields": [{"alias": "u", "default": "x" * 1016}]}, {}, 10 * 1024),
        ("integer", Decimal("1e400"), exact_json.MAX_BYTES // 400),
    ],
)
def test_defaults_and_exponents_add_at_most_ten_megabytes(items, item, most):
    contract = Contract.from_parameters([{"alias": "rows", "type": "list", "items": items}])
    assert len(contract.check({"rows": [item] * most})["rows"]) == most
    with pytest.raises(InvalidArguments, match="would add more than 10 MB"):
        contract.check({"rows": [item] * (most + 1)})


def test_a_deep_reply_is_shortened_in_about_the_time_of_a_flat_one():
    def seconds(content):
        began = time.thread_time()
        assert '"truncated":true' in tool_result({"content": content}, Scanner([]))["content"][0]["text"]
        return time.thread_time() - began

    flat = deep = [Decimal("1.5")] * 200_000
    for _ in range(60):
        deep = {"a": deep}
    assert seconds(deep) < 20 * seconds(flat)


def call_script(hub, script, **operation):
    link = factories.connection("", kind="script")
    factories.delivery(
        link, "RUN", tool=True, mode="sync", parameters=[], operation={"script": script, **operation}
    )
    return hub.rpc(factories.api_key(), "tools/call", {"name": "run"})["result"]


def test_a_script_s_result_within_the_cap_goes_out_as_it_is(hub):
    result = call_script(hub, "return 'x' * 79_000")
    assert result["content"] == [{"type": "text", "text": "x" * 79_000}]
    assert "truncated" not in result["_meta"]


def test_a_script_s_long_result_is_shortened_to_valid_json(hub):
    result = call_script(hub, "return {'rows': [{'n': n} for n in range(20_000)]}")
    (block,) = result["content"]
    assert len(block["text"]) <= MAX_RESULT_BYTES
    assert exact_json.loads(block["text"]) == result["structuredContent"]
    assert result["structuredContent"]["content"]["rows"][:2] == [{"n": 0}, {"n": 1}]
    assert (result["_meta"]["truncated"], result["isError"]) == (True, False)


def test_a_picture_stays_whole_beside_a_shortened_text(hub):
    text, picture = call_script(hub, "return ['x' * 90_000, image('A' * 200_000)]")["content"]
    assert (len(text["text"]) <= MAX_RESULT_BYTES, picture["data"]) == (True, "A" * 200_000)


def test_a_shortened_result_is_not_passed_off_as_fitting_its_output_schema(hub):
    result = call_script(hub, "return {'text': 'x' * 90_000}", output_schema={"type": "object"})
    assert (result["isError"], "structuredContent" in result, result["_meta"]["status"]) == (
        True,
        False,
        "done",
    )


def test_a_split_of_large_content_is_not_held_to_the_time_of_a_rule(hub, destination, monkeypatch):
    monkeypatch.setattr(expressions, "RULE_SECONDS", 0.0001)
    link = factories.connection(destination.url)
    split = "content | selectattr('order', 'eq', '7') | list"
    factories.collector(link, forward_to=[factories.delivery(link).pk], split=split)
    destination.answers([{"order": str(number)} for number in range(30_000)])
    answer = hub.collect(factories.api_key(), "GET_ORDER", {"order": "all"}).json
    assert answer["situacao"] == "Collected and forwarded: 1 queued."
