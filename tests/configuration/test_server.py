"""Who gets in, and the tools that read and write configuration."""

import asyncio
import json
import threading

import pytest
from django.contrib.auth.models import Permission

from audit.log import TERMINAL
from integrations import editing
from integrations.connectors import KINDS
from integrations.models import Definition, InboundCredential, OutboundCredential, Proposal, Role
from integrations.packs import export_pack
from mcp_server.configuration import reading, reference, server, writing
from tests import factories
from tests.configuration.agent import Agent, engineer, new_delivery, pack, switch_on
from tests.contracts.strategies import assert_portable
from tests.official_client import official_client
from tests.programs import eventually

PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}


def test_only_a_permitted_users_token_gets_in_and_only_while_it_is_switched_on(hub):
    def status(key, path="/api/mcp"):
        return hub.request("POST", path, PING, key).status

    factories.interface()
    ana = engineer()
    token = factories.mcp_token(ana)
    assert status(token) == 503
    switch_on()
    assert status(token) == status(token, "/api/mcp/") == 200
    assert hub.request("GET", "/api/mcp", key=token).status == 405
    for key in (None, factories.api_key(), factories.api_key("scada", model=InboundCredential)):
        assert status(key) == 401
    assert status(factories.mcp_token(factories.user("bo", ["use_mcp_tools", "add_delivery"]), "bo")) == 403
    ana.groups.clear()
    assert status(token) == 403


@pytest.mark.parametrize(("mode", "version"), [("legacy", "2025-11-25"), ("auto", "2026-07-28")])
def test_the_official_client_reads_the_reference_and_applies_its_example(hub, agent, mode, version):
    async def build():
        async with official_client(f"{hub.url}/api/mcp", agent.token.issued_secret, mode) as client:
            assert client.protocol_version == version
            tools = (await client.list_tools()).tools
            assert [tool.name for tool in tools] == list(server.TOOLS)
            for tool in tools:
                assert_portable(tool.input_schema)
            (resource,) = (await client.list_resources()).resources
            text = (await client.read_resource(resource.uri)).contents[0].text
            assert "| retry.attempts | 8 |" in text
            example = text.split("```yaml\n")[1].split("```")[0]
            assert (await client.call_tool("apply_pack", {})).is_error
            return await client.call_tool("apply_pack", {"pack": example})

    result = asyncio.run(build())
    assert result.structured_content == json.loads(result.content[0].text)
    assert result.structured_content["summary"] == "5 new, 0 changed, 0 unchanged."


def test_the_reference_covers_each_kind_and_fits_a_result(agent):
    for topic in ("pack", *KINDS):
        answer = agent("get_reference", topic=topic)
        assert not answer.keys() & {"error", "truncated"}
    assert "unit" in agent("get_reference", topic="modbus")["settings_schema"]["properties"]
    assert agent.rpc("resources/read", uri="cms://other").json["error"]["code"] == -32002


def test_it_drafts_reads_back_and_proposes(hub, agent, link):
    data = pack(deliveries=[new_delivery(parameters=[{"alias": "id", "type": "integer", "max": 2**60}])])
    tried = agent("apply_pack", pack=data, dry_run=True)
    assert (tried["outcome"], Definition.objects.count()) == ("would_apply", 0)
    assert "+ Delivery MES/NEW" in tried["diff"]
    assert agent("apply_pack", pack=data)["outcome"] == "applied"
    (listed,) = agent("list_configuration", application="MES")["deliveries"]
    assert listed == {"code": "NEW", "interface": "ORDERS", "active": False, "exposed": False}
    (read,) = agent("read_configuration", application="MES", code="NEW")["found"]
    assert str(2**60) in read["pack"]
    for same in (read["pack"], agent("export_pack")["pack"]):
        assert agent("apply_pack", pack=same)["outcome"] == "unchanged"

    activated = read["pack"].replace("active: false", "active: true")
    assert agent("apply_pack", pack=activated, dry_run=True)["outcome"] == "would_propose"
    answer = agent("apply_pack", pack=activated, note="It is ready.")
    assert answer["needs_a_person_because"] == ["MES/NEW: It would become active."]
    assert (
        answer["proposal_url"] == f"{hub.url}/admin/integrations/proposal/{Proposal.objects.get().pk}/change/"
    )
    assert [each["status"] for each in agent("list_configuration")["your_proposals"]] == ["pending"]


def test_bad_input_is_refused_with_its_place(agent, link):
    text = "pack: 1\napplications:\n  - code: MES\n    descripton: x\n"
    assert agent("apply_pack", pack=text)["problems"] == [
        "line 4, applications[0].descripton: No such key. Did you mean description?"
    ]
    assert agent("read_configuration", application="M\0S")["error"] == "invalid_arguments"
    assert agent("export_pack", applications=["NONE"])["problems"] == ["There is no Application NONE."]


