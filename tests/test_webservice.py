"""Deliveries as SOAP operations, with zeep as the producer."""

from datetime import date
from decimal import Decimal

import pytest
import requests
import zeep
from django.core.exceptions import ValidationError
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree
from zeep.exceptions import Fault

from integrations import exact_json, xml_data
from integrations.api.webservice import wsdl
from integrations.api.webservice.shapes import Shape
from integrations.connectors.soap.envelope import SOAP_11, SOAP_12
from integrations.contracts import Contract
from integrations.models import InboundCredential, Message
from tests import factories
from tests.hub import authorization, reaches

PATH = "/api/soap/applications/MES"
NAMESPACE = "urn:integration-cms:MES"
PARAMETERS = [
    {"alias": "order", "required": True, "description": "Work order <number>."},
    {"alias": "serial", "type": "integer", "min": 1},
    {"alias": "total", "type": "decimal"},
    {"alias": "urgent", "type": "boolean"},
    {"alias": "due", "type": "date"},
    {"alias": "line", "values": ["L1", "L2"], "default": "L1"},
    {"alias": "items", "type": "list", "items": {"type": "object", "fields": [{"alias": "1st"}]}},
    {"alias": "grid", "type": "list", "items": {"type": "list", "items": "integer"}},
    {"alias": "extra", "type": "object"},
]


@pytest.fixture
def link(hub, destination):
    return factories.connection(destination.url)


def service(hub, key):
    session = requests.Session()
    session.trust_env, session.headers["Authorization"] = False, authorization(key)
    return zeep.Client(f"{hub.url}{PATH}?wsdl", transport=zeep.Transport(session=session)).service


def post(hub, key, content, version=SOAP_11, **headers):
    envelope = f'<e:Envelope xmlns:e="{version}"><e:Body xmlns="{NAMESPACE}">{content}</e:Body></e:Envelope>'
    return hub.request("POST", PATH, envelope, key, {"Content-Type": "text/xml"} | headers)


def order(number="1", code="CREATE_ORDER"):
    return f"<{code}><order>{number}</order></{code}>"


def test_zeep_calls_a_delivery_with_every_type_intact(hub, link, destination):
    factories.delivery(link, webservice=True, mode="sync", parameters=PARAMETERS)
    exact = {
        "order": "007",
        "serial": 7615917337495251231,
        "total": Decimal("1234567891011.1213141"),
        "urgent": False,
    }
    receipt = service(hub, factories.api_key(model=InboundCredential)).CREATE_ORDER(
        **exact, due=date(1975, 5, 11), items=[{"_x0031_st": "01"}], grid=[{"item": [1]}], extra='{"a": [1]}'
    )
    rest = {"due": "1975-05-11", "line": "L1", "items": [{"1st": "01"}], "grid": [[1]], "extra": {"a": [1]}}
    assert destination.received[0].json == exact | rest
    assert (receipt.status, receipt.response.status, receipt.response.body) == ("done", "200", '{"ok":true}')
    assert Message.objects.get(uid=receipt.message_id).origin == "soap"


def test_a_queued_finished_body_is_sent_once_however_often_its_key_repeats(hub, link, destination):
    factories.delivery(link, "007", webservice=True, mode="async", parameters=None, content_type="text/xml")
    send = service(hub, factories.api_key())["_x0030_07"]
    first, second = (send(corpo="<a>ç &amp;</a>", idempotency_key="k") for _ in range(2))
    assert (first.status, second.message_id) == ("queued", first.message_id)
    reaches(first.message_id)
    assert [each.body for each in destination.received] == ["<a>ç &amp;</a>"]


def test_only_enabled_deliveries_within_reach_are_listed_and_callable(hub, link, destination):
    offered = factories.delivery(link, webservice=True)
    factories.delivery(link, "OFF")
    factories.delivery(link, "INACTIVE", webservice=True, active=False)
    factories.delivery(link, "OTHERS", webservice=True, within="OTHER")
    key = factories.api_key(interfaces=[offered.interface])
    assert [name for name, _ in service(hub, key)] == ["CREATE_ORDER"]
    refusals = {post(hub, key, order(code=code)).text for code in ("OFF", "INACTIVE", "OTHERS", "ABSENT")}
    assert len(refusals) == 1 and "no such operation" in refusals.pop()

    reader = factories.api_key("reader", access="read")
    token = factories.mcp_token(factories.user(permissions=["use_mcp_tools"]))
    assert [hub.request("GET", PATH, key=each).status for each in (None, token, reader)] == [401, 401, 404]
    assert [post(hub, each, order()).status for each in (None, token, reader)] == [401, 401, 500]
    assert "Basic" in str(post(hub, None, order()).headers)
    offered.webservice = False
    factories.saved(offered)
    assert "no such operation" in post(hub, key, order()).text
    assert not Message.objects.exists()


