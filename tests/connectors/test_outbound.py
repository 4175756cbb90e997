"""The fence. Refused addresses are tried on the pure checks alone, so a broken guard connects nowhere."""

import asyncio
import gzip
import socket
from contextlib import asynccontextmanager, suppress
from ipaddress import ip_network
from time import monotonic

import httpx2
import pytest
import uvloop

from integrations.connectors import outbound
from integrations.connectors.failures import Offline, Permanent, Unknown
from integrations.connectors.outbound.http import HttpClient, fetch
from integrations.connectors.outbound.httpx import fenced_client
from tests.connectors.web import call, new_connector

OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"
TOO_LARGE = b"x" * (outbound.MAX_REPLY_BYTES + 1)


@pytest.mark.parametrize(
    "address",
    [
        "169.254.0.7",
        "fe80::1",
        "fe80::1%eth0",
        "::ffff:169.254.0.7",
        "64:ff9b::a9fe:7",
        "fd00:ec2::254",
        "0.0.0.0",
    ],
)
def test_link_local_addresses_are_refused_even_if_listed(address, settings):
    assert outbound.why_refused(address)
    settings.CMS_ALLOWED_NETWORKS = [ip_network("0.0.0.0/0"), ip_network("::/0")]
    assert outbound.why_refused(address)


def test_plant_addresses_pass_unless_the_allowed_networks_leave_them_out(settings):
    addresses = ["10.20.0.5", "::ffff:10.20.0.5", "192.168.1.1", "127.0.0.1", "::1"]
    assert not any(map(outbound.why_refused, addresses))
    settings.CMS_ALLOWED_NETWORKS = [ip_network("10.20.0.0/16")]
    assert outbound.permitted("plc", addresses) == addresses[:2]


async def test_a_name_is_judged_by_what_it_resolves_to(monkeypatch):
    names = {"plc": ["fe80::1", "10.0.0.1"], "trap": ["169.254.0.7"], "typo": None}

    def getaddrinfo(host, *args, **kwargs):
        if not names[host]:
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return [(0, 0, 0, "", (address, 0)) for address in names[host]]

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    assert await outbound.resolve("plc", 20) == ["10.0.0.1"]
    for host, words in (("trap", "link-local"), ("typo", "could not be resolved")):
        with pytest.raises(Offline, match=words):
            await outbound.resolve(host, 20)


@asynccontextmanager
async def peer(answer, *, idle_seconds=None):
    """Answers every request with these bytes, and hangs up, unannounced, after that long without one."""
    writers = []

    async def serve(reader, writer):
        writers.append(writer)
        with suppress(OSError, asyncio.IncompleteReadError, TimeoutError):
            await reader.readuntil(b"\r\n\r\n")
            while True:
                writer.write(answer)
                await writer.drain()
                await asyncio.wait_for(reader.readuntil(b"\r\n\r\n"), idle_seconds)
        writer.close()

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/", writers
        for writer in writers:
            writer.transport.abort()


def post(client, url):
    return client.request("POST", url, {}, None, monotonic() + 20)


async def test_every_client_obeys_the_allowed_networks(settings):
    settings.CMS_ALLOWED_NETWORKS = [ip_network("10.20.0.0/16")]
    async with peer(OK) as (url, connections), fenced_client(20) as client:
        for address in (url, url.replace("127.0.0.1", "localhost")):
            with pytest.raises(Offline, match="CMS_ALLOWED_NETWORKS"):
                await fetch("GET", address, timeout=20)
            with pytest.raises(httpx2.ConnectError, match="CMS_ALLOWED_NETWORKS"):
                await client.get(address)
    assert not connections


