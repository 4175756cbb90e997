"""A serving hub on the test database, and a destination for it to send to."""

import asyncio
import base64
import http.client
import json
import threading
from dataclasses import dataclass
from decimal import Decimal

import pytest
import uvloop
from aiohttp import web
from django.core.cache import cache

from tests.connectors.web import serving as serving_handler
from tests.programs import eventually


@dataclass
class Response:
    status: int
    headers: http.client.HTTPMessage
    text: str

    @property
    def json(self):
        return json.loads(self.text, parse_float=Decimal)


def authorization(credential):
    """From a credential just made, or a Bearer secret."""
    if isinstance(credential, str):
        return f"Bearer {credential}"
    if credential.kind == "inbound":
        return "Basic " + base64.b64encode(f"{credential.name}:{credential.issued_secret}".encode()).decode()
    return f"Bearer {credential.issued_secret}"


class HubClient:
    def __init__(self, port):
        self.port, self.url = port, f"http://127.0.0.1:{port}"

    def request(self, method, path, body=None, key=None, headers=None):
        """`body` is sent as it is if it is text or bytes, and as JSON otherwise."""
        headers = ({"Authorization": authorization(key)} if key else {}) | (headers or {})
        if not isinstance(body, str | bytes | None):
            body, headers = json.dumps(body), {"Content-Type": "application/json"} | headers
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=70)
        try:
            connection.request(method, path, body.encode() if isinstance(body, str) else body, headers)
            response = connection.getresponse()
            return Response(response.status, response.headers, response.read().decode())
        finally:
            connection.close()

    def mcp_url(self, application="MES"):
        return f"{self.url}/api/mcp/applications/{application}"

    def rpc(self, key, method, params=None, application="MES"):
        """The whole JSON-RPC reply."""
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params or {}}
        headers = {"MCP-Protocol-Version": "2025-11-25"}
        return self.request("POST", f"/api/mcp/applications/{application}", message, key, headers).json

    def tools(self, key, application="MES"):
        return {
            tool["name"]: tool for tool in self.rpc(key, "tools/list", None, application)["result"]["tools"]
        }

    def call(self, key, tool, arguments=None, application="MES"):
        """The result's structured content, with its `isError`."""
        reply = self.rpc(key, "tools/call", {"name": tool, "arguments": arguments or {}}, application)
        assert "result" in reply, reply
        return reply["result"]["structuredContent"] | {"isError": reply["result"]["isError"]}

    def deliver(self, key, code, body, application="MES", headers=None):
        return self.request(
            "POST", f"/api/v1/applications/{application}/deliveries/{code}", body, key, headers
        )

    def collect(self, key, code, body=None, application="MES"):
        return self.request("POST", f"/api/v1/applications/{application}/collectors/{code}", body, key)


def reaches(uid, *statuses):
    """Waits for a stored message to have one of the statuses, and returns it."""
    from integrations.models import Message

    return eventually(Message.objects.filter(uid=uid, status__in=statuses or ["done"]).first)


@pytest.fixture
def hub(transactional_db):
    """The real server and queue, on a thread of this process. Configure it with the factories."""
    from cms.server import bind, serving
    from integrations.pipeline.engine import LocalEngine

    cache.clear()  # the counters of limits
    listener = bind("127.0.0.1", 0)
    client, ready, stop = HubClient(listener.getsockname()[1]), threading.Event(), threading.Event()

    async def serve():
        async with serving(listener, LocalEngine) as client.running:
            client.running.DRAIN_SECONDS = 2
            ready.set()
            await asyncio.to_thread(stop.wait)

    thread = threading.Thread(target=lambda: uvloop.run(serve()), daemon=True)
    thread.start()
    eventually(lambda: ready.wait(0.5) or not thread.is_alive())
    assert ready.is_set(), "the hub did not start"
    yield client
    stop.set()
    thread.join()


@dataclass
class Received:
    method: str
    path: str
    headers: dict
    body: str

    @property
    def json(self):
        return json.loads(self.body, parse_float=Decimal)


class Destination:
    """Records each request. Set `answer` to an async function of (Received, aiohttp request)."""

    def __init__(self):
        self.received = []
        self.answers({"ok": True})

    def answers(self, body, status=200, **headers):
        async def answer(received, request):
            text = body if isinstance(body, str) else json.dumps(body)
            return web.Response(text=text, status=status, headers=headers, content_type="application/json")

        self.answer = answer

    async def handle(self, request):
        received = Received(request.method, request.raw_path, request.headers, await request.text())
        self.received.append(received)
        return await self.answer(received, request)


@pytest.fixture
def destination():
    system = Destination()
    with serving_handler(system.handle) as port:
        system.url = f"http://127.0.0.1:{port}"
        yield system
