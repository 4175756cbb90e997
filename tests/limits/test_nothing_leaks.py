"""Follows a secret and encrypted content through each kind of failure, to wherever they could show."""

import logging

import pytest
from django.apps import apps
from django.db import connection

from integrations.models import Message, OutboundCredential
from integrations.models.message import PENDING
from tests import factories
from tests.limits.test_bad_input import SOAP, envelope
from tests.programs import eventually

SECRET, CONTENT = "outbound-s3cret-value", "SALARY-of-Ana"
ARGUMENTS = {"order": CONTENT}
FAILING = {
    "PLAIN": {},
    "QUEUED": {"mode": "async", "retry_attempts": 1, "ordering": "key", "ordering_key": "input.order"},
    "REQUEST_RULE": {"business_errors": [{"when": "true", "message": "input.order"}]},
    "REPLY_RULE": {"business_errors": [{"when": "response.body", "message": "response.body.echo"}]},
    "BAD_RULE": {"business_errors": [{"when": "input.order | int"}]},
    "BAD_KEY": {"mode": "async", "ordering": "key", "ordering_key": "input.order | int"},
    "BAD_SCRIPT": {"transformer": {"script": "raise ValueError(input['order'])"}},
}


def everything_stored():
    with connection.cursor() as cursor:
        for model in apps.get_models():
            if model._meta.managed:
                cursor.execute(f'SELECT * FROM "{model._meta.db_table}"')
                yield repr(cursor.fetchall())


@pytest.fixture
def logged(caplog):
    caplog.set_level(logging.INFO)
    return caplog


def test_neither_reaches_an_answer_a_page_a_log_or_a_plain_column(hub, destination, client, logged):
    login = factories.saved(OutboundCredential(name="mes", kind="bearer", secret=SECRET, hosts=["127.0.0.1"]))
    link = factories.connection(destination.url, credential=login)
    shared = {"tool": True, "encrypt_content": True}
    for code, fields in FAILING.items():
        factories.delivery(link, code, **{"mode": "sync", "webservice": True, **shared, **fields})
    unencrypted = factories.delivery(link, "UNENCRYPTED", parameters=None, retry_attempts=1)
    factories.collector(link, forward_to=[unencrypted.pk], tool_return_content=True, **shared)
    script = factories.connection("", code="py", kind="script")
    factories.delivery(script, "SCRIPT", mode="sync", operation={"script": "return arguments"}, **shared)
    key, seen = factories.api_key(), []

    for status in (200, 400):
        destination.answers({"echo": f"{CONTENT} {SECRET}"}, status)
        for code in FAILING:
            seen.append(hub.deliver(key, code, ARGUMENTS).text)
            seen.append(hub.request("POST", SOAP, envelope(code, f"<order>{CONTENT}</order>"), key).text)
        for code in (*FAILING, "GET_ORDER", "SCRIPT"):
            seen.append(str(hub.rpc(key, "tools/call", {"name": code.lower(), "arguments": ARGUMENTS})))
        eventually(lambda: not Message.objects.filter(status__in=PENDING).exists())

    client.force_login(factories.user("viewer", ["view_message", "view_mcp_servers", "view_auditentry"]))
    for uid in Message.objects.filter(origin__in=["mcp", "forward"]).values_list("uid", flat=True):
        seen.append(str(hub.call(key, "cms_message_status", {"message_id": uid})))
        page = client.get(f"/admin/integrations/message/{uid}/change/").text
        assert uid in page
        seen.append(page)
    seen += [client.get(f"/admin/{path}").text for path in ("", "integrations/message/", "mcp-servers/")]
    seen += [hub.request("GET", "/metrics", key=key).text, logged.text, *everything_stored()]

    assert any(
        CONTENT in each.body and SECRET in each.headers["Authorization"] for each in destination.received
    )
    assert "status=business_error" in logged.text
    assert [text[:300] for text in seen if CONTENT in text or SECRET in text] == []
