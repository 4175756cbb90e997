"""Credentials and TLS."""

import asyncio
import socket
import ssl
from base64 import b64encode

import pytest
import trustme
import uvloop
from aiohttp import web

from integrations.connectors.base import Login
from integrations.connectors.failures import Offline, Permanent
from integrations.connectors.http.options import HttpSettings
from integrations.connectors.outbound.httpx import fenced_client
from tests.connectors.suite import SECRET, steps_of
from tests.connectors.web import call, new_connector, serving

BASIC = b64encode(f"hub:{SECRET}".encode()).decode()


class Provider:
    """An OAuth2 token address, and a resource that takes only its newest token."""

    def reset(self):
        self.issued, self.valid, self.lifetime, self.forms = 0, None, 3600, []

    async def __call__(self, request):
        if request.path == "/headers":
            return web.json_response(dict(request.headers))
        if request.path != "/token":
            return web.Response(
                status=200 if request.headers["Authorization"] == f"Bearer {self.valid}" else 401
            )
        self.forms.append(form := dict(await request.post()))
        if request.headers.get("Authorization") != f"Basic {BASIC}" and form.get("client_secret") != SECRET:
            return web.json_response({"error": "invalid_client", "error_description": str(form)}, status=401)
        self.issued += 1
        self.valid = f"token-{self.issued}"
        return web.json_response(
            {"access_token": self.valid, "token_type": "Bearer", "expires_in": self.lifetime}
        )


provider = Provider()
authority = trustme.CA()
CA = authority.cert_pem.bytes().decode()


def server_tls(name="localhost"):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(name).configure_cert(context)
    return context


@pytest.fixture(scope="module")
def url():
    with serving(provider.__call__) as port:
        yield f"http://127.0.0.1:{port}"


@pytest.fixture
async def connect():
    provider.reset()
    made = []
    yield lambda *args, **kwargs: made.append(new_connector("http", *args, **kwargs)) or made[-1]
    for connector in made:
        await connector.close()


@pytest.fixture
def oauth(connect, url):
    def oauth(secret=SECRET, **settings):
        return connect(
            url, Login("oauth2", secret, "hub", token_url=f"{url}/token", scope="orders"), **settings
        )

    return oauth


@pytest.mark.parametrize(
    ("login", "name", "value"),
    [
        (Login("basic", SECRET, "hub"), "Authorization", f"Basic {BASIC}"),
        (Login("bearer", SECRET), "Authorization", f"Bearer {SECRET}"),
        (Login("header", SECRET, header="X-Key"), "X-Key", SECRET),
    ],
)
async def test_each_credential_becomes_its_header(connect, url, login, name, value):
    operation = {"path": "/headers", "headers": {"x-key": "from an argument"}}
    headers = (await call(connect(url, login), operation)).body
    assert [each for key, each in headers.items() if key.lower() == name.lower()] == [value]


def test_the_basic_form_of_a_password_is_known_to_the_scan():
    assert new_connector("http", "http://127.0.0.1", Login("basic", SECRET, "hub")).session_secrets == (
        BASIC,
    )


@pytest.mark.parametrize("place", ["header", "body"])
async def test_racing_calls_share_one_token(oauth, place):
    connector = oauth(oauth2_secret_in=place)
    await asyncio.gather(*(call(connector, {}) for _ in range(30)))
    (form,) = provider.forms
    assert (form["grant_type"], form["scope"], "client_secret" in form) == (
        "client_credentials",
        "orders",
        place == "body",
    )
    assert connector.session_secrets == ("token-1",)


async def test_a_revoked_token_is_renewed_once_and_both_stay_known_to_the_scan(oauth):
    connector = oauth()
    await call(connector, {})
    provider.valid = None
    await asyncio.gather(*(call(connector, {}) for _ in range(30)))
    assert connector.session_secrets == ("token-2", "token-1")


async def test_a_token_is_renewed_before_it_expires(oauth):
    connector, provider.lifetime = oauth(), 0.02
    await call(connector, {})
    await asyncio.sleep(0.02)
    await call(connector, {})
    assert provider.issued == 2


async def test_a_refused_client_is_offline_and_its_secret_is_not_quoted(oauth):
    connector = oauth("wrong-secret", oauth2_secret_in="body")
    for action in (call(connector, {}), steps_of(connector)):
        with pytest.raises(Offline, match="401: invalid_client") as caught:
            await action
        assert "wrong-secret" not in caught.value.detail


async def test_a_line_break_in_a_secret_never_reaches_the_wire(connect, url):
    with pytest.raises(Permanent, match="line break"):
        await call(connect(url, Login("bearer", "a\nX-B: 1")), {})


async def test_tls_needs_a_trusted_authority_and_the_right_name(connect):
    with serving(provider.__call__, server_tls()) as port:
        for _ in range(3):
            assert (
                await call(connect(f"https://localhost:{port}", ca_certificate=CA), {"path": "/headers"})
            ).body
        for untrusted in (
            connect(f"https://localhost:{port}"),
            connect(f"https://127.0.0.1:{port}", ca_certificate=CA),
        ):
            with pytest.raises(Offline, match="certificate is not trusted"):
                await call(untrusted, {})
        async with fenced_client(20, ca_certificate=CA) as client:
            reply = await client.get(f"https://localhost:{port}/headers")
        assert reply.json()["Host"] == f"localhost:{port}"


def test_tls_connections_are_reused_on_the_hubs_own_event_loop():
    ports = set()

    async def note_port(request):
        ports.add(request.transport.get_extra_info("peername")[1])
        return web.Response(text="x" * 300_000)

    async def traffic(port):
        connector = new_connector("http", f"https://localhost:{port}", ca_certificate=CA)
        for _ in range(20):
            assert len((await call(connector, {}, {"text": "y" * 300_000})).body) == 300_000
        await connector.close()

    with serving(note_port, server_tls()) as port:
        uvloop.run(traffic(port))
    assert len(ports) < 10


async def test_a_client_certificate_is_shown_and_its_lack_is_offline(connect):
    context = server_tls()
    authority.configure_trust(context)
    context.verify_mode = ssl.CERT_REQUIRED
    pem = authority.issue_cert("hub.test").private_key_and_cert_chain_pem.bytes().decode()
    with serving(provider.__call__, context) as port:
        connector = connect(f"https://localhost:{port}", certificate=pem, ca_certificate=CA)
        assert (await call(connector, {"path": "/headers"})).status == 200

    def refuse(listener):  # with a TLS alert, which asyncio's own server does not send
        peer = context.wrap_socket(listener.accept()[0], server_side=True, do_handshake_on_connect=False)
        with pytest.raises(ssl.SSLError):
            peer.do_handshake()
        return peer

    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(20)
        refusing = asyncio.create_task(asyncio.to_thread(refuse, listener))
        with pytest.raises(Offline):
            await call(connect(f"https://localhost:{listener.getsockname()[1]}", ca_certificate=CA), {})
        (await refusing).close()


@pytest.mark.parametrize("pem", ["not a certificate", "é", CA + authority.private_key_pem.bytes().decode()])
def test_a_private_ca_is_a_certificate_and_nothing_else(pem):
    with pytest.raises(ValueError, match="Give the certificate"):
        HttpSettings(ca_certificate=pem)
