from decimal import Decimal

import pytest
import zeep

from integrations.models import Message
from tests import factories
from tests.hub import authorization, reaches
from tests.programs import eventually

PARAMETERS = [{"alias": "order", "required": True}, {"alias": "kg", "type": "decimal"}]
OWN = {"mapping": {"No": "input.order | zfill(4)", "Grams": "input.kg * 1000 if input.kg is defined"}}


@pytest.fixture
def link(hub, destination):
    return factories.connection(destination.url)


def with_producer(link, theirs, **fields):
    """The key of the producer ERP, for a Delivery with both Transformers."""
    erp = factories.interface("ERP").application
    fields = {"parameters": PARAMETERS, "transformer": OWN, "mode": "sync"} | fields
    factories.delivery(link, tool=True, producer_transformers={str(erp.pk): theirs}, **fields)
    return factories.api_key("erp", producer=erp)


def test_the_producers_runs_first_over_rest_and_every_digit_arrives(hub, destination, link):
    key = with_producer(link, {"script": 'return {"order": input["AUFNR"], "kg": input["MENGE"]}'})
    answer = hub.deliver(key, "CREATE_ORDER", '{"AUFNR": "7", "MENGE": 1234567891011.1213141}')
    assert answer.json["status"] == "done"
    assert destination.received[0].json == {"No": "0007", "Grams": Decimal("1234567891011121.3141")}
    assert Message.objects.get().input == {"order": "7", "kg": Decimal("1234567891011.1213141")}


def test_an_mcp_call_and_other_producers_get_only_the_deliverys_own(hub, destination, link):
    key = with_producer(link, {"mapping": {"order": "input.AUFNR"}})
    assert hub.call(key, "create_order", {"AUFNR": "7"})["error"] == "invalid_arguments"
    assert hub.call(key, "create_order", {"order": "8"})["status"] == "done"
    assert hub.deliver(factories.api_key("other"), "CREATE_ORDER", {"order": "9"}).status == 200
    assert [each.json for each in destination.received] == [{"No": "0008"}, {"No": "0009"}]


def test_the_producers_runs_for_soap(hub, destination, link):
    key = with_producer(link, {"mapping": {"order": "'S' ~ input.order"}}, webservice=True)
    transport = zeep.Transport()
    transport.session.trust_env, transport.session.headers["Authorization"] = False, authorization(key)
    client = zeep.Client(f"{hub.url}/api/soap/applications/MES?wsdl", transport=transport)
    assert client.service.CREATE_ORDER(order="1").status == "done"
    assert destination.received[0].json == {"No": "00S1"}


@pytest.mark.parametrize("items", [1, 2])
def test_a_producer_may_send_xml(hub, destination, link, items):
    key = with_producer(link, {"mapping": {"order": "input.idoc.item | as_list | join('')"}})
    body = f'<?xml version="1.0" encoding="ISO-8859-1"?><idoc>{"<item>é1</item>" * items}</idoc>'
    hub.deliver(key, "CREATE_ORDER", body.encode("latin-1"), headers={"Content-Type": "text/xml"})
    assert destination.received[0].json == {"No": ("é1" * items).zfill(4)}


@pytest.mark.parametrize(
    ("body", "cause"),
    [("{}", "input.AUFNR is missing"), ('{"AUFNR": {}}', "order must be"), ("{oops", "cannot be read")],
)
def test_what_the_producers_cannot_turn_into_the_contract_is_refused(hub, link, body, cause):
    answer = hub.deliver(with_producer(link, {"mapping": {"order": "input.AUFNR"}}), "CREATE_ORDER", body)
    assert (answer.status, cause in answer.text, Message.objects.count()) == (400, True, 0)


def test_a_template_writes_the_body_while_the_path_keeps_the_input(hub, destination, link):
    template = {"template": "<note>{{ input.order }}</note>"}
    factories.delivery(link, transformer=template, content_type="text/xml", operation={"path": "/{order}"})
    reaches(hub.deliver(factories.api_key(), "CREATE_ORDER", {"order": "<&"}).json["message_id"])
    assert (destination.received[0].path, destination.received[0].body) == (
        "/%3C%26",
        "<note>&lt;&amp;</note>",
    )


def test_a_failing_transformer_sends_nothing_and_names_the_field(hub, destination, link):
    factories.delivery(link, transformer={"mapping": {"Line": "input.line"}})
    uid = hub.deliver(factories.api_key(), "CREATE_ORDER", {"order": "1"}).json["message_id"]
    message = reaches(uid, "error")
    assert (message.reason, "input.line is missing" in message.detail) == ("unsendable", True)
    assert not destination.received


def test_forwarded_content_goes_through_the_destinations_transformer(hub, destination, link):
    destination.answers([{"kg": 0.1}, {"kg": 0.2}])
    total = factories.delivery(link, parameters=None, transformer={"mapping": {"kg": "input | sum('kg')"}})
    factories.collector(link, forward_to=[total.pk])
    hub.collect(factories.api_key(), "GET_ORDER", {"order": "1"})
    assert eventually(lambda: destination.received[1:])[0].body == '{"kg":0.3}'