@pytest.mark.parametrize(
    "answer",
    [
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\no\r\n1 \r\nk\r\n0\r\n\r\n",
        b"HTTP/1.0 200 OK\r\n\r\nok",
        b"HTTP/1.1 200 OK\nContent-Length: 2\n\nok",
        b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Hints\r\nContent-Encoding: gzip\r\n\r\n" + OK,
        b"HTTP/1.0 200 OK\r\nContent-Encoding: gzip\r\n\r\n" + gzip.compress(b"ok", mtime=0),
        OK + b"\r\n",
        OK + b"HTTP/1.1 500 Unasked\r\nContent-Length: 4\r\n\r\noops",
    ],
)
async def test_each_way_to_frame_a_reply_gives_the_same_body(answer):
    async with peer(answer, idle_seconds=0) as (url, _):
        response = await fetch("POST", url, timeout=20)
    assert (response.status, response.body) == (200, b"ok")


@pytest.mark.parametrize(
    "answer",
    [
        OK[:-1],
        OK[:20],
        b"SSH-2.0-OpenSSH\r\n",
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\no\r\n",
        b"HTTP/1.0 200 OK\r\nContent-Encoding: gzip\r\n\r\n" + gzip.compress(b"ok", mtime=0)[:-4],
        b"HTTP/1.0 200 OK\r\n" + b"A: b\r\n" * 500 + b"\r\n",
    ],
    ids=range(6),
)
async def test_a_broken_reply_is_an_unknown_outcome(answer):
    async with peer(answer, idle_seconds=0) as (url, _):
        with pytest.raises(Unknown):
            await fetch("POST", url, timeout=20)


@pytest.mark.parametrize("packed", [False, True])
async def test_a_reply_past_the_cap_fails_a_read_and_leaves_a_write_unknown(packed):
    rest = b"Content-Encoding: gzip\r\n\r\n" + gzip.compress(TOO_LARGE, 1) if packed else b"\r\n" + TOO_LARGE
    async with peer(b"HTTP/1.0 200 OK\r\n" + rest, idle_seconds=0) as (url, _), fenced_client(20) as client:
        for method, kind in (("GET", Permanent), ("POST", Unknown)):
            with pytest.raises(kind, match="larger than 10 MB"):
                await call(new_connector("http", url), {"method": method, "body_argument": "none"})
        with pytest.raises(httpx2.TransportError, match=r"larger than 10 MB|compressed"):
            await client.get(url)


async def test_a_library_cannot_follow_a_redirect():
    answer = b"HTTP/1.1 302 Found\r\nLocation: /other\r\nContent-Length: 0\r\n\r\n"
    async with peer(answer) as (url, _), fenced_client(20) as client:
        with pytest.raises(httpx2.TransportError, match="redirect"):
            await client.get(url, follow_redirects=True)


@pytest.mark.parametrize("run", [asyncio.run, uvloop.run])
def test_a_peer_that_hangs_up_after_each_answer_causes_no_unknowns(run):
    async def traffic():
        async with peer(OK, idle_seconds=0) as (url, connections):
            client = HttpClient(url)
            for _ in range(8):
                await asyncio.gather(post(client, url), post(client, url))
            client.close()
        return len(connections)

    assert run(traffic()) == 16


@pytest.mark.parametrize("run", [asyncio.run, uvloop.run])
def test_a_goodbye_that_the_event_loop_has_not_seen_yet_is_noticed(run):
    async def traffic():
        async with peer(OK) as (url, connections):
            client = HttpClient(url)
            for _ in range(5):
                await post(client, url)
            for writer in connections:
                with socket.fromfd(
                    writer.get_extra_info("socket").fileno(), socket.AF_INET, socket.SOCK_STREAM
                ) as end:
                    end.shutdown(socket.SHUT_WR)
            response = await post(client, url)
            client.close()
        return response.status

    assert run(traffic()) == 200


async def test_a_connection_is_not_reused_near_the_peers_idle_limit(monkeypatch):
    clock = [monotonic()]
    monkeypatch.setattr("integrations.connectors.outbound.http.monotonic", lambda: clock[0])
    async with peer(OK) as (url, connections):
        client = HttpClient(url)
        opened = []
        for pause in (0, 2, 0.9, 1.9):  # the first connection shows what the peer allows: 2 s, then 4.8 s
            clock[0] += pause
            await post(client, url)
            opened.append(len(connections))
        clock[0] += 6
        await post(client, url)
        client.close()
    assert (opened, len(connections)) == ([1, 2, 2, 2], 3)
