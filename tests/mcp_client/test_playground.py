import asyncio
import json

import pytest
from django.test import Client
from django.urls import reverse

from audit.models import AuditEntry
from integrations.models import Message
from mcp_server.admin import playground
from tests import factories
from tests.admin.suite import PageSuite
from tests.admin.test_live_counters import Socket

WRITE = ("create_order", {"order": "8"})


class TestPlayground(PageSuite):
    url = "/admin/playground/"
    permissions = ("use_mcp_tools",)

    @pytest.fixture(autouse=True)
    def configured(self, ai):
        pass

    def make(self, interface, name):
        interface.application.code = name
        return factories.saved(interface.application)


class Watcher:
    """A browser's end of the socket, on the hub's own loop."""

    def __init__(self, hub, client):
        self.loop = hub.running.loop

        async def opened():
            return await Socket(client, consumer=playground.RunSocket).__aenter__()

        self.socket = self.wait(opened())

    def wait(self, work):
        return asyncio.run_coroutine_threadsafe(work, self.loop).result(60)

    def send(self, **message):
        self.wait(self.socket.send_input({"type": "websocket.receive", "text": json.dumps(message)}))

    def until(self, kind):
        while (event := json.loads(self.wait(self.socket.receive_output(50))["text"]))["type"] != kind:
            assert event["type"] not in ("answer", "stopped"), event
        return event

    def close(self):
        self.wait(self.socket.__aexit__())


@pytest.fixture
def watch(hub, ai, destination):
    factories.delivery(factories.connection(destination.url), tool=True, mode="sync")
    factories.collector(factories.connection(destination.url, code="other"), tool=True, within="OTHER")
    watchers = []

    def watch(rights=("use_mcp_tools",), reach=None, **start):
        watch.client = Client()
        watch.client.force_login(factories.user(f"user{len(watchers)}", rights, reach))
        watchers.append(Watcher(hub, watch.client))
        if watchers[-1].socket.accepted:
            watchers[-1].send(**{"application": "MES", "question": "Go."} | start)
        return watchers[-1]

    yield watch
    for watcher in watchers:
        watcher.close()


def test_a_run_has_only_what_its_user_may_use(watch, link):
    assert not watch(rights=["view_mcp_servers"]).socket.accepted
    orders, own = factories.interface(), factories.interface("WMS")
    tools = watch(reach=[orders, own], connections=[link.pk]).until("tools")
    assert tools["names"] == ["cms_message_status", "create_order"]
    rights = ["use_mcp_tools", "change_connection"]
    assert "stores_stock" in watch(rights, [orders, own], connections=[link.pk]).until("tools")["names"]
    assert "stores_stock" not in watch(rights, [orders], connections=[link.pk]).until("tools")["names"]
    assert "no Application MES" in watch(reach=[own]).until("stopped")["text"]


def test_a_click_allows_only_the_call_that_it_names(watch, ai, destination):
    ai.turns = [[WRITE, WRITE], "Done."]
    watcher = watch()
    assert watcher.until("call")["waits"]
    watcher.send(step=2, allow=True)
    watcher.send(step=1, allow=True)
    watcher.send(step=1, allow=True)
    assert watcher.until("result")["status"] == "done"
    watcher.until("call")
    watcher.send(step=2, allow=False)
    assert watcher.until("result")["declined"]
    watcher.until("answer")
    assert len(destination.received) == 1
    assert (Message.objects.get().caller_name, Message.objects.get().origin) == ("user0", "admin")
    assert AuditEntry.objects.get(action="agent_run_began").actor == "user0"


def test_a_write_that_nobody_answers_is_not_sent(watch, ai, destination, monkeypatch):
    monkeypatch.setattr(playground, "CLICK_SECONDS", 0.05)
    ai.turns = [[WRITE], "Done."]
    assert watch().until("result")["declined"]
    assert not destination.received


def test_signing_out_holds_even_for_a_write_that_was_shown(watch, ai, destination):
    ai.turns = [[WRITE], "Done."]
    watcher = watch()
    watcher.until("call")
    watch.client.post(reverse("admin:logout"))
    watcher.send(step=1, allow=True)
    assert "signed out" in watcher.until("stopped")["text"]
    assert not destination.received
