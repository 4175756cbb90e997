"""The official suite, against a server that an ordinary manifest fills. See docs/conformance.md."""

import asyncio
import re
import subprocess
from contextlib import suppress
from pathlib import Path

import aiohttp
import pytest
from aiohttp import web
from django.core.management import call_command

from audit.log import TERMINAL
from integrations import editing
from integrations.exposable import exposable_models
from integrations.models import Definition
from mcp_server.models import Prompt
from tests import factories
from tests.connectors.web import serving
from tests.hub import authorization
from tests.programs import program

HERE = Path(__file__).parent
SWITCHES = {
    "test_trigger_tool_change": (Definition, "spare_tool"),
    "test_trigger_prompt_change": (Prompt, "spare_prompt"),
}
_OF_ONE_HOP = {"connection", "content-length", "transfer-encoding"}


def flip(model, code):
    row = model.objects.get(code=code)
    editing.switch_tool(TERMINAL, row, not row.exposed)


def signing_proxy(hub, key):
    """The suite cannot send a credential, and the hub has no open mode. Host and Origin pass unchanged."""

    def end_to_end(headers):
        return {name: value for name, value in headers.items() if name.lower() not in _OF_ONE_HOP}

    async def handle(request):
        if switch := SWITCHES.get(request.headers.get("mcp-name")):
            await asyncio.to_thread(flip, *switch)
        headers, body = (
            end_to_end(request.headers) | {"Authorization": authorization(key)},
            await request.read(),
        )
        async with aiohttp.request(request.method, hub.mcp_url(), headers=headers, data=body) as answer:
            response = web.StreamResponse(status=answer.status, headers=end_to_end(answer.headers))
            with suppress(ConnectionError, aiohttp.ClientError):  # the suite hangs up on streams
                await response.prepare(request)
                while request.transport and not answer.content.at_eof():
                    await response.write(answer.content.read_nowait())
                    await asyncio.sleep(0.005)
            return response

    return serving(handle)


@pytest.fixture(scope="module")
def suite():
    version = subprocess.run([program("node"), "--version"], capture_output=True, text=True).stdout
    if int(version.lstrip("v").split(".")[0]) < 22:
        pytest.skip("node 22 or later is not installed")
    return program("conformance")


@pytest.mark.parametrize("revision", ["2026-07-28", "2025-11-25"])
def test_only_the_expected_scenarios_fail(suite, hub, revision, tmp_path):
    call_command("load_manifest", "MES/SUITE", HERE / "manifest.py")
    codes = [row.code for model in exposable_models() for row in model.objects.all()]
    call_command("expose_tool", "MES", *codes)
    key = factories.api_key()
    hub.rpc(key, "tools/call", {"name": "spare_tool"})  # starts the sandbox: some checks wait only 0.5 s
    with signing_proxy(hub, key) as port:
        command = [suite, "server", "--url", f"http://127.0.0.1:{port}/mcp", "--requirements", revision]
        command += ["--expected-failures", HERE / "expected-failures.yaml"]
        done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, timeout=600)
    print(done.stdout)
    if revision == "2026-07-28":
        assert done.returncode == 0, done.stderr
        return
    # This scenario only warns that there is no session id to test with, which the runner counts as failed.
    assert "server-sse-multiple-streams: 0 passed, 0 failed" in done.stdout, done.stderr
    unexpected = done.stdout.partition("Unexpected failures (not in baseline)")[2]
    assert re.findall(r"✗ ([\w:-]+)", unexpected) == ["server-sse-multiple-streams"]
    assert "Stale baseline" not in done.stdout
