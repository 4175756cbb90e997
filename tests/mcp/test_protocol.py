"""The JSON-RPC layer alone, with a server of one tool."""

import asyncio
import base64
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from integrations import exact_json
from integrations.secrecy.scan import Scanner
from mcp_server.protocol.revisions import CAPABILITIES_KEY, LEGACY, VERSION_KEY
from mcp_server.protocol.server import MAX_BATCH, Server
from mcp_server.results import MAX_RESULT_BYTES, shortened, tool_result

MODERN = "2026-07-28"
META = {VERSION_KEY: MODERN, CAPABILITIES_KEY: {}}
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=30),
    lambda inner: st.lists(inner, max_size=6) | st.dictionaries(st.text(max_size=8), inner, max_size=6),
)


class Echo(Server):
    name = "echo"
    calls = 0

    async def call(self, request):
        self.calls += 1
        return {"name": request.text("name"), "arguments": request.object("arguments")}

    async def listing(self, request):
        request.refuse_cursor()
        return {"tools": []}

    methods = {"tools/call": call, "tools/list": listing}


def post(message, server=None, **headers):
    body = message if isinstance(message, bytes) else json.dumps(message).encode()
    named = {name.replace("_", "-"): value for name, value in headers.items() if value is not None}
    status, reply = asyncio.run((server or Echo()).answer(body, named))
    return status, json.loads(reply) if reply else None


def rpc(method, params=None, **fields):
    return {"jsonrpc": "2.0", "id": 1, "method": method} | ({"params": params} if params else {}) | fields


def modern(method, params=None, meta=META, **headers):
    params = params or {}
    usual = {"mcp_protocol_version": MODERN, "mcp_method": method, "mcp_name": params.get("name")}
    return post(rpc(method, params | {"_meta": meta}), **usual | headers)


def fault(answer):
    return answer[0], answer[1]["error"]["code"]


@pytest.mark.parametrize("asked", [*LEGACY, "1999-01-01", MODERN, None, []])
def test_initialize_echoes_a_legacy_version_or_offers_the_latest(asked):
    result = post(rpc("initialize", {"protocolVersion": asked}))[1]["result"]
    assert result["protocolVersion"] == (asked if asked in LEGACY else "2025-11-25")
    assert "resultType" not in result


def test_a_message_without_an_id_runs_nothing():
    server = Echo()
    assert post({"jsonrpc": "2.0", "method": "tools/call", "params": {"name": "x"}}, server) == (202, None)
    assert post({"jsonrpc": "2.0", "id": 3, "result": {}}, server) == (202, None)
    assert server.calls == 0


@pytest.mark.parametrize("request_id", [0, "", "a", -1, 2**70])
def test_any_string_or_integer_is_an_id(request_id):
    assert post(rpc("ping", id=request_id)) == (200, {"jsonrpc": "2.0", "id": request_id, "result": {}})


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (b"{", (400, -32700)),
        (b"\xff", (400, -32700)),
        (b"[" * 100 + b"]" * 100, (400, -32700)),
        (5, (400, -32600)),
        (rpc("ping", id=None), (400, -32600)),
        (rpc("ping", id=True), (400, -32600)),
        (rpc("ping", jsonrpc="1.0"), (400, -32600)),
        (rpc("ping", [1]), (400, -32600)),
        ([], (400, -32600)),
        ([rpc("ping")] * (MAX_BATCH + 1), (400, -32600)),
        (rpc("server/discover"), (200, -32601)),
        (rpc("tools/list", {"cursor": "x"}), (200, -32602)),
        (rpc("tools/call", {"name": "x", "arguments": []}), (200, -32602)),
    ],
)
def test_faults(message, expected):
    assert fault(post(message)) == expected


def test_only_one_revision_has_batches():
    batch = [rpc("ping"), {"jsonrpc": "2.0", "method": "notifications/initialized"}, rpc("nope", id=2)]
    status, replies = post(batch)
    assert (status, [reply["id"] for reply in replies]) == (200, [1, 2])
    assert fault(post(batch, mcp_protocol_version="2025-06-18")) == (400, -32600)


def test_modern_results_say_their_type_and_lists_how_to_cache_them():
    for method in ("server/discover", "tools/list"):
        result = modern(method)[1]["result"]
        assert (result["resultType"], result["ttlMs"], result["cacheScope"]) == ("complete", 0, "private")
    encoded = f"=?base64?{base64.b64encode('é'.encode()).decode()}?="
    assert modern("tools/call", {"name": "é"}, mcp_name=encoded)[1]["result"]["resultType"] == "complete"


def test_modern_faults():
    assert fault(modern("ping")) == fault(modern("initialize")) == (404, -32601)
    assert (
        fault(modern("tools/list", meta={VERSION_KEY: MODERN}))
        == fault(modern("x", meta={}))
        == (400, -32602)
    )
    for header in ("mcp_protocol_version", "mcp_method", "mcp_name"):
        for value in (None, "2025-11-25"):
            assert fault(modern("tools/call", {"name": "x"}, **{header: value})) == (400, -32020)
    future = modern("tools/list", meta=META | {VERSION_KEY: "2030-01-01"}, mcp_protocol_version="2030-01-01")
    assert fault(future) == (400, -32022)
    assert future[1]["error"]["data"]["requested"] == "2030-01-01"
    assert MODERN in future[1]["error"]["data"]["supported"]


@given(
    st.fixed_dictionaries(
        {"jsonrpc": st.just("2.0") | JSON},
        optional={
            "id": JSON,
            "method": st.sampled_from(["tools/call", "tools/list", "initialize", "server/discover"]) | JSON,
            "params": JSON
            | st.fixed_dictionaries({}, optional=dict.fromkeys(["name", "protocolVersion", "cursor"], JSON))
            | st.fixed_dictionaries(
                {"_meta": st.fixed_dictionaries(dict.fromkeys(META, JSON)) | st.just(META)}
            ),
        },
    ),
    st.sampled_from([None, "2025-06-18", MODERN, "x"]),
)
def test_any_envelope_gets_a_well_formed_answer(message, version):
    status, reply = post(message, mcp_protocol_version=version, mcp_method="tools/call")
    assert (status == 202) if reply is None else (("result" in reply) != ("error" in reply) and "id" in reply)


@given(JSON, st.integers(8, 300))
def test_a_shortened_value_fits_its_room(value, room):
    assert len(exact_json.encode(shortened(value, room))) <= room


@pytest.mark.parametrize(
    "content", ["é\n" * 200_000, [{"n": n} for n in range(50_000)], {"a": ["x" * 10**6]}], ids=type
)
def test_a_long_result_is_cut_to_valid_json_and_says_so(content):
    text = tool_result({"message_id": "m", "content": content}, Scanner([]))["content"][0]["text"]
    result = json.loads(text)
    assert MAX_RESULT_BYTES * 0.9 < len(text.encode()) <= MAX_RESULT_BYTES
    assert (result["message_id"], result["truncated"], type(result["content"])) == ("m", True, type(content))
