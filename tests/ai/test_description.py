import json

import pytest
from django.core.exceptions import PermissionDenied
from django.utils import translation
from hypothesis import given
from hypothesis import strategies as st

from audit.log import TERMINAL, Actor
from audit.models import AuditEntry
from integrations.ai import client
from integrations.ai.client import AiError
from integrations.ai.description import MAX_LENGTH, fit, suggest
from integrations.models import OutboundCredential
from tests import factories
from tests.programs import free_port


@pytest.fixture
def order(db):
    return factories.delivery(factories.connection(), description="Opens an order.")


def test_only_the_allow_list_is_sent(ai):
    login = OutboundCredential(
        name="canary-name",
        kind="basic",
        username="canary-user",
        secret="canary-secret",
        hosts=["canary.test"],
    )
    link = factories.connection(
        "http://canary.test/canary-base",
        code="canary-link",
        description="canary",
        credential=factories.saved(login),
    )
    operation = {"method": "POST", "path": "/canary-path"}
    definition = factories.delivery(
        link, operation=operation, description="Opens an order.", equipment_write=True
    )
    key = factories.api_key("canary-key")

    suggest(TERMINAL, definition)

    [(path, headers, body)] = ai.requests
    sent = f"{path}{headers}".encode() + body
    assert b"canary" not in sent and key.issued_secret.encode() not in sent
    lines = json.loads(body)["messages"][1]["content"].split("\n\n")[0].splitlines()
    facts = dict(line.split(": ", 1) for line in lines)
    assert list(facts) == [
        *("Application", "Interface", "Purpose", "Code"),
        *("Input", "Mode", "Equipment write", "Returns content"),
    ]
    assert (facts["Purpose"], facts["Equipment write"]) == ('"Opens an order."', "true")
    assert json.loads(facts["Input"])["required"] == ["order"]


def test_a_secret_pasted_into_a_description_is_not_sent(ai, order):
    factories.saved(OutboundCredential(name="mes", kind="bearer", secret="plant-secret", hosts=["mes.test"]))
    order.description = f"Uses plant-secret, or {factories.api_key().issued_secret}."
    suggest(TERMINAL, order)
    assert b"Uses [redacted], or [redacted]." in ai.requests[0][2]


def test_a_suggestion_is_audited_and_not_saved(ai, order):
    ai.says('<think>Let me see.</think>\n"Opens a\nwork order."')
    assert suggest(TERMINAL, order) == "Opens a work order."
    order.refresh_from_db()
    assert order.tool_description == ""
    assert AuditEntry.objects.get(action="ai_suggested").detail == "scripted: Opens a work order."


def test_it_asks_for_the_language_of_the_screen(ai, order):
    with translation.override("pt-br"):
        suggest(TERMINAL, order)
    assert b"Write in Brazilian Portuguese" in ai.requests[0][2]


@pytest.mark.parametrize(
    ("setting", "reason"),
    [({"ai_base_url": ""}, "No AI is configured"), ({"ai_tool_description_enabled": False}, "feature")],
)
def test_it_says_which_setting_is_off(ai, order, setting, reason):
    ai.configure(**setting)
    with pytest.raises(AiError, match=reason):
        suggest(TERMINAL, order)
    assert not ai.requests


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((401, '{"error": {"message": "Incorrect key sk-very..."}}'), "refused the API key"),
        ((404, '{"error": {"message": "No such model for sk-very-secret"}}'), "404. No such model"),
        ((503, "busy"), "HTTP 503"),
        ((307, "", {"Location": "/elsewhere"}), "redirect"),
        ((200, "<html>", {"Content-Type": "text/html"}), "not a chat completion"),
        ((200, "{"), "not a chat completion"),
        ((200, '{"choices": []}'), "not a chat completion"),
        ((200, '{"choices": [{"message": {"content": null}}]}'), "empty"),
    ],
)
def test_a_failure_names_its_cause_without_the_key_and_is_audited(ai, order, reply, cause):
    ai.configure(ai_api_key="sk-very-secret")
    ai.answers(*reply)
    with pytest.raises(AiError, match=cause) as failure:
        suggest(TERMINAL, order)
    assert "sk-very" not in str(failure.value)
    assert AuditEntry.objects.get(action="ai_failed").detail == str(failure.value)
    assert [headers["Authorization"] for _, headers, _ in ai.requests] == ["Bearer sk-very-secret"]


def test_a_silent_or_absent_server_is_given_up_on(ai, order, monkeypatch):
    monkeypatch.setattr(client, "TIMEOUT_SECONDS", 0.1)
    ai.may_answer.clear()
    with pytest.raises(AiError, match="in time"):
        suggest(TERMINAL, order)
    ai.configure(ai_base_url=f"http://127.0.0.1:{free_port()}/v1")
    with pytest.raises(AiError, match="cannot be reached"):
        suggest(TERMINAL, order)


def test_a_key_in_the_environment_is_not_sent(ai, order, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-of-the-machine")
    suggest(TERMINAL, order)
    assert "sk-of-the-machine" not in str(ai.requests[0][1])


def test_only_someone_who_may_edit_the_definition_can_ask(ai, order):
    elsewhere = factories.user(permissions=["change_delivery"], interfaces=[factories.interface("ERP")])
    with pytest.raises(PermissionDenied):
        suggest(Actor(elsewhere, "admin"), order)
    assert not ai.requests


def test_a_long_answer_ends_on_a_whole_sentence():
    assert fit("It opens one work order. " * 40) == ("It opens one work order. " * 24).strip()


@given(st.lists(st.sampled_from(["word", "End.", "x" * 700, "\n", "é" * 90]), min_size=1, max_size=200))
def test_any_answer_fits(words):
    answer = " ".join(words)
    assert len(fit(answer)) <= MAX_LENGTH
    assert " ".join(answer.split()).startswith(fit(answer).removesuffix("…"))
