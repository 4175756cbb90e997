import asyncio
import subprocess
import sys
from decimal import Decimal
from ipaddress import ip_network

import pytest
from starlette.responses import Response

from integrations.connectors.base import Login
from integrations.connectors.failures import Business, Offline, Permanent, Temporary, Unknown
from integrations.mcp_client.errors import WrongConfiguration
from tests.connectors.suite import SECRET, WRONG_SECRET, ConnectorSuite
from tests.connectors.web import call, new_connector, prepared
from tests.mcp_client.servers import EVERY_CONTENT, running_warehouse
from tests.programs import soon

BOOK = {"tool": "goods.book"}


class McpSuite(ConnectorSuite):
    @pytest.fixture(scope="class")
    @classmethod
    def shared(cls):
        with running_warehouse(cls.era, json_response=cls.json_response) as warehouse:
            yield warehouse

    @pytest.fixture
    def server(self, shared):
        shared.reset()
        shared.accepts = lambda authorization: authorization == f"Bearer {SECRET}"
        return shared

    @pytest.fixture
    def server_port(self, server):
        return server.port

    def connector(self, port, timeout, secret):
        url = f"http://127.0.0.1:{port}/mcp"
        return new_connector("mcp", url, Login("bearer", secret), timeout, headers={"X-Plant": "north"})

    def good_request(self, connector):
        return prepared(connector, BOOK, {"part": "A1"})

    def refused_request(self, connector):
        return prepared(connector, {"tool": "fail"}, {"how": "politely"})

    def assert_success(self, reply):
        assert reply.body["content"] == [{"type": "text", "text": "Booked A1."}]

    async def test_it_speaks_the_servers_era_with_the_custom_headers(self, connect, server):
        await self.send_good(connect())
        assert (server.headers["mcp-protocol-version"] >= "2026") == (self.era == "modern")
        assert server.headers["x-plant"] == "north"

    async def test_every_kind_of_content_comes_through(self, connect):
        assert (await call(connect(), {"tool": "report"}, {"line": 3})).body == EVERY_CONTENT

    async def test_an_error_result_is_the_tools_own_refusal(self, connect):
        connector = connect()
        failure = await self.failure_of(connector.send(self.refused_request(connector), "m"), Business)
        assert (failure.detail, failure.reply.body["isError"]) == ("No such bin.", True)

    @pytest.mark.parametrize(("code", "kind"), [("-32602", Permanent), ("-32603", Unknown), ("7", Unknown)])
    async def test_only_some_protocol_errors_say_that_nothing_ran(self, connect, server, code, kind):
        failure = await self.failure_of(call(connect(), {"tool": "fail"}, {"how": code}), kind)
        assert "The bin jammed" in failure.detail
        assert len(server.calls) == 1

    async def test_calls_at_once_get_their_own_answers(self, connect):
        connector, texts = connect(), [f"text {number}" for number in range(10)]
        replies = await asyncio.gather(*(call(connector, {"tool": "echo"}, {"text": text}) for text in texts))
        assert [reply.body["content"][0]["text"] for reply in replies] == texts

    async def test_a_write_that_is_cut_off_is_unknown_and_not_sent_again(self, connect, server, wire):
        connector = connect()
        sending = asyncio.create_task(call(connector, {"tool": "fail"}, {"how": "slowly"}))
        await soon(lambda: server.calls or sending.done())
        await wire.unplug()
        await wire.plug()
        await self.failure_of(sending, Unknown)
        await self.send_once_back(connector)
        assert sum("slowly" in each for each in server.calls) == 1

    @pytest.mark.parametrize("media", ["application/json", "text/event-stream"])
    async def test_numbers_keep_every_digit_both_ways(self, connect, server, media):
        def answer(call_id):
            result = '{"resultType":"complete","content":[],"structuredContent":{"n":1234567891011.1213141}}'
            body = f'{{"jsonrpc":"2.0","id":{call_id},"result":{result}}}'
            return Response(f"data: {body}\n\n" if "stream" in media else body, media_type=media)

        server.answer_calls_with, number = answer, Decimal("1234567891011.1213141")
        reply = await call(connect(), BOOK, {"amount": number, "id": 7615917337495251231, "note": None})
        assert '{"amount":1234567891011.1213141,"id":7615917337495251231,"note":null}' in server.calls[0]
        assert reply.body["structuredContent"] == {"n": number}


class TestLegacy(McpSuite):
    era, json_response = "legacy", True

    async def test_a_session_that_the_server_lost_is_begun_again(self, connect, server):
        connector = connect()
        await self.send_good(connector)
        server.lost_sessions = set(server.sessions)
        await self.send_good(connector)
        assert len(server.booked) == 2


class TestLegacyStreams(McpSuite):
    era, json_response = "legacy", False


class TestModern(McpSuite):
    era, json_response = "modern", False

    @pytest.mark.parametrize(
        ("status", "kind"),
        [
            (503, Temporary),
            (429, Temporary),
            (500, Unknown),
            (202, Unknown),
            (200, Unknown),
            (403, Permanent),
        ],
    )
    async def test_an_http_status_means_what_it_does_elsewhere(self, connect, server, status, kind):
        server.answer_calls_with = lambda call_id: Response("Not now", status, {"Retry-After": "120"})
        failure = await self.failure_of(self.send_good(connect()), kind)
        assert len(server.calls) == 1
        assert kind is not Temporary or failure.retry_after == 120

    async def test_a_redirect_is_not_followed(self, connect, server):
        server.answer_calls_with = lambda call_id: Response(status_code=307, headers={"Location": "/mcp"})
        failure = await self.failure_of(self.send_good(connect()), Permanent)
        assert "Redirect" in failure.detail
        assert len(server.calls) == 1

    async def test_a_refused_credential_is_wrong_configuration(self, connect):
        failure = await self.failure_of(self.send_good(connect(secret=WRONG_SECRET)), WrongConfiguration)
        assert "refused the Outbound Credential" in failure.detail

    async def test_a_handshake_that_stalls_has_sent_nothing(self, connect, server, wire):
        wire.stalled = True
        await self.failure_of(self.send_good(connect(timeout=0.3)), Offline)
        assert not server.calls

    @pytest.mark.parametrize(("collector", "kind"), [(True, Permanent), (False, Unknown)])
    async def test_a_result_outside_the_accepted_schema_is_no_success(self, connect, collector, kind):
        operation = {"tool": "stock", "output_schema": {"type": "object", "required": ["level"]}}
        await self.failure_of(call(connect(), operation, {"part": "A1"}, collector=collector), kind)

    async def test_the_fence_holds(self, connect, server, settings):
        settings.CMS_ALLOWED_NETWORKS = [ip_network("10.0.0.0/8")]
        failure = await self.failure_of(self.send_good(connect()), Offline)
        assert "CMS_ALLOWED_NETWORKS" in failure.detail
        assert not server.headers


def test_the_slow_packages_wait_for_their_first_use():
    script = (
        "import sys, django; django.setup(); import cms.asgi, cms.urls, integrations.mcp_client.api;"
        "print({'mcp', 'openai'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
