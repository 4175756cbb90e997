import socket
import time
from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.utils import timezone

from audit.log import TERMINAL
from integrations import editing
from integrations.api import view
from integrations.models import HubSettings, InboundCredential, Role
from tests import factories

ADDRESS = "/api/mcp/applications/MES"
ENDS = ("health", "server-info", "test/tools")
PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}


@pytest.fixture(autouse=True)
def tools(link):
    factories.delivery(link, tool=True)
    factories.collector(link, tool=True)
    factories.collector(link, "GET_SALARY", within="PAYROLL", tool=True)


def names(hub, key):
    return set(hub.tools(key)) - {"cms_message_status"}


def ping(hub, key, **headers):
    return hub.request("POST", ADDRESS, PING, key, headers).status


def test_a_key_sees_its_interfaces_and_its_direction(hub):
    orders = [factories.interface()]
    for access, expected in (("read", {"get_order"}), ("write", {"create_order"})):
        assert names(hub, factories.api_key(access, orders, access)) == expected


def test_what_is_out_of_scope_looks_like_what_does_not_exist(hub):
    key = factories.api_key("narrow", [factories.interface()], "read")
    factories.interface("ERP")
    hidden, absent = (
        hub.rpc(key, "tools/call", {"name": name})["error"] for name in ("get_salary", "get_salarx")
    )
    assert str(hidden).replace("salary", "salarx") == str(absent)
    assert hub.rpc(key, "ping", application="ERP") == hub.rpc(key, "ping", application="NOPE")
    refused = [hub.deliver(key, "CREATE_ORDER", {}), hub.collect(key, "GET_SALARY"), hub.collect(key, "NOPE")]
    assert {(each.status, each.text) for each in refused} == {(404, refused[-1].text)}


def test_a_read_key_cannot_reach_equipment_through_a_collector(hub, link):
    oven = factories.delivery(link, "SET", equipment_write=True)
    factories.collector(link, "APPLY", tool=True, forward_to=[oven.pk])
    reader = factories.api_key("reader", access="read")
    assert "apply" in names(hub, factories.api_key()) - names(hub, reader)
    assert hub.collect(reader, "APPLY", {"order": "1"}).status == 404


def test_each_credential_works_only_in_its_own_scheme_and_until_revoked(hub):
    key, inbound = factories.api_key(), factories.api_key("scada", model=InboundCredential)
    assert (ping(hub, key), ping(hub, inbound), ping(hub, inbound.issued_secret)) == (200, 200, 401)
    editing.revoke(TERMINAL, key)
    refusal = hub.request("POST", ADDRESS, PING, key)
    assert (refusal.status, ping(hub, inbound)) == (401, 200)
    assert "Bearer" in refusal.headers["WWW-Authenticate"]
    assert "Authorization: Bearer" in refusal.json["message"]
    assert {ping(hub, None, Authorization=each) for each in ("", "Basic !", "Basic /w==", "Bearer é")} == {
        401
    }


def test_a_token_follows_its_users_role_and_dies_with_the_user(hub):
    person = factories.user("ana", ["change_delivery"], [factories.interface()])
    token = factories.mcp_token(person)
    assert ping(hub, token) == 403
    person.groups.add(factories.user("tools", ["use_mcp_tools"], [factories.interface()]).groups.get())
    assert names(hub, token) == {"create_order", "get_order"}
    assert hub.deliver(token, "CREATE_ORDER", {"order": "1"}).status == 401
    Role.objects.get(name="tools").interfaces.set([factories.interface(code="PAYROLL")])
    assert names(hub, token) == {"get_salary"}
    person = User.objects.get(pk=person.pk)
    person.is_active = False
    person.save()
    assert ping(hub, token) == 401


def test_expiry_needs_no_change_of_configuration(hub, monkeypatch):
    key = factories.api_key(expires_at=timezone.now() + timedelta(hours=1))
    assert ping(hub, key) == 200
    later = type("Clock", (), {"time": lambda: time.time() + 3601})
    monkeypatch.setattr("integrations.api.authentication.time", later)
    assert ping(hub, key) == 401


def test_repeated_bad_credentials_are_slowed_and_good_ones_are_not(hub, key, monkeypatch):
    waits = []

    async def sleep(seconds):
        waits.append(seconds)

    monkeypatch.setattr(view, "asyncio", type("Asyncio", (), {"sleep": sleep}))
    assert {ping(hub, "wrong") for _ in range(2 * view.BAD_CREDENTIALS_PER_MINUTE + 2)} == {401}
    slowed = len(waits)
    assert (slowed > 0, ping(hub, key), len(waits)) == (True, 200, slowed)


def test_http_details(hub, key):
    assert (ping(hub, key, Origin="https://evil.example"), ping(hub, key, Origin=hub.url)) == (403, 200)
    assert ping(hub, key, Host="evil.example") == 400
    assert hub.request("POST", ADDRESS + "/", PING, key).status == 200
    for method in ("GET", "DELETE"):
        answer = hub.request(method, ADDRESS, key=key, headers={"Accept": "text/event-stream"})
        assert (answer.status, answer.headers["Allow"]) == (405, "POST")
    assert hub.request("GET", "/.well-known/oauth-protected-resource").json["error"] == "not_found"
    assert hub.request("POST", ADDRESS, None, key, {"Content-Length": str(10 * 2**20 + 1)}).status == 413


def test_endless_headers_are_cut_off(hub):
    with (
        socket.create_connection(("127.0.0.1", hub.port), timeout=30) as line,
        pytest.raises(ConnectionError),
    ):
        line.sendall(b"POST / HTTP/1.1\r\nX: " + b"a" * 2**26)


def test_the_server_can_be_switched_off_without_stopping_rest(hub, key):
    factories.saved(HubSettings(integration_server_enabled=False))
    assert hub.request("POST", ADDRESS, PING, key).json["error"] == "server_disabled"
    assert hub.deliver(key, "CREATE_ORDER", {"order": "1"}).status == 202


def test_the_helper_addresses_share_the_credential_and_its_scope(hub):
    key = factories.api_key("narrow", [factories.interface()], "read")
    health, info, tools = (hub.request("GET", f"{ADDRESS}/{end}", key=key).json for end in ENDS)
    assert (health["tools_count"], tools["count"], tools["tools"]) == (2, 2, list(hub.tools(key).values()))
    assert info["tool_summary"] == [{"name": "get_order", "type": "collector"}]
    assert {hub.request("GET", f"{ADDRESS}/{end}").status for end in ENDS} == {401}
    assert set(hub.request("GET", "/api/mcp/health").json) == {"status", "timestamp"}
