import asyncio
import time
from contextlib import AsyncExitStack
from datetime import timedelta

import pytest
from django.utils import timezone
from mcp.shared.exceptions import MCPError
from redis import Redis

from audit.log import TERMINAL
from benchmarks.harness import installation
from integrations import editing
from mcp_server.integration import subscriptions
from tests import factories
from tests.offers.helpers import prompt, resource, with_official_client
from tests.official_client import official_client
from tests.programs import free_port, program

ALL = {"tools_list_changed": True, "resources_list_changed": True, "prompts_list_changed": True}


async def next_event(stream):
    """None once the server has ended the stream in good order."""
    event = await asyncio.wait_for(anext(aiter(stream), None), 30)
    return event and type(event).__name__


def test_a_client_hears_of_its_own_lists_until_its_credential_is_revoked(hub):
    tool = factories.delivery(factories.connection("", kind="script"), tool=True, operation={"script": "1"})
    manual, handover, payroll = resource(), prompt(), prompt("payroll", within="HR")
    key = factories.api_key(interfaces=[factories.interface()])

    async def switch_off(*rows):
        for row in rows:
            await asyncio.to_thread(editing.switch_tool, TERMINAL, row, False)

    async def talk(client):
        async with client.listen(**ALL) as everything, client.listen(prompts_list_changed=True) as prompts:
            await switch_off(payroll, manual)
            assert await next_event(everything) == "ResourcesListChanged"
            await switch_off(tool)
            assert await next_event(everything) == "ToolsListChanged"
            await switch_off(handover)
            assert [await next_event(each) for each in (everything, prompts)] == ["PromptsListChanged"] * 2
            await asyncio.to_thread(editing.revoke, TERMINAL, key)
            assert [await next_event(each) for each in (everything, prompts)] == [None, None]

    with_official_client(hub, key, "auto", talk)


def test_a_stream_ends_when_its_credential_expires(hub):
    factories.interface()
    key = factories.api_key()

    async def talk(client):
        async with client.listen(**ALL) as stream:
            key.expires_at = timezone.now() + timedelta(seconds=1)
            await asyncio.to_thread(key.save)
            assert await next_event(stream) is None

    with_official_client(hub, key, "auto", talk)


def test_streams_are_capped_for_each_credential_and_closing_one_frees_its_place(hub, monkeypatch):
    monkeypatch.setattr(subscriptions, "MAX_STREAMS", 1)
    factories.interface()
    key, other_key = factories.api_key(), factories.api_key("other")
    assert hub.rpc(key, "subscriptions/listen", {"notifications": {}})["error"]["code"] == -32601

    async def opens(client):
        try:
            async with client.listen(**ALL):
                return True
        except MCPError as error:
            assert error.code == 429
            return False

    async def talk(client):
        async with client.listen(**ALL), official_client(hub.mcp_url(), other_key) as other:
            assert (await opens(client), await opens(other)) == (False, True)
        async with asyncio.timeout(10):
            while not await opens(client):  # noqa: ASYNC110
                await asyncio.sleep(0.05)

    with_official_client(hub, key, "auto", talk)


@pytest.mark.parametrize("with_redis", [False, True])
def test_a_switch_in_another_process_is_heard_and_a_stop_ends_the_stream_at_once(with_redis):
    interface = {"code": "DOCS", "resources": [{"code": "manual", "uri": "plant://manual", "text": "Hot."}]}
    port = free_port()
    with installation(REDIS_URL=f"redis://127.0.0.1:{port}" if with_redis else "") as site:
        if with_redis:
            broker = site.start(
                [program("redis-server"), "--port", port, "--bind", "127.0.0.1", "--save", ""], port
            )
        key = site.configure({"pack": 1, "applications": [{"code": "MES", "interfaces": [interface]}]})
        server = site.serve()

        async def talk():
            async with AsyncExitStack() as stack:
                url = f"{server.url}/api/mcp/applications/MES"
                client = await stack.enter_async_context(official_client(url, key))
                stream = await stack.enter_async_context(client.listen(**ALL))
                await asyncio.to_thread(site.manage, "expose_tool", "MES", "manual")
                assert await next_event(stream) == "ResourcesListChanged"
                if with_redis:  # else the hub may only have looked by itself
                    with Redis(port=port, host="127.0.0.1") as redis:
                        assert redis.info("commandstats")["cmdstat_publish"]["calls"] == 1
                        assert redis.pubsub_channels("*configuration")
                    broker.stop()
                    await asyncio.to_thread(site.manage, "expose_tool", "MES", "manual", "--off")
                    assert await next_event(stream) == "ResourcesListChanged"
                began = time.monotonic()
                assert await asyncio.to_thread(server.stop) == 0
                assert time.monotonic() - began < subscriptions.KEEP_ALIVE_SECONDS
                assert await next_event(stream) is None

        asyncio.run(talk())
        assert "Traceback" not in server.log.read_text()
