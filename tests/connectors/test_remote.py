"""The remote connector against the view that is shipped for the other side."""

import json
import time
from decimal import Decimal
from urllib.parse import urlencode
from urllib.request import Request, urlopen

import jwt
import pytest
from django.core.exceptions import ValidationError

from integrations.connectors.base import CallContext, Endpoint, Job, Login
from integrations.connectors.failures import Business, Permanent, Unknown, Unsendable
from integrations.connectors.remote import Operation, RemoteConnector, RemoteSettings
from integrations.models import OutboundCredential
from tests import factories
from tests.connectors import remote_site, suite

SECRET = suite.SECRET * 2


@pytest.fixture(scope="module")
def server_port(tmp_path_factory):
    with remote_site.running(tmp_path_factory.mktemp("site"), SECRET) as port:
        yield port


def make(port, timeout=20, secret=SECRET, **settings):
    settings = RemoteSettings(**{"delegated": True, "audience": remote_site.AUDIENCE} | settings)
    return RemoteConnector(Endpoint(f"http://127.0.0.1:{port}", timeout, settings, Login("signing", secret)))


def request(connector, tool, arguments=None, user="ana", **operation):
    context = CallContext("DOCS", tool, {"id": "user:7", "kind": "user", "name": user})
    job = Job(Operation(**{"route": "mcp"} | operation), "application/json", arguments or {}, context=context)
    return connector.prepare(job, connector.endpoint.url, connector.endpoint.settings)


@pytest.fixture
async def call(server_port):
    async def call(*what, settings=None, **how):
        connector = make(server_port, **settings or {})
        try:
            return (await connector.send(request(connector, *what, **how), "message-1")).body
        finally:
            await connector.close()

    return call


def text_of(result):
    return result["content"][0]["text"]


class TestRemote(suite.ConnectorSuite):
    def connector(self, port, timeout, secret):
        return make(port, timeout, secret * 2, test_route="mcp")

    def good_request(self, connector):
        return request(connector, "later")

    def refused_request(self, connector):
        return request(connector, "locked")

    def assert_success(self, reply):
        assert text_of(reply.body) == "done"


async def test_two_callers_see_different_documents(call):
    for user, documents in remote_site.DOCUMENTS.items():
        assert json.loads(text_of(await call("documents", user=user))) == documents


async def test_without_delegation_every_call_runs_as_the_hub(call):
    assert json.loads(text_of(await call("whoami"))) == ["user:7", "user", "ana"]
    assert json.loads(text_of(await call("whoami", settings={"delegated": False}))) == ["hub"] * 3


async def test_arguments_come_back_exact_and_a_dict_with_ok_is_only_data(call):
    arguments = {
        "ok": False,
        "n": Decimal("1234567891011.1213141"),
        "id": 10**30,
        "text": "a+b&c=é%",
        "caller_": 1,
    }
    result = await call("echo", arguments)
    assert (result["structuredContent"], "isError" in result) == (arguments, False)


async def test_a_mebibyte_of_arguments_passes_and_more_is_never_sent(call):
    assert text_of(await call("length", {"text": "é" * 524_000})) == "524000"
    with pytest.raises(Unsendable, match="1 MiB"):
        await call("length", {"text": "é" * 525_000})


@pytest.mark.parametrize(
    ("tool", "how", "kind", "text"),
    [
        ("locked", {}, Business, "^locked: Someone is editing it.$"),
        ("absent", {}, Permanent, "^unknown_tool: "),
        ("length", {}, Business, "^tool_failed: .*text"),
        ("opaque", {}, Unknown, "^result_not_serializable: "),
        ("not_a_number", {"read_only": True}, Permanent, "^result_not_serializable: "),
        ("echo", {"route": "page"}, Unknown, "no envelope came"),
        ("echo", {"route": "nowhere"}, Permanent, "404: no envelope came"),
        ("echo", {"settings": {"audience": "payroll"}}, Permanent, "^unauthorized: "),
        ("echo", {"output_schema": {"type": "object", "required": ["a"]}}, Unknown, "result.a is required"),
    ],
)
async def test_a_failure_is_named(call, tool, how, kind, text):
    with pytest.raises(kind, match=text):
        await call(tool, **how)


async def test_what_a_failed_function_wrote_is_rolled_back(call):
    with pytest.raises(Business, match="tool_failed: That note is not allowed"):
        await call("add_note", {"text": "bad"})
    assert text_of(await call("add_note", {"text": "good"})) == "1"


def post(port, name, field, key=SECRET, algorithm="HS256", **changes):
    claims = {"iss": "integration-cms", "aud": remote_site.AUDIENCE, "exp": time.time() + 60, "tool": name}
    claims |= {"sub": "user:7", "name": "ana", "kind": "user", "jti": "1"} | changes
    headers = {
        "Authorization": f"Bearer {jwt.encode(claims, key and jwt.Key.load(key, algorithm), algorithm)}"
    }
    body = urlencode({} if field is None else {"mcpArguments": field}).encode()
    with urlopen(Request(f"http://127.0.0.1:{port}/mcp/{name}", body, headers)) as response:
        assert response.status == 200
        envelope = json.load(response)
    return envelope["result"] if envelope["ok"] else envelope["error"]["code"]


@pytest.mark.parametrize(
    ("name", "field", "changes", "answer"),
    [
        ("echo", "", {}, {}),
        ("echo", None, {}, {}),
        ("", "{}", {}, "missing_tool"),
        ("a/b", "{}", {}, "missing_tool"),
        ("register", "{}", {}, "unknown_tool"),
        ("echo", "[1]", {}, "invalid_arguments"),
        ("echo", "{oops", {}, "invalid_arguments"),
        ("echo", '{"a":"%s"}' % ("x" * 2**20), {}, "invalid_arguments"),
        ("echo", "{}", {"exp": 1}, "unauthorized"),
        ("echo", "{}", {"key": "another" * 6}, "unauthorized"),
        ("echo", "{}", {"key": None, "algorithm": "none"}, "unauthorized"),
        ("echo", "{}", {"tool": "documents"}, "unauthorized"),
    ],
    ids=range(12),
)
def test_the_view_always_answers_200_with_an_envelope(server_port, name, field, changes, answer):
    assert post(server_port, name, field, **changes) == answer


@pytest.mark.django_db
def test_a_delegated_connection_needs_a_long_signing_secret():
    bearer = factories.saved(OutboundCredential(name="b", kind="bearer"))
    with pytest.raises(ValidationError, match="signing secret"):
        factories.connection(kind="remote", settings={"delegated": True}, credential=bearer)
    with pytest.raises(ValidationError, match="32 random"):
        factories.saved(OutboundCredential(name="s", kind="signing", secret="short", hosts=["127.0.0.1"]))
