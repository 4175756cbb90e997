from decimal import Decimal as D

import pytest
from django.core.exceptions import ValidationError

from audit.log import TERMINAL
from integrations import editing
from integrations.connectors.base import Job
from integrations.connectors.failures import Unsendable
from integrations.models import Delivery
from integrations.packs import PackError, ToolsWouldChange, export_pack, import_pack
from integrations.transformers import TransformerSpec, reshape
from tests import factories

JSON, XML = "application/json", "application/xml"
ORDER = {"order": "007", "kg": D("1234567891011.1213141")}
PACK = """
pack: 1
applications:
  - code: MES
    connections: [{code: api, kind: http, url: "http://127.0.0.1:9"}]
    interfaces:
      - code: ORDERS
        deliveries:
          - code: CREATE
            connection: api
            operation: {path: "/orders/{id}"}
            parameters: [{alias: order, required: true}]
            transformer:
              mapping: {id: input.order, Plant: "'P1'", Priority: 1.50}
            producer_transformers:
              ERP:
                script: |
                  return {"order": input["AUFNR"]}
            tool: {name: create, description: Opens an order.}
  - code: ERP
"""


async def reshaped(content_type=JSON, body=None, **spec):
    transformer = TransformerSpec(**spec).compile(content_type)
    return await reshape(transformer, Job(None, content_type, ORDER, body))


async def test_a_mapping_nests_keeps_constants_and_leaves_out_what_has_no_value():
    mapping = {
        "Head": {"No": "input.order", "Urgent": False},
        "Grams": ["input.kg * 1000", 5],
        "Note": "input.note if input.note is defined",
    }
    job = await reshaped(mapping=mapping)
    assert job.arguments == {"Head": {"No": "007", "Urgent": False}, "Grams": [D("1234567891011121.3141"), 5]}


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ({"mapping": {"Head": {"Line": "input.line"}}}, "at Head.Line: input.line is missing"),
        ({"template": "{{ input.line }}"}, "input.line is missing"),
        ({"script": "{'a': input['line']}"}, "the field line is missing"),
        ({"script": "x = 1"}, "must return"),
        ({"script": "'{oops'"}, "not application/json"),
        ({"mapping": {"a": "'a' * 10**10"}}, "16 MiB"),
    ],
)
async def test_a_failure_names_its_cause_and_nothing_is_sent(spec, cause):
    with pytest.raises(Unsendable, match=cause):
        await reshaped(**spec)


async def test_a_finished_body_is_read_as_data_first():
    job = await reshaped(XML, '<n xmlns="urn:a"><day>02082017</day></n>', template="<d>{{ input.n.day }}</d>")
    assert job.body == "<d>02082017</d>"


async def test_a_script_gives_data_or_a_finished_body():
    assert (await reshaped(script="[input['kg']]")).arguments == [ORDER["kg"]]
    job = await reshaped("text/plain", script="input['order'] + '!'")
    assert (job.body, job.arguments) == ("007!", ORDER)


@pytest.mark.django_db
@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"transformer": {"mapping": {"a": "P1"}}}, "a: `P1` uses P1"),
        ({"transformer": {"template": "x", "script": "1"}}, "exactly one"),
        ({"transformer": {}}, "exactly one"),
        ({"transformer": {"script": "def ("}}, "line 1"),
        ({"transformer": {"mapping": {"a": 1}}, "operation": {"path": "/{order}"}}, "The path uses order"),
    ],
)
def test_a_faulty_transformer_is_refused_when_saved(fields, cause):
    with pytest.raises(ValidationError, match=cause):
        factories.delivery(factories.connection(), **fields)


@pytest.mark.django_db
def test_a_pack_carries_both_and_imports_twice_without_a_change():
    import_pack(TERMINAL, PACK)
    delivery = Delivery.objects.get()
    assert delivery.transformer == {"mapping": {"id": "input.order", "Plant": "'P1'", "Priority": D("1.50")}}
    assert [each.code for each in delivery.producers()] == ["ERP"]
    assert not import_pack(TERMINAL, PACK).changes
    assert not import_pack(TERMINAL, export_pack(TERMINAL)).changes


@pytest.mark.django_db
@pytest.mark.parametrize(("old", "new"), [("'P1'", "'P2'"), ("AUFNR", "ORDER")])
def test_an_import_cannot_change_the_transformer_of_an_exposed_tool(old, new):
    import_pack(TERMINAL, PACK)
    editing.switch_tool(TERMINAL, Delivery.objects.get(), True)
    with pytest.raises(ToolsWouldChange, match="create"):
        import_pack(TERMINAL, PACK.replace(old, new))


@pytest.mark.django_db
def test_a_packs_faulty_producer_transformer_is_reported_by_line():
    with pytest.raises(PackError) as refused:
        import_pack(TERMINAL, PACK.replace("return {", "return {{"))
    assert [(each.line, "not valid" in each.message) for each in refused.value.problems] == [(16, True)]
