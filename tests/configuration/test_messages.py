import json

from audit.log import TERMINAL
from integrations import editing
from mcp_server.configuration import messages
from mcp_server.results import MAX_RESULT_BYTES
from tests import factories
from tests.configuration.agent import Agent, engineer, switch_on
from tests.message_rows import attempt, message


def ids(answer):
    return [each["message_id"] for each in answer["messages"]]


def test_a_real_failure_is_found_and_explained(hub, agent, destination, link):
    factories.delivery(link, mode="sync")
    key = factories.api_key()
    hub.deliver(key, "CREATE_ORDER", {"order": "A1"})
    destination.answers({"problem": "no such line"}, status=422)
    uid = hub.deliver(key, "CREATE_ORDER", {"order": 'A2 "x"'}).json["message_id"]
    for asked in ({"status": "failed"}, {"contains": 'a2 "x"', "application": "MES", "last_minutes": 60}):
        assert ids(agent("search_messages", **asked)) == [uid]
    told = agent("explain_message", message_id=uid)
    assert (told["reason"], told["input"]) == ("rejected", {"order": 'A2 "x"'})
    assert "422" in told["cause"]
    assert told["last_attempts"][0]["reply"]["body"] == {"problem": "no such line"}


def test_a_waiting_message_says_why(agent, link):
    waiting = message(factories.delivery(link, active=False), "queued")
    assert agent("explain_message", message_id=waiting.uid)["waits_because"] == "Its Definition is inactive."


def test_pages_and_text_search_miss_nothing(agent, link, monkeypatch):
    monkeypatch.setattr(messages, "PAGE", 2)
    monkeypatch.setattr(messages, "TEXT_SEARCHED", 3)
    delivery = factories.delivery(link)
    stored = [message(delivery, content={"order": order}).uid for order in ["hit"] * 4 + ["miss"] * 3]
    for asked, wanted in (({}, stored), ({"contains": "hit"}, stored[:4])):
        found = ids(page := agent("search_messages", **asked))
        while "next_before" in page:
            found += ids(page := agent("search_messages", **asked, before=page["next_before"]))
        assert found == wanted[::-1]


def test_it_follows_the_users_message_permission_and_interfaces(hub, link):
    switch_on()
    theirs = message(factories.delivery(link, "PAY", within="WAGES"))
    mine = message(factories.delivery(link), parent_uid=theirs.uid)
    bounded = Agent(hub, engineer(interfaces=[factories.interface()]))
    assert ids(bounded("search_messages")) == [mine.uid]
    assert theirs.uid not in str(bounded("explain_message", message_id=mine.uid))
    assert bounded("explain_message", message_id=theirs.uid)["error"] == "not_found"
    unentitled = Agent(hub, engineer("bo", without=["view_message"]))
    assert unentitled("search_messages")["error"] == "not_found"
    assert unentitled("explain_message", message_id=mine.uid)["error"] == "not_found"


def test_encrypted_content_is_shown_to_no_agent_even_a_superusers(hub, link, admin_user):
    switch_on()
    agent, delivery = Agent(hub, admin_user), factories.delivery(link)
    for encrypted in (True, False):
        stored = message(delivery, "error", content={"pay": "salary"}, encrypted=encrypted, detail="salary")
        attempt(stored, {"body": "salary"}, {"body": "salary"}, "permanent", detail="salary")
        delivery.encrypt_content = not encrypted  # the second was stored before it was switched on
        editing.save(TERMINAL, delivery)
        told = agent("explain_message", message_id=stored.uid)
        assert told["encrypted"]
        assert "salary" not in str([told, agent("search_messages")])
        assert ids(agent("search_messages", contains="salary")) == []


def test_content_is_scanned_and_capped_and_a_search_cannot_spell_out_a_token(agent, link):
    token = "ghp_" + "a1" * 18
    stored = message(factories.delivery(link), "error", content={"token": token})
    attempt(stored, reply={"body": f"{token} " * 30_000})
    told = agent("explain_message", message_id=stored.uid)
    assert (told["truncated"], told["input"]) == (True, {"token": "[redacted]"})
    assert len(json.dumps(told, separators=(",", ":"))) <= MAX_RESULT_BYTES
    assert token not in str(told)
    assert ids(agent("search_messages", contains=token[:6])) == []
