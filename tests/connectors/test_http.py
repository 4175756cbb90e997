"""The HTTP connector against a real server."""

import asyncio
import resource
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from email.utils import format_datetime

import pytest
from aiohttp import web

from integrations.connectors.base import Login
from integrations.connectors.failures import Permanent, Temporary, Unknown
from tests.connectors.suite import SECRET, ConnectorSuite
from tests.connectors.web import call, new_connector, prepared, serving

seen = []
crowd = []


async def destination(request):
    body = await request.read()
    seen.append((request, body))
    match request.path:
        case "/private" if request.headers.get("Authorization") != f"Bearer {SECRET}":
            return web.Response(status=401)
        case "/answer":
            headers = {name: value for name, value in request.query.items() if name != "status"}
            return web.Response(status=int(request.query["status"]), headers=headers, text="Why not")
        case "/mirror":
            return web.Response(body=body, headers={"Content-Type": request.headers["Content-Type"]})
        case "/hang-up":
            request.transport.abort()
        case "/crowd":
            crowd.append(turn := asyncio.Event())
            for each in crowd if len(crowd) == 1000 else ():
                each.set()
            await turn.wait()
    return web.json_response({"ok": True}, headers={"Set-Cookie": "session=first-caller"})


@pytest.fixture(scope="module")
def server_port():
    with serving(destination) as port:
        yield port


@pytest.fixture
async def http(server_port):
    seen.clear()
    connector = new_connector("http", f"http://127.0.0.1:{server_port}", timeout=60)
    yield connector
    await connector.close()


class TestHttp(ConnectorSuite):
    def connector(self, port, timeout, secret):
        login = Login("bearer", secret)
        return new_connector("http", f"http://127.0.0.1:{port}", login, timeout, test_path="/private")

    def good_request(self, connector):
        return prepared(connector, {"path": "/private"}, {"order": "A1"})

    def refused_request(self, connector):
        return prepared(connector, {"path": "/answer?status=400"})

    def assert_success(self, reply):
        assert (reply.status, reply.body) == (200, {"ok": True})


@pytest.mark.parametrize(
    ("status", "kind"),
    [
        *((status, Permanent) for status in (301, 302, 307, 400, 401, 404, 409, 422)),
        *((status, Temporary) for status in (408, 429, 503)),
        *((status, Unknown) for status in (500, 502, 504)),
    ],
)
async def test_a_status_names_its_failure_after_one_request(http, status, kind):
    with pytest.raises(kind) as caught:
        await call(http, {"path": "/answer", "query": {"status": status, "Location": "/elsewhere"}})
    assert caught.value.reply.as_dict() == {"status": status, "body": "Why not"}
    assert len(seen) == 1


@pytest.mark.parametrize("method", ["POST", "PUT", "GET"])
async def test_a_hang_up_after_the_request_is_unknown_and_never_resent(http, method):
    for _ in range(3):  # so that the connection is a reused one
        await call(http, {})
    with pytest.raises(Unknown, match="hung up"):
        await call(http, {"method": method, "path": "/hang-up"})
    assert [request.path for request, _ in seen].count("/hang-up") == 1


@pytest.mark.parametrize(
    ("header", "seconds"),
    [("120", 120), ("in an hour", 3600), ("soon", None), ("-5", None), ("9" * 30, 86400)],
)
async def test_retry_after_is_passed_on(http, header, seconds):
    if header == "in an hour":
        header = format_datetime(datetime.now(UTC) + timedelta(hours=1), usegmt=True)
        seconds = pytest.approx(seconds, abs=60)
    with pytest.raises(Temporary) as caught:
        await call(http, {"path": "/answer", "query": {"status": 429, "Retry-After": header}})
    assert caught.value.retry_after == seconds


async def test_the_message_id_is_the_idempotency_key(http):
    await call(http, {})
    assert seen[0][0].headers["Idempotency-Key"] == "message-1"


async def test_a_path_argument_arrives_as_one_segment(http):
    await call(http, {"method": "GET", "path": "/orders/{order}"}, {"order": "A 1/2", "line": "L&1"})
    assert seen[0][0].raw_path == "/orders/A%201%2F2?line=L%261"