def test_whatever_is_not_done_is_a_fault_that_holds_the_receipt(hub, link, destination):
    rule = {"when": "response.body.ok == false", "message": "response.body.why"}
    factories.delivery(link, webservice=True, mode="sync", business_errors=[rule])
    producer = service(hub, factories.api_key())
    for status, code, detail, words in [
        (200, "soap:Client", "cms.BusinessError", "Line \ufffd stopped"),
        (400, "soap:Client", "cms.Failure", "HTTP 400"),
        (500, "soap:Server", "cms.Failure", "may or may not"),
    ]:
        destination.answers({"ok": status != 200, "why": "Line \x07 stopped"}, status)
        with pytest.raises(Fault, match=words) as caught:
            producer.CREATE_ORDER(order="1")
        receipt = caught.value.detail.find(f"{{{NAMESPACE}}}{detail}")
        assert caught.value.code == code
        assert Message.objects.filter(uid=receipt.findtext("{*}message_id")).exists()


def test_a_bad_request_is_a_fault_that_names_the_cause_and_stores_nothing(hub, link):
    factories.delivery(link, webservice=True, mode="sync", parameters=PARAMETERS)
    key = factories.api_key()
    for content, words in [
        (
            "<CREATE_ORDER><serial>many</serial><colour/></CREATE_ORDER>",
            ["order is required", "serial must", "colour"],
        ),
        ("<CREATE_ORDER>text</CREATE_ORDER>", ["must be"]),
        (order() * 2, ["exactly one operation"]),
        ('<CREATE_ORDER xmlns="urn:other"/>', [NAMESPACE]),
        ("<a>" * 70 + "</a>" * 70, ["64 levels"]),
        ("<open>", ["cannot be read"]),
    ]:
        response = post(hub, key, content)
        assert response.status == 500 and "soap:Client" in response.text
        assert all(each in response.text for each in words), response.text
    assert "DOCTYPE" in hub.request("POST", PATH, '<!DOCTYPE a [<!ENTITY e "x">]><a>&e;</a>', key).text
    assert not Message.objects.exists()


def test_soap_12_is_answered_in_soap_12(hub, link):
    factories.delivery(link, webservice=True)
    key = factories.api_key()
    done, refused = (post(hub, key, content, SOAP_12) for content in (order(), "<CREATE_ORDER/>"))
    assert (done.status, refused.status) == (200, 400)
    assert SOAP_12 in done.text and "soap:Sender" in refused.text


def test_a_producers_transformer_runs_first(hub, link, destination):
    erp = factories.interface("ERP").application
    mapping = {"mapping": {"order": "'ERP-' ~ input.number"}}
    factories.delivery(link, webservice=True, mode="sync", producer_transformers={str(erp.pk): mapping})
    key = factories.api_key(producer=erp)
    assert post(hub, key, "<CREATE_ORDER><number>01</number></CREATE_ORDER>").status == 200
    assert destination.received[0].json == {"order": "ERP-01"}

    factories.delivery(
        link,
        "NOTE",
        webservice=True,
        mode="sync",
        parameters=None,
        producer_transformers={str(erp.pk): mapping},
    )
    assert post(hub, key, '<NOTE><corpo>{"number": 2}</corpo></NOTE>').status == 200
    assert destination.received[1].json == {"order": "ERP-2"}
    assert "must parse as application/json" in post(hub, key, "<NOTE><corpo>{</corpo></NOTE>").text


def test_a_collector_cannot_have_the_switch(db):
    with pytest.raises(ValidationError, match="A Collector does not have this"):
        factories.collector(factories.connection(), webservice=True)


def validator_for(contract):
    document = etree.fromstring(wsdl.document("MES", "address", [("OP", "", Shape.of(contract))]))
    return etree.XMLSchema(etree.fromstring(etree.tostring(document.find("{*}types/{*}schema"))))


CONTRACT = Contract.from_parameters(PARAMETERS)
VALUES = st.fixed_dictionaries(
    {"order": st.text(" 0a<&ç", max_size=4)},
    optional={
        "serial": st.integers(1, 10**20),
        "total": st.decimals(-(10**10), 10**10, places=9),
        "urgent": st.booleans(),
        "due": st.dates().map(str),
        "line": st.sampled_from(["L1", "L2"]),
        "grid": st.lists(st.lists(st.integers(0, 9), max_size=2), min_size=1, max_size=2),
    },
)


@given(VALUES)
def test_what_the_wsdl_allows_is_read_as_the_same_arguments(arguments):
    in_order = {name: arguments[name] for name in CONTRACT.properties if name in arguments}
    element = xml_data.fill(etree.Element(f"{{{NAMESPACE}}}OP"), in_order)
    validator_for(CONTRACT).assertValid(element)
    assert Shape.of(CONTRACT).read(xml_data.to_data(element)) == arguments


def test_a_schema_that_refers_to_itself_ends_in_json_text():
    node = {"type": "object", "properties": {"name": {"type": "string"}, "next": {"$ref": "#/$defs/node"}}}
    contract = Contract.from_schema(
        {"properties": {"first": {"$ref": "#/$defs/node"}}, "$defs": {"node": node}}
    )
    arguments = {"first": {"next": {"next": {"name": "c"}}}}
    element = xml_data.fill(
        etree.Element(f"{{{NAMESPACE}}}OP"), {"first": {"next": {"next": exact_json.dumps({"name": "c"})}}}
    )
    validator_for(contract).assertValid(element)
    assert Shape.of(contract).read(xml_data.to_data(element)) == arguments