def test_it_is_bounded_by_the_role_that_lets_it_configure(hub, link):
    switch_on()
    factories.delivery(link, active=False)
    theirs = factories.delivery(factories.connection(link.url, "ERP"), "POST_GOODS", active=False)
    user = engineer(without=["configure_over_mcp"])  # in the admin, all Interfaces
    permissions = Permission.objects.filter(codename="configure_over_mcp")
    user.groups.add(
        factories.saved(Role(name="ai"), permissions=permissions, interfaces=[factories.interface()])
    )
    agent = Agent(hub, user)
    assert [each["code"] for each in agent("list_configuration")["applications"]] == ["MES"]
    assert "ERP" not in agent("export_pack")["pack"]
    for tool, arguments in (
        ("list_configuration", {}),
        ("read_configuration", {"code": theirs.code}),
        ("preview_request", {"definition": theirs.code}),
        ("test_connection", {"connection": "api"}),
        ("search_messages", {}),
    ):
        assert agent(tool, application="ERP", **arguments)["error"] == "not_found"
    assert agent("apply_pack", pack=pack("ERP", deliveries=[new_delivery()]))["error"] == "refused"
    assert agent("apply_pack", pack=pack(deliveries=[new_delivery()]))["outcome"] == "applied"


def test_a_token_that_may_only_read_gets_no_tool_that_acts(hub):
    switch_on()
    agent = Agent(hub, engineer(), "read")
    listed = {tool["name"] for tool in agent.rpc("tools/list").json["result"]["tools"]}
    assert set(server.TOOLS) - listed == {"apply_pack", "import_openapi", "test_connection"}
    refusal = agent.rpc("tools/call", name="apply_pack", arguments={"pack": reference.EXAMPLE}).json
    assert "may only read" in refusal["error"]["message"]


def test_no_secret_is_read_or_written(agent, destination):
    secret = "the-secret-of-the-mes"
    login = factories.saved(OutboundCredential(name="mes", kind="bearer", secret=secret, hosts=["127.0.0.1"]))
    pasted = "." * 110 + secret  # a listing cuts a description in the middle of it
    factories.connection(destination.url, credential=login, description=pasted)
    answers = [
        agent("list_configuration"),
        agent("list_configuration", application="MES"),
        agent("export_pack"),
        read := agent("read_configuration", application="MES", code="api"),
    ]
    assert secret[:8] not in str(answers)
    assert agent("apply_pack", pack=read["found"][0]["pack"])["error"] == "redacted"
    keyed = new_delivery(operation={"headers": {"X-Key": "ghp_" + "a" * 36}})
    assert agent("apply_pack", pack=pack(deliveries=[keyed]))["error"] == "secret"


def test_long_lists_come_in_pages_and_a_pack_is_never_cut_short(agent, link, monkeypatch):
    monkeypatch.setattr(reading, "PAGE", 3)
    for code in "ABC":
        factories.delivery(link, code, description="long " * 8000)
    first = agent("list_configuration", application="MES")
    rest = agent("list_configuration", application="MES", offset=first["next_offset"])
    assert [[each["code"] for each in page["deliveries"]] for page in (first, rest)] == [["A"], ["B", "C"]]
    assert "next_offset" not in rest
    assert agent("export_pack")["error"] == "too_large"


def test_it_imports_openapi_as_drafts_with_no_credential(hub, admin_user):
    switch_on()
    agent = Agent(hub, admin_user)
    document = {
        "openapi": "3.1.0",
        "servers": [{"url": "https://mes.invalid"}],
        "security": [{"token": []}],
        "components": {"securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
        "paths": {"/orders": {"get": {"operationId": "listOrders"}, "post": {"operationId": "addOrder"}}},
    }
    place = {"application": "MES", "interface": "ORDERS", "document": document}
    assert "no operation or tag other" in agent("import_openapi", **place, operations=["other"])["message"]
    answer = agent("import_openapi", **place)
    assert answer["notes"] == ["Choose an Outbound Credential for the Connection orders."]
    assert list(Definition.objects.values_list("active", "exposed")) == [(False, False)] * 2
    assert not OutboundCredential.objects.exists()

    used = Definition.objects.first()
    used.active = True
    editing.save(TERMINAL, used)
    before = export_pack(TERMINAL)
    assert agent("import_openapi", **place, url="https://moved.invalid")["outcome"] == "proposed"
    assert export_pack(TERMINAL) == before


def test_slow_imports_take_no_thread_from_the_hub_or_from_reading(hub, agent, link, monkeypatch):
    factories.delivery(link, tool=True)
    key, entered, release = factories.api_key(), threading.Event(), threading.Event()
    monkeypatch.setattr(writing, "_apply", lambda *_: entered.set() or {"released": release.wait(60)})
    senders = [threading.Thread(target=lambda: agent("apply_pack", pack="pack: 1")) for _ in range(6)]
    try:
        for sender in senders:
            sender.start()
        eventually(entered.is_set)
        assert hub.call(key, "cms_message_status")["messages"] == []
        assert agent("list_configuration")["total"] == 1
        assert all(sender.is_alive() for sender in senders)
    finally:
        release.set()
        for sender in senders:
            sender.join()


def test_calls_past_the_limit_are_refused(agent, monkeypatch):
    monkeypatch.setattr(server, "WRITES_PER_MINUTE", 1)
    answers = [agent("apply_pack", pack="pack: 1") for _ in range(3)]  # a window may end between two
    assert "rate_limited" in [answer.get("error") for answer in answers]
