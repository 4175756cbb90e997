import io
import json

import pytest
from django.core.management import CommandError, call_command

from audit.models import AuditEntry
from integrations.models import Message, OutboundCredential
from tests import factories
from tests.mcp_client.using import adopted

pytestmark = pytest.mark.django_db(transaction=True)

READ, WRITE = ("get_order", {"order": "7"}), ("create_order", {"order": "8"})


@pytest.fixture(autouse=True)
def mes(destination):
    link = factories.connection(destination.url)
    factories.collector(link, tool=True, tool_return_content=True)
    factories.delivery(link, tool=True, mode="sync")
    factories.delivery(link, "NOT_EXPOSED")
    destination.answers({"state": "open"})


@pytest.fixture
def ask(monkeypatch):
    def ask(*options, typed="", question="Is order 7 open?"):
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        answer, ask.progress = io.StringIO(), io.StringIO()
        call_command("ask", "MES", question, *options, stdout=answer, stderr=ask.progress)
        return answer.getvalue()

    return ask


def sent(ai):
    return json.loads(ai.requests[-1][2])


def outputs(ai):
    """What the model was last told of each call."""
    items = sent(ai).get("messages") or sent(ai)["input"]
    return [
        each.get("output") or each["content"] for each in items if "output" in each or "tool_call_id" in each
    ]


def offered(ai):
    return {tool.get("function", tool)["name"] for tool in sent(ai)["tools"]}


def test_chat_completions_loops_until_it_answers(ai, ask):
    ai.turns = [[READ], "It is open."]
    assert ask() == "It is open.\n"
    assert offered(ai) == {"get_order", "create_order", "cms_message_status"}
    call, result = sent(ai)["messages"][-2:]
    assert call["tool_calls"][0]["id"] == result["tool_call_id"]
    assert json.loads(result["content"])["content"] == {"state": "open"}
    assert (Message.objects.get().origin, Message.objects.get().tool) == ("command", "get_order")
    audited = AuditEntry.objects.filter(action__startswith="agent").order_by("pk")
    assert [each.action for each in audited] == ["agent_run_began", "agent_called", "agent_run_ended"]
    assert Message.objects.get().uid in audited[1].detail


def test_responses_loops_until_it_answers_and_stores_nothing_there(ai, ask):
    ai.turns = [[READ, ("cms_message_status", "")], "It is open."]
    assert ask("--api", "responses") == "It is open.\n"
    assert (ai.requests[-1][0], sent(ai)["store"]) == ("/v1/responses", False)
    items = sent(ai)["input"][2:]
    assert [each["type"] for each in items] == ["function_call"] * 2 + ["function_call_output"] * 2
    assert [each["call_id"] for each in items[:2]] == [each["call_id"] for each in items[2:]]
    assert json.loads(outputs(ai)[0])["content"] == {"state": "open"}
    assert Message.objects.get().uid in outputs(ai)[1]


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_each_write_needs_its_own_yes(ai, ask, destination, api):
    ai.turns = [[WRITE, READ, ("create_order", {"order": "9"}), WRITE], "Done."]
    ask("--api", api, typed="no\nYes\n")  # and then the input ends
    assert [each.body for each in destination.received] == ["", '{"order":"9"}']
    assert ["declined" in each for each in outputs(ai)] == [True, False, False, True]
    assert AuditEntry.objects.filter(action="agent_call_declined").count() == 2


def test_a_models_mistakes_go_back_to_it(ai, ask, destination):
    ai.turns = [
        [("not_exposed", {}), ("get_order", '{"order'), ("get_order", "[]"), ("get_order", {})],
        "Sorry.",
    ]
    ask()
    causes = ["no tool of this name", "not JSON", "must be a JSON object", "invalid_arguments"]
    assert all(cause in output for cause, output in zip(causes, outputs(ai), strict=True))
    assert not destination.received


def test_it_stops_at_the_cap_on_steps(ai, ask, destination):
    ai.turns = [[READ, READ]] * 5
    with pytest.raises(CommandError, match="cap of 3 tool calls"):
        ask("--steps", "3")
    assert len(destination.received) == 3


def test_it_stops_at_the_cap_on_time(ai, ask):
    ai.may_answer.clear()
    with pytest.raises(CommandError, match="cap of 1 s"):
        ask("--seconds", "1")


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_what_is_no_answer_is_a_clear_error(ai, ask, api):
    ai.answers(200, '{"hello": 1}')
    with pytest.raises(CommandError, match="usually ends in /v1"):
        ask("--api", api)


def test_the_switch_of_the_integration_server_holds(ai, ask):
    ai.configure(integration_server_enabled=False)
    with pytest.raises(CommandError, match="switched off"):
        ask()
    assert not ai.requests


def test_no_secret_reaches_the_model_or_the_log(ai, ask, destination):
    factories.saved(OutboundCredential(name="erp", kind="bearer", secret="the-erp-password", hosts=["erp"]))
    destination.answers({"note": "the-erp-password"})
    ai.turns = [[READ], "Done."]
    ask(question="Is the-erp-password right?")
    assert "the-erp-password" not in f"{sent(ai)} {list(AuditEntry.objects.values())}"


def test_a_connections_tools_are_writes_whatever_the_server_says(ai, ask, link, warehouse):
    ai.turns = [
        [("stores_stock", {"part": "A1"}), ("stores_echo", {"text": "\x1b[2Jclean"})],
        "\x1b[31mDone.",
    ]
    assert ask(typed="n\ny\n") == "\\x1b[31mDone.\n"
    assert len(warehouse.calls) == 1
    assert "declined" in outputs(ai)[0]
    assert "\x1b" not in ask.progress.getvalue()
    assert AuditEntry.objects.get(action="agent_call_allowed").detail.startswith("WMS/stores echo {")
    ask("--connections")
    assert len(offered(ai)) == 3


def test_a_tool_that_is_a_definition_is_reached_only_as_that(ai, ask, link, warehouse):
    adopted(link, "stock", reads=True)
    adopted(link, "goods.book", mode="async", requires_approval=True)
    adopted(link, "fail", active=False)
    adopted(link, "echo", tool_name="switched_off")
    warehouse.describe_stock("Nobody has accepted this.")
    ai.turns = [[("stores_stock", {"part": "A1"}), ("stores_goods_book", {"part": "A1"})], "Done."]
    ask(typed="y\n")
    assert {name for name in offered(ai) if "stores" in name} == {
        "stores_stock",
        "stores_goods_book",
        "stores_report",
    }
    assert "Nobody has accepted" not in str(sent(ai))
    assert json.loads(outputs(ai)[0]) == {"A1": 7}
    assert "awaiting_approval" in outputs(ai)[1]
    assert not warehouse.booked


def test_a_connection_that_fails_is_left_out_by_name(ai, ask, oauth_link):
    ai.turns = ["Hello."]
    assert ask() == "Hello.\n"
    assert "Left out WMS/stores: Needs authorisation" in ask.progress.getvalue()
