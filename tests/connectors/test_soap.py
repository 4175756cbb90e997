"""The SOAP connector against a local service that validates each request against its own schema."""

import asyncio
from decimal import Decimal

import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree
from zeep import xsd

from integrations.connectors.base import Login
from integrations.connectors.failures import Business, Offline, Permanent, Temporary, Unknown
from integrations.connectors.http.login import basic
from integrations.connectors.soap.envelope import SOAP_12
from integrations.connectors.soap.values import conform, spell
from tests.connectors.suite import SECRET, ConnectorSuite
from tests.connectors.web import call, new_connector, prepared, serving
from tests.connectors.wsdl import SOAP_11, answer, fault, fields, schema, wsdl

SAMPLE = fields(
    lot="xs:string",
    serial="xs:long?",
    mass="xs:double?",
    urgent="xs:boolean?",
    day="xs:date?",
    test="t:Test*",
)
SCHEMA = schema(
    "urn:lims",
    {"Test": fields(code="xs:string", limit="xs:decimal?")},
    {"Register": SAMPLE, "RegisterResponse": SAMPLE, "LotBlocked": fields(since="xs:date")},
)
IMPORT = (
    '<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema">'
    '<xs:import namespace="urn:lims" schemaLocation="%s"/></xs:schema>'
)
BLOCKED = '<LotBlocked xmlns="urn:lims"><since>2027-01-02</since></LotBlocked>'
FAULT_12 = (
    "<s:Fault><s:Code><s:Value>s:Sender</s:Value></s:Code>"
    "<s:Reason><s:Text>No such lot</s:Text></s:Reason></s:Fault>"
)
TROUBLE = {
    "unknown": lambda: fault("Client", "No such lot"),
    "unknown-1.2": lambda: answer(FAULT_12, 400, SOAP_12),
    "blocked": lambda: fault("Server", "The lot is blocked", BLOCKED),
    "crash": lambda: fault("Server", "Out of memory"),
    "busy": lambda: web.Response(status=503, text="Busy"),
    "portal": lambda: web.Response(text="<html>Sign in</html>"),
}
seen = []


async def lims(request):
    body = await request.read()
    seen.append((request, body))
    if request.path != "/open" and request.headers.get("Authorization") != basic("hub", SECRET):
        return web.Response(status=401)
    if request.method == "GET":
        document = wsdl("urn:lims", IMPORT % "?xsd", ["Register"], "LotBlocked")
        return web.Response(text=SCHEMA if "xsd" in request.query else document)
    envelope = etree.fromstring(body)
    sample = envelope.find("{*}Body")[0]
    etree.XMLSchema(etree.fromstring(SCHEMA)).assertValid(sample)
    if trouble := TROUBLE.get(sample.findtext("{*}lot")):
        return trouble()
    sample.tag = "{urn:lims}RegisterResponse"
    return answer(etree.tostring(sample).decode(), version=etree.QName(envelope).namespace)


@pytest.fixture(scope="module")
def server_port():
    with serving(lims) as port:
        yield port


@pytest.fixture
async def soap(server_port):
    seen.clear()
    made = []

    def soap(path="/lims", **settings):
        login = Login("password", SECRET, "hub")
        made.append(new_connector("soap", f"http://127.0.0.1:{server_port}{path}", login, **settings))
        return made[-1]

    yield soap
    for connector in made:
        await connector.close()


def register(connector, *args, **arguments):
    return call(connector, {"name": "Register"}, arguments, *args)


class TestSoap(ConnectorSuite):
    def connector(self, port, timeout, secret):
        return new_connector("soap", f"http://127.0.0.1:{port}/lims", Login("basic", secret, "hub"), timeout)

    def good_request(self, connector):
        return prepared(connector, {"name": "Register"}, {"lot": "007"})

    def refused_request(self, connector):
        return prepared(connector, {"name": "Register"}, {"lot": "unknown"})

    def assert_success(self, reply):
        assert reply.body == {"lot": "007", "test": []}


@pytest.mark.parametrize(("port", "version"), [("", SOAP_11), ("Soap12", SOAP_12)])
async def test_values_come_back_exactly_and_as_the_wsdl_types_them(soap, port, version):
    sample = {
        "test": [{"limit": Decimal("0.00000001"), "code": "</code>&"}],  # once, and out of order
        "lot": "02082017",
        "serial": 7615917337495251231,
        "mass": Decimal("1234567891011.1213141"),
        "urgent": False,
        "day": "1975-05-11",
    }
    assert (await register(soap(port=port), **sample)).body == sample
    request, body = seen[-1]
    assert version.encode() in body and "urn:Register" in str(request.headers)
    assert request.headers["Idempotency-Key"] == "message-1"


@pytest.mark.parametrize(
    ("lot", "kind", "words"),
    [
        ("unknown", Permanent, "Client Fault: No such lot"),
        ("unknown-1.2", Permanent, "Sender Fault: No such lot"),
        ("blocked", Business, "The lot is blocked"),
        ("crash", Unknown, "Out of memory"),
        ("busy", Temporary, "503"),
        ("portal", Unknown, "is not SOAP"),
    ],
)
async def test_a_fault_is_a_failure_of_its_own_kind(soap, lot, kind, words):
    with pytest.raises(kind, match=words):
        await register(soap(), lot=lot)


@pytest.mark.parametrize(
    ("name", "arguments", "words"),
    [
        ("Register", {}, "lot"),
        ("Register", {"lot": "1", "colour": "red"}, "colour"),
        ("Register", {"lot": "1", "urgent": "no"}, "urgent must be true or false"),
        ("Register", {"lot": "1", "serial": Decimal("1.5")}, "whole number"),
        ("Register", {"lot": "1", "_soapheaders": {}}, "does not take"),
        ("Register", {"lot": "\0"}, "XML compatible"),
        ("Delete", {}, "It has: Register"),
    ],
)
async def test_what_the_wsdl_does_not_allow_is_never_sent(soap, name, arguments, words):
    with pytest.raises(Permanent, match=words):
        await call(soap(), {"name": name}, arguments)
    assert {request.method for request, _ in seen} == {"GET"}


