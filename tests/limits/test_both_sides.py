"""Each limit takes a value of exactly its stated size, and refuses the next by name."""

import json
import socket

import pytest
from django.core.exceptions import ValidationError

from audit.log import TERMINAL
from integrations import exact_json, expressions, media, openapi
from integrations.connectors import remote
from integrations.connectors.failures import Unsendable
from integrations.connectors.modbus.connector import ModbusConnector
from integrations.models import Message
from integrations.packs import import_pack
from integrations.plain_data import to_plain
from integrations.sandbox import Script
from integrations.workflows import document
from mcp_server.models import Resource
from tests import factories
from tests.limits.test_bad_input import MCP

MB = 1 << 20
OPENAPI = '{"openapi": "3.0.0", "info": {}, "paths": {"/a": {"get": {}}}}'
BPMN = '<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL"/>'


def modbus_points(count):
    points = [{"name": f"p{n}", "table": "holding", "type": "int16", "address": n} for n in range(count)]
    ModbusConnector.CollectorOperation(points=points)


def remote_arguments(size):
    arguments, settings = {"a": "x" * (size - 8)}, remote.RemoteSettings()
    remote.request_for("https://site.example", settings, "tools", "f", arguments, {})


def resource(size):
    owner = factories.interface()
    Resource(
        interface=owner, application=owner.application, code="r", uri="doc://r", text="x" * size
    ).full_clean()


LIMITS = {
    "JSON levels": (64, lambda n: exact_json.loads("[" * n + "]" * n), "64 levels"),
    "XML levels": (64, lambda n: media.parse_xml("<a>" * n + "</a>" * n), "64 levels"),
    "digits": (4300, lambda n: exact_json.loads("9" * n), "range"),
    "exponent": (400, lambda n: exact_json.loads(f"[1e{n}, 1e-{n}]"), "past 400"),
    "computed digits": (400, lambda n: to_plain(int("9" * n)), "400 digits"),
    "expression": (100_000, lambda n: expressions.check("1".ljust(n), set()), "100,000"),
    "script": (100_000, lambda n: Script("1".ljust(n)), "100,000"),
    "Pack": (10 * MB, lambda n: import_pack(TERMINAL, "pack: 1\n#".ljust(n), dry_run=True), "10 MB"),
    "OpenAPI file": (32 * MB, lambda n: openapi.Description(OPENAPI.ljust(n).encode()), "32 MB"),
    "BPMN file": (2 * MB, lambda n: document.parse(BPMN.ljust(n)), "2 MiB"),
    "Modbus points": (1000, modbus_points, "at most 1000"),
    "remote arguments": (MB, remote_arguments, "1 MiB"),
    "resource": (5 * MB, resource, "5 MiB"),
}


@pytest.mark.django_db
@pytest.mark.parametrize("name", LIMITS)
def test_a_stated_limit_is_exact(name):
    most, attempt, refusal = LIMITS[name]
    attempt(most)
    with pytest.raises((ValueError, ValidationError, Unsendable), match=refusal):
        attempt(most + 1)


@pytest.fixture
def key(hub, destination):
    link = factories.connection(destination.url)
    factories.delivery(link, "NOTE", parameters=None, content_type="text/plain", operation={"method": "PUT"})
    factories.collector(link, tool=True, tool_return_content=True)
    return factories.api_key()


def test_a_body_has_ten_megabytes_with_or_without_a_declared_length(hub, key):
    def chunked(size):
        return f"{size:x}\r\n".encode() + b"x" * size + b"\r\n0\r\n\r\n"

    assert hub.deliver(key, "NOTE", "x" * 10 * MB).status == 202
    assert hub.deliver(key, "NOTE", "", headers={"Content-Length": str(10 * MB + 1)}).status == 413
    assert (
        hub.deliver(key, "NOTE", chunked(10 * MB + 1), headers={"Transfer-Encoding": "chunked"}).status == 413
    )
    assert Message.objects.count() == 1


def test_a_reply_has_ten_megabytes(hub, key, destination):
    destination.answers("x" * (10 * MB - 2) + "!!")
    assert hub.call(key, "get_order", {"order": "1"})["truncated"]
    destination.answers("x" * (10 * MB + 1))
    assert "larger than 10 MB" in hub.call(key, "get_order", {"order": "1"})["situacao"]


def test_a_batch_has_fifty_messages_and_an_idempotency_key_two_hundred_characters(hub, key):
    for more, batch_status, key_status in ((0, 200, 202), (1, 400, 400)):
        batch = [{"jsonrpc": "2.0", "id": n, "method": "ping"} for n in range(50 + more)]
        assert hub.request("POST", MCP, json.dumps(batch), key).status == batch_status
        assert (
            hub.deliver(key, "NOTE", "x", headers={"Idempotency-Key": "k" * (200 + more)}).status
            == key_status
        )


def test_headers_that_never_end_are_cut_off(hub):
    assert hub.request("GET", "/api/mcp/health", headers={"X-Long": "x" * 255 * 1024}).status == 200
    with socket.create_connection(("127.0.0.1", hub.port), timeout=30) as client:
        client.sendall(b"GET /api/mcp/health HTTP/1.1\r\nX-Long: ".ljust(256 * 1024 + 1, b"x"))
        assert client.recv(100).startswith(b"HTTP/1.1 400")
