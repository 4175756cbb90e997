"""Whatever a caller or a destination sends, the answer names the cause and nothing is half-written."""

import time

import pytest
from aiohttp import web
from django.urls import resolve

from integrations import media
from integrations.api.webservice.wsdl import namespace_of
from integrations.models import Message
from tests import factories

MCP, SOAP = "/api/mcp/applications/MES", "/api/soap/applications/MES"
NOT_CHARSETS = ["utf-7", "unicode_escape", "raw_unicode_escape", "punycode", "idna", "hex", "no-such"]
HALF_A_PAIR = "+2AA- \\ud800"  # in UTF-7, and as Python escapes it
ODD_PARAMETERS = ["charset*=bad''%e9", "charset*0=a;charset*=b", "a*=idna''%ff", 'a="' + ";" * 200_000]
ODD_JSON = [
    *(
        r'"\u0000"',
        r'"\ud800"',
        r'"\uffff"',
        r'"\r\nX: y"',
        '"NaN"',
        "NaN",
        "null",
        "[null]",
        r'{"\u0000":1}',
    ),
    *("9" * 4300, "9" * 4301, "1e400", "1e401", "1e99999999999999999999", "-0.0", '{"a":1,"a":2}'),
]


def envelope(operation, content):
    return (
        '<e:Envelope xmlns:e="http://schemas.xmlsoap.org/soap/envelope/"><e:Body>'
        f'<{operation} xmlns="{namespace_of("MES")}">{content}</{operation}></e:Body></e:Envelope>'
    )


def tool_call(arguments):
    params = f'{{"name":"typed","arguments":{arguments}}}'
    return f'{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{params}}}'


@pytest.fixture
def key(hub, destination):
    link = factories.connection(destination.url)
    parameters = [
        {"alias": "text"},
        {"alias": "count", "type": "integer", "max": 2**70},
        {"alias": "level", "type": "number", "max": 100},
        {"alias": "open", "type": "object"},
    ]
    factories.delivery(link, "TYPED", tool=True, mode="sync", webservice=True, parameters=parameters)
    factories.delivery(link, "NOTE", mode="sync", parameters=None, content_type="text/plain")
    return factories.api_key()


def test_an_odd_value_is_sent_or_refused_at_every_door(hub, key, destination):
    for value in ODD_JSON:
        for name in ("text", "count", "open"):
            arguments = f'{{"{name}":{value}}}'
            assert hub.request("POST", MCP, tool_call(arguments), key).status in (200, 400), arguments
            assert hub.deliver(key, "TYPED", arguments).status in (200, 400), arguments
            answer = hub.request("POST", SOAP, envelope("TYPED", f"<{name}>{value}</{name}>"), key)
            assert answer.status == 200 or "soap:Client" in answer.text, arguments
    assert list(Message.objects.values_list("status", flat=True)) == ["done"] * len(destination.received)
    assert destination.received


def test_a_bound_is_exact_and_the_last_of_two_keys_is_both_checked_and_sent(hub, key, destination):
    for refused in (
        f'{{"count":{2**70 + 1}}}',
        '{"level":100.000000000000000001}',
        '{"level":1,"level":101}',
    ):
        assert hub.deliver(key, "TYPED", refused).status == 400, refused
    sent = f'{{"count":{2**70},"level":99.999999999999999999}}'
    assert hub.deliver(key, "TYPED", '{"count":1e400,' + sent[1:]).status == 200
    assert [each.body for each in destination.received] == [sent]


def test_a_codec_that_is_no_character_set_is_refused_by_name(hub, key):
    for name in NOT_CHARSETS:
        headers = {"Content-Type": f"text/xml; charset={name}"}
        refusal = hub.deliver(key, "NOTE", HALF_A_PAIR, headers=headers)
        assert (refusal.status, name in refusal.json["message"]) == (400, True)
        fault = hub.request("POST", SOAP, envelope("TYPED", ""), key, headers).text
        assert "soap:Client" in fault and name in fault
    assert not Message.objects.exists()


def test_a_reply_in_such_a_codec_is_kept_as_it_came(hub, key, destination):
    for name in NOT_CHARSETS:

        async def answer(received, request, name=name):
            return web.Response(
                body=HALF_A_PAIR.encode(), headers={"Content-Type": f"text/plain; charset={name}"}
            )

        destination.answer = answer
        assert hub.call(key, "typed")["response"]["body"] == HALF_A_PAIR


def test_an_odd_content_type_costs_no_time_and_breaks_nothing(hub, key):
    began = time.process_time()
    for parameter in ODD_PARAMETERS:
        headers = {"Content-Type": f"text/xml; {parameter}"}
        assert hub.deliver(key, "NOTE", "Shift over", headers=headers).status == 200
        assert hub.request("POST", SOAP, envelope("TYPED", ""), key, headers).status == 200
        assert hub.request("POST", "/admin/login/", "a=1", headers=headers).status in (400, 403)
    form = {"Content-Type": "application/x-www-form-urlencoded; charset=punycode"}
    assert hub.request("POST", "/admin/login/", "a=1", headers=form).status == 400
    assert time.process_time() - began < 10


def test_a_nul_in_the_query_of_a_page_is_refused(hub):
    assert hub.request("GET", "/admin/mcp-servers/?application=%00").status == 400


def test_the_queue_engine_has_no_screen_of_its_own():
    assert resolve("/admin/procrastinate/procrastinatejob/").url_name is None


@pytest.mark.parametrize("spelling", ["charset=ISO-8859-1", ' Charset="latin1"', "a=b; charset = cp1252"])
def test_a_character_set_is_read_as_senders_spell_it(spelling):
    assert b"\xe9".decode(media.charset(f"text/plain;{spelling}")) == "é"
