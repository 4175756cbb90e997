import json

import pytest
from asgiref.sync import sync_to_async
from asgiref.testing import ApplicationCommunicator
from django.test import Client
from django.utils import timezone

from integrations.models import Role, ToolUsage
from mcp_server.admin import live
from tests import factories

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture(autouse=True)
def quickly(monkeypatch):
    monkeypatch.setattr(live, "INTERVAL_SECONDS", 0.02)


@pytest.fixture
def tools():
    found = [
        factories.collector(factories.connection(application=code), tool=True) for code in ("MINE", "THEIRS")
    ]
    for tool in found:
        ToolUsage.objects.create(definition=tool, caller="a", calls=7, last_used_at=timezone.now())
    return found


@pytest.fixture
def browsers(tools):
    """A signed-in client for each reach."""
    clients = {reach: Client() for reach in ("no", "partial", "full")}
    for reach, client in clients.items():
        permissions = [] if reach == "no" else ["view_mcp_servers"]
        client.force_login(
            factories.user(reach, permissions, [tools[0].interface] if reach == "partial" else None)
        )
    return clients | {"stranger": Client()}


class Socket(ApplicationCommunicator):
    def __init__(self, client, origin="http://localhost:8000", consumer=live.LiveCounters):
        cookie = "; ".join(f"{name}={each.value}" for name, each in client.cookies.items())
        headers = {"host": "localhost:8000", "origin": origin, "cookie": cookie}
        scope = {
            "type": "websocket",
            "headers": [(name.encode(), text.encode()) for name, text in headers.items()],
        }
        super().__init__(consumer.as_asgi(), scope)

    async def __aenter__(self):
        await self.send_input({"type": "websocket.connect"})
        self.accepted = (await self.receive_output(30))["type"] == "websocket.accept"
        return self

    async def __aexit__(self, *exception):
        await self.send_input({"type": "websocket.disconnect", "code": 1000})
        await self.wait(30)

    async def watch(self, tools):
        text = json.dumps({"tools": [tool.pk for tool in tools]})
        await self.send_input({"type": "websocket.receive", "text": text})

    async def news_of_tools(self):
        while not (news := json.loads((await self.receive_output(30))["text"]))["tools"]:
            pass
        return news

    async def closing_code(self):
        while (event := await self.receive_output(30))["type"] != "websocket.close":
            pass
        return event["code"]


async def test_it_takes_only_our_own_page_of_someone_with_the_permission(browsers):
    ours = "http://localhost:8000"
    for who, origin in [("stranger", ours), ("no", ours), ("full", "http://localhost:9000"), ("full", "")]:
        async with Socket(browsers[who], origin) as socket:
            assert not socket.accepted, (who, origin)


async def test_it_sends_only_what_changed_within_the_viewers_interfaces(browsers, tools):
    mine, theirs = tools
    async with Socket(browsers["partial"]) as partial, Socket(browsers["full"]) as full:
        for socket in (partial, full):
            await socket.watch(tools)
        news = await partial.news_of_tools()
        assert news["applications"] == {str(mine.application_id): "7 calls"}
        assert list(news["tools"]) == [str(mine.pk)]
        assert len((await full.news_of_tools())["tools"]) == 2

        await ToolUsage.objects.filter(definition=theirs).aupdate(calls=1234)
        changed = (await full.news_of_tools())["tools"]
        assert list(changed) == [str(theirs.pk)] and "1,234" in changed[str(theirs.pk)]
        assert await partial.receive_nothing(0.1)


async def test_it_ends_with_the_permission_or_the_session(browsers):
    async with Socket(browsers["partial"]) as demoted, Socket(browsers["full"]) as signed_out:
        await Role.objects.filter(name="partial").adelete()
        await sync_to_async(browsers["full"].logout)()
        assert [await each.closing_code() for each in (demoted, signed_out)] == [live.NOT_ALLOWED] * 2


async def test_a_message_that_is_not_understood_closes_it(browsers):
    async with Socket(browsers["full"]) as socket:
        await socket.send_input({"type": "websocket.receive", "text": '{"tools": "all"}'})
        assert await socket.closing_code() == live.NOT_UNDERSTOOD