@pytest.mark.parametrize("method", ["GET", "HEAD", "PUT", "PATCH", "DELETE", "OPTIONS", "PROPFIND"])
async def test_any_method_is_sent(http, method):
    for _ in range(2):
        assert (await call(http, {"method": method.lower()})).status == 200
    assert [request.method for request, _ in seen] == [method] * 2


NUMBERS = {"id": 7615917337495251231, "total": Decimal("1234567891011.1213141")}
AS_TEXT = {"id": "7615917337495251231", "total": "1234567891011.1213141"}


@pytest.mark.parametrize(
    ("content_type", "sent", "read"),
    [
        ("application/json", '{"id":%(id)s,"total":%(total)s}', NUMBERS),
        ("application/x-www-form-urlencoded", "id=%(id)s&total=%(total)s", AS_TEXT),
        ("text/xml", "<request><id>%(id)s</id><total>%(total)s</total></request>", {"request": AS_TEXT}),
    ],
)
async def test_long_numbers_keep_their_digits_both_ways(http, content_type, sent, read):
    reply = await call(http, {"path": "/mirror"}, NUMBERS, content_type)
    assert seen[0][1].decode() == sent % AS_TEXT
    assert reply.body == read


@pytest.mark.parametrize(
    ("content_type", "body", "encoding"),
    [
        ("application/json", '{ "b": 1.10,\r\n "a": "ç" }', "utf-8"),
        ("text/plain; charset=windows-1252", "Peça; 5 €", "cp1252"),
        ("application/xml", '<?xml version="1.0" encoding="ISO-8859-1"?><a>ç</a>', "latin-1"),
    ],
)
async def test_a_finished_body_is_sent_unchanged(http, content_type, body, encoding):
    reply = await call(http, {"path": "/mirror"}, {"corpo": body}, content_type, body)
    request, sent = seen[0]
    assert (sent, request.query_string) == (body.encode(encoding), "")
    assert request.headers["Content-Type"] == content_type
    assert "ç" in str(reply.body)


@pytest.mark.parametrize(
    "document",
    [
        '<order xmlns="urn:mes"><day>02082017</day><line no="01">A</line></order>',
        '<m:order xmlns:m="urn:mes"><m:day>0208<!-- c -->2017</m:day><m:line no="01">A</m:line></m:order>',
    ],
)
async def test_xml_stays_text_and_a_declared_list_stays_a_list_under_any_prefix(http, document):
    reply = await call(http, {"path": "/mirror", "xml_lists": ["line"]}, {}, "text/xml", document)
    assert reply.body == {"order": {"day": "02082017", "line": [{"@no": "01", "#text": "A"}]}}


@pytest.mark.parametrize(
    ("content_type", "body"),
    [("application/json", "OK"), ("text/xml", '<!DOCTYPE a [<!ENTITY e "x">]><a>&e;</a>')],
)
async def test_a_reply_that_does_not_parse_is_still_a_success_and_kept_as_text(http, content_type, body):
    assert (await call(http, {"path": "/mirror"}, {}, content_type, body)).body == body


async def test_a_mislabelled_reply_is_read_as_declared(http):
    reply = await call(http, {"path": "/mirror", "reply_format": "json"}, {}, "text/html", '{"a": 1}')
    assert reply.body == {"a": 1}


async def test_no_cookie_passes_from_one_call_to_the_next(http):
    await call(http, {})
    await call(http, {})
    assert "Cookie" not in seen[1][0].headers


async def test_a_stored_request_never_takes_the_credential_to_another_address(http, server_port):
    request = prepared(http, {}) | {"url": f"http://localhost:{server_port}/"}
    with pytest.raises(Permanent, match="another address"):
        await http.send(request, "message-1")
    assert not seen


async def test_a_thousand_calls_are_in_flight_at_once(http):
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 4096), hard))
    replies = await asyncio.gather(*(call(http, {"path": "/crowd"}) for _ in range(1000)))
    assert {reply.status for reply in replies} == {200}
