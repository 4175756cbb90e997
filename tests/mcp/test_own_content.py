"""Script and remote tools, as agents meet them."""

import asyncio
import base64
import json

import pytest
from django.core.management import call_command

from audit.log import TERMINAL
from integrations import editing
from integrations.models import Message, OutboundCredential
from tests import factories
from tests.connectors import remote_site
from tests.hub import reaches
from tests.official_client import official_client
from tests.programs import eventually

COUNT = {"type": "object", "properties": {"count": {"type": "integer"}}, "required": ["count"]}
SECRET = "a-signing-secret-of-more-than-32-characters"


@pytest.fixture
def link(hub):
    return factories.connection("", kind="script")


def tool(link, script, code="RUN", parameters=(), mode="sync", **operation):
    operation["script"] = script
    factories.delivery(link, code, tool=True, mode=mode, parameters=list(parameters), operation=operation)


def call(hub, key, name="run", version="2025-11-25", **arguments):
    message = {
        "jsonrpc": "2.0",
        "id": 1,
        "method": "tools/call",
        "params": {"name": name, "arguments": arguments},
    }
    headers = {"MCP-Protocol-Version": version}
    return hub.request("POST", "/api/mcp/applications/MES", message, key, headers).json["result"]


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_the_official_client_takes_content_titles_and_output_schemas(hub, link, mode):
    number = [{"alias": "n", "type": "integer", "max": 9}]
    script = (
        'n = arguments["n"]\nif n == 0:\n    raise ValueError("Not zero.")\n{"count": n if n > 1 else "1"}'
    )
    tool(link, script, "COUNT", number, title="Count", meta={"team": "lab"}, output_schema=COUNT)
    tool(link, '[image(b"a"), audio(b"b"), resource("a://1", b"c"), resource_link("a://2", "Two")]', "MEDIA")
    key = factories.api_key()

    async def talk():
        async with official_client(hub.mcp_url(), key, mode) as client:
            listed = (await client.list_tools()).tools[0]
            counts = [await client.call_tool("count", {"n": n}) for n in (5, 0, 1, 10)]
            return listed, counts, await client.call_tool("media", {})

    listed, (good, raised, misfit, refused), media = asyncio.run(talk())
    assert (listed.title, listed.meta, listed.output_schema) == ("Count", {"team": "lab"}, COUNT)
    assert (good.structured_content, good.is_error) == ({"count": 5}, False)
    assert Message.objects.get(uid=good.meta["message_id"]).status == good.meta["status"] == "done"
    assert (raised.content[0].text, raised.meta["status"]) == ("Not zero.", "business_error")
    assert "output schema" in misfit.content[0].text
    assert all(each.is_error and not each.structured_content for each in (raised, misfit, refused))
    assert [block.type for block in media.content] == ["image", "audio", "resource", "resource_link"]


@pytest.mark.parametrize(
    ("version", "types"),
    [
        ("2024-11-05", ["text", "text"]),
        ("2025-03-26", ["audio", "text"]),
        ("2025-06-18", ["audio", "resource_link"]),
    ],
)
def test_content_that_a_revision_lacks_is_never_sent(hub, link, version, types):
    tool(link, '[audio(b"b"), resource_link("a://2", "Two")]')
    assert [block["type"] for block in call(hub, factories.api_key(), version=version)["content"]] == types


def test_secrets_are_removed_from_text_and_binary_data_is_not_damaged(hub, link):
    token, lookalike = "AKIA" + "A" * 16, "AIza" + "A" * 36
    tool(link, f'["key {token}", resource("a://1", b"{token}"), image("{lookalike}")]')
    text, withheld, image = call(hub, factories.api_key())["content"]
    assert (text["text"], withheld["type"]) == ("key [redacted]", "text")
    assert base64.b64decode(image["data"]) == base64.b64decode(lookalike)


def test_the_terminal_shows_the_content_and_the_messages_id(link, capsys):
    tool(link, "{'count': 5}")
    call_command("call_tool", "MES", "run")
    shown = capsys.readouterr().out
    assert Message.objects.get().uid in shown and '"count": 5' in shown


def test_a_waiting_call_is_not_made_in_the_name_of_a_revoked_credential(hub, link):
    tool(link, "caller", mode="async")
    key, application = factories.api_key(), link.application
    application.offline = True
    factories.saved(application)
    uid = call(hub, key)["_meta"]["message_id"]
    editing.revoke(TERMINAL, key)
    application.offline = False
    factories.saved(application)
    assert reaches(uid, "cancelled", "done").reason == "credential_revoked"


def test_a_script_knows_its_caller_and_its_application(hub, link):
    tool(link, '{"in": application} | caller')
    ana = factories.user("ana", ["use_mcp_tools"])
    seen = [call(hub, key)["structuredContent"] for key in (factories.mcp_token(ana), factories.api_key())]
    assert seen[0] == {"in": "MES", "id": f"user:{ana.pk}", "kind": "user", "name": "ana"}
    assert (seen[1]["kind"], seen[1]["name"]) == ("api_key", "agent")


@pytest.mark.parametrize("fields", [{}, {"tool_return_content": True, "encrypt_content": True}])
@pytest.mark.parametrize("script", ["{'count': 1, 'a': 'hid' + 'den'}", "raise ValueError('hid' + 'den')"])
def test_content_that_may_not_be_returned_is_neither_sent_nor_promised(hub, link, fields, script):
    factories.collector(
        link, "RUN", tool=True, operation={"script": script, "output_schema": COUNT}, **fields
    )
    key = factories.api_key()
    result = call(hub, key, order="1")
    assert "message_id" in result["structuredContent"]
    assert "outputSchema" not in hub.tools(key)["run"]
    if fields or not result["isError"]:  # the cause of a failure is always told, unless it is encrypted
        assert "hidden" not in json.dumps(result)


def test_a_collector_forwards_the_scripts_data_and_not_its_wrapping(hub, link, destination):
    target = factories.delivery(factories.connection(destination.url, code="http"))
    script = {"script": "{'order': arguments['order'] + '!'}"}
    factories.collector(link, operation=script, forward_to=[target.pk])
    hub.collect(factories.api_key(), "GET_ORDER", {"order": "1"})
    assert eventually(lambda: destination.received)[0].json == {"order": "1!"}


def test_two_users_see_different_documents_through_a_delegated_connection(hub, tmp_path):
    with remote_site.running(tmp_path, SECRET) as port:
        signing = factories.saved(
            OutboundCredential(name="s", kind="signing", secret=SECRET, hosts=["127.0.0.1"])
        )
        settings = {"delegated": True, "audience": remote_site.AUDIENCE}
        link = factories.connection(
            f"http://127.0.0.1:{port}", kind="remote", credential=signing, settings=settings
        )
        for code in ("DOCUMENTS", "LOCKED"):
            factories.delivery(link, code, tool=True, mode="sync", parameters=[], operation={"route": "/mcp"})
        for name, documents in remote_site.DOCUMENTS.items():
            token = factories.mcp_token(factories.user(name, ["use_mcp_tools"]), f"{name}-token")
            assert json.loads(call(hub, token, "documents")["content"][0]["text"]) == documents
        refused = call(hub, token, "locked")
    assert (refused["isError"], refused["content"][0]["text"]) == (True, "locked: Someone is editing it.")
