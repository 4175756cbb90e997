"""The whole program, as processes, with the official MCP client."""

import asyncio
import base64
import json
import os
import re
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from aiohttp import web

from benchmarks import plant
from benchmarks.harness import installation
from tests.connectors.web import serving
from tests.hub import Destination, HubClient
from tests.official_client import client_with
from tests.programs import eventually, free_port


@pytest.fixture(scope="module")
def site(request):
    """On PostgreSQL when the suite is."""
    url = request.getfixturevalue("postgres").new_database() if os.environ.get("DATABASE_URL") else ""
    destination = Destination()
    with installation(DATABASE_URL=url) as site, serving(destination.handle) as port:
        deliveries = [plant.delivery(0), plant.delivery(1, mode="async"), plant.delivery(2)]
        site.key = site.configure(plant.pack(f"http://127.0.0.1:{port}", deliveries))
        site.destination, site.process = destination, site.serve()
        site.client = HubClient(site.process.port)
        password = site.manage(
            "create_inbound_credential", "scada", "--interface", "MES/ORDERS", "--access", "both"
        )
        token = site.manage("create_mcp_token", "laptop", "--user", "admin", "--access", "both")
        basic = base64.b64encode(f"scada:{password}".encode()).decode()
        site.headers = {"key": f"Bearer {site.key}", "inbound": f"Basic {basic}", "token": f"Bearer {token}"}
        yield site


@pytest.mark.parametrize("credential", ["key", "inbound", "token"])
@pytest.mark.parametrize(("mode", "version"), [("legacy", "2025-11-25"), ("auto", "2026-07-28")])
async def test_the_official_client_lists_and_calls(site, credential, mode, version):
    async with client_with(
        site.client.mcp_url(), {"Authorization": site.headers[credential]}, mode
    ) as client:
        assert client.protocol_version == version
        assert [tool.name for tool in (await client.list_tools()).tools][:2] == ["tool_0", "tool_1"]
        done = await client.call_tool("tool_0", plant.ARGUMENTS)
        assert done.structured_content == json.loads(done.content[0].text)
        assert done.structured_content["response"]["body"] == {"ok": True}
        assert (await client.call_tool("tool_0", {})).is_error
        queued = {
            "message_id": (await client.call_tool("tool_1", plant.ARGUMENTS)).structured_content["message_id"]
        }
        while "done" not in (await client.call_tool("cms_message_status", queued)).content[0].text:  # noqa: ASYNC110
            await asyncio.sleep(0.05)


def test_commands_work_beside_the_server_and_hold_for_the_next_request(site):
    assert "tool_2" in site.client.tools(site.key)
    site.manage("expose_tool", "MES", "TOOL_2", "--off")
    assert list(site.client.tools(site.key)) == [
        each["name"] for each in json.loads(site.manage("list_tools", "MES", "--json"))
    ]
    assert "tool_2" not in site.client.tools(site.key)
    uid = json.loads(site.manage("call_tool", "MES", "tool_1", json.dumps(plant.ARGUMENTS), "--json"))[
        "message_id"
    ]
    eventually(lambda: json.loads(site.manage("messages", uid, "--json"))[0]["status"] == "done")


def test_a_second_server_without_redis_refuses_to_start(site):
    second = site.run("serve", "--port", free_port(), timeout=60)
    assert (second.returncode, "Redis" in second.stderr) == (1, True)


def test_the_first_password_is_printed_once_and_sigterm_drains(site):
    assert "password" in site.process.log.read_text()
    sent = len(site.destination.received)

    async def slowly(received, request):
        await asyncio.sleep(1)
        return web.json_response({})

    site.destination.answer = slowly
    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(site.client.call, site.key, "tool_0", plant.ARGUMENTS)
        queued = site.client.call(site.key, "tool_1", plant.ARGUMENTS)["message_id"]
        eventually(lambda: len(site.destination.received) == sent + 2)
        assert site.process.stop() == 0
    assert call.result()["status"] == "done"
    assert site.query(f"SELECT status FROM integrations_message WHERE uid = '{queued}'") == [("done",)]
    site.process = site.serve(port=site.process.port)
    eventually(lambda: "/admin/" in site.process.log.read_text())
    assert "password" not in site.process.log.read_text()


def test_the_demo_prints_a_call_that_works_and_starts_again_unchanged():
    def welcome(site, port):
        process = site.serve("--demo", port=port)
        text = eventually(lambda: re.search(r"(?s).*\n(curl [^\n]*)\n", process.log.read_text()))
        reply = subprocess.run(text[1], shell=True, capture_output=True, check=True).stdout
        assert json.loads(reply)["result"]["structuredContent"]["content"]["order"] == "WO-1001"
        process.stop(signal.SIGINT)
        return text[0][text[0].index("The demo") :]

    with installation(DATABASE_URL="postgresql://127.0.0.1:9/real") as site:
        port = free_port()
        assert welcome(site, port) == welcome(site, port)
        assert [path.name for path in (site.folder / "data").iterdir()] == ["demo"]