async def test_a_finished_body_is_an_envelope_its_content_or_json(soap):
    connector, content = soap(), '<Register xmlns="urn:lims"><lot>ç</lot></Register>'
    envelope = f"<e:Envelope xmlns:e='{SOAP_11}' >\n<e:Body>{content}</e:Body></e:Envelope>"
    for content_type, body in [
        ("application/json", '{"lot": "ç"}'),
        ("text/xml", content),
        ("text/xml", envelope),
    ]:
        assert (await register(connector, content_type, body)).body["lot"] == "ç"
    assert seen[-1][1] == envelope.encode()


async def test_racing_calls_read_the_wsdl_once(soap):
    connector = soap()
    await asyncio.gather(*(register(connector, lot="1") for _ in range(10)))
    assert [request.query_string for request, _ in seen if request.method == "GET"] == ["wsdl", "xsd"]


async def test_a_pasted_wsdl_is_not_fetched(soap):
    await register(soap(wsdl=wsdl("urn:lims", SCHEMA, ["Register"])), lot="1")
    assert [request.method for request, _ in seen] == ["POST"]


async def test_a_wsdl_imports_neither_a_file_nor_from_another_host(soap, server_port, tmp_path):
    (tmp_path / "lims.xsd").write_text(SCHEMA)
    for location in ((tmp_path / "lims.xsd").as_uri(), f"http://localhost:{server_port}/open?xsd"):
        with pytest.raises(Offline, match="neither the service's host"):
            await register(soap(wsdl=wsdl("urn:lims", IMPORT % location, ["Register"])), lot="1")
    assert not seen


@pytest.mark.parametrize(
    ("settings", "words"), [({"wsdl": "<html/>"}, "no SOAP port"), ({"port": "X"}, "Soap11")]
)
async def test_an_unusable_wsdl_sends_nothing_and_says_why(soap, settings, words):
    with pytest.raises(Offline, match=words):
        await register(soap(**settings), lot="1")


@pytest.mark.parametrize("mode", ["text", "digest"])
async def test_ws_security_carries_the_password_instead_of_basic(soap, mode):
    await register(soap("/open", ws_security=mode), lot="1")
    request, body = seen[-1]
    token = etree.fromstring(body).find("{*}Header/{*}Security/{*}UsernameToken")
    assert token.findtext("{*}Username") == "hub" and "Authorization" not in request.headers
    assert (token.findtext("{*}Password") == SECRET) == (mode == "text")


RPC = """<definitions xmlns="http://schemas.xmlsoap.org/wsdl/" xmlns:s="http://schemas.xmlsoap.org/wsdl/soap/"
    xmlns:xs="http://www.w3.org/2001/XMLSchema" xmlns:t="urn:rpc" targetNamespace="urn:rpc">
  <types><xs:schema targetNamespace="urn:rpc"><xs:element name="Plant" type="xs:string"/></xs:schema></types>
  <message name="in"><part name="lot" type="xs:string"/></message>
  <message name="out"><part name="count" type="xs:int"/></message>
  <message name="head"><part name="plant" element="t:Plant"/></message>
  <portType name="P">
    <operation name="Count"><input message="t:in"/><output message="t:out"/></operation>
    <operation name="Notify"><input message="t:in"/></operation>
  </portType>
  <binding name="B" type="t:P"><s:binding style="rpc" transport="http://schemas.xmlsoap.org/soap/http"/>
    <operation name="Count">
      <input><s:body namespace="urn:rpc"/><s:header message="t:head" part="plant" use="literal"/></input>
      <output><s:body namespace="urn:rpc"/></output>
    </operation>
    <operation name="Notify"><input><s:body namespace="urn:rpc"/></input></operation>
  </binding>
  <service name="S"><port name="P" binding="t:B"><s:address location="unused"/></port></service>
</definitions>"""


async def test_rpc_style_fixed_headers_and_one_way_operations():
    envelopes = []

    async def service(request):
        envelopes.append(envelope := etree.fromstring(await request.read()))
        if envelope.find(".//{urn:rpc}Notify") is not None:
            return web.Response()
        return answer('<r:CountResponse xmlns:r="urn:rpc"><count>3</count></r:CountResponse>')

    with serving(service) as port:
        connector = new_connector("soap", f"http://127.0.0.1:{port}", wsdl=RPC)
        counted = await call(connector, {"name": "Count", "headers": {"plant": "01"}}, {"lot": "7"})
        notified = await call(connector, {"name": "Notify"}, {"lot": "7"})
        await connector.close()
    assert (counted.body, notified.body) == ({"count": 3}, None)
    assert envelopes[0].findtext("{*}Header/{urn:rpc}Plant") == "01"
    assert envelopes[0].findtext("{*}Body/{urn:rpc}Count/lot") == "7"


@given(st.decimals(allow_nan=False, allow_infinity=False, places=12, min_value=-(10**30), max_value=10**30))
def test_any_number_survives_the_round_trip(number):
    assert conform(spell(number, xsd.Double()), xsd.Double()) == number


@pytest.mark.parametrize(
    ("text", "value"),
    [("+007", 7), (" .5 ", Decimal("0.5")), ("5.", 5), ("0", 0), ("1E3", 1000), ("", None), ("INF", "INF")],
)
def test_each_spelling_of_a_number_is_read(text, value):
    assert conform(text, xsd.Double()) == value
