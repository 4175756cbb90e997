from contextlib import suppress
from decimal import Decimal

import jsonschema_rs
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from integrations import exact_json
from integrations.contracts import Contract, InvalidArguments, parse_parameters
from integrations.contracts.parameters import stored_form
from tests.contracts.strategies import aliases, assert_portable, contracts, json_values, schemas

quick = settings(max_examples=50)


def one(**declared):
    return Contract.from_parameters([{"alias": "a", **declared}])


def of_schema(schema):
    return Contract.from_schema({"properties": {"a": schema}})


def refusal(contract, arguments):
    with pytest.raises(InvalidArguments) as error:
        contract.check(arguments)
    return error.value.problems


@quick
@given(contracts())
def test_fitting_arguments_pass_unchanged_also_when_sent_as_text(drawn):
    parameters, arguments = drawn
    contract = Contract.from_parameters(parameters)
    as_text = {name: to if isinstance(to, str) else exact_json.dumps(to) for name, to in arguments.items()}
    assert contract.check(arguments) == contract.check(as_text) == arguments
    assert "no such argument" in refusal(contract, arguments | {"extra": 1})[0]
    assert_portable(contract.published)


@quick
@given(contracts())
def test_the_stored_form_means_the_same_and_is_stable(drawn):
    stored = [stored_form(each) for each in parse_parameters(drawn[0])]
    reloaded = exact_json.load_stored(exact_json.dumps(stored))
    assert [stored_form(each) for each in parse_parameters(reloaded)] == stored
    assert Contract.from_parameters(reloaded).schema == Contract.from_parameters(drawn[0]).schema


@quick
@given(contracts(), st.dictionaries(aliases, json_values, max_size=3))
def test_any_arguments_are_refused_in_words_or_come_out_fitting(drawn, arguments):
    contract = Contract.from_parameters(drawn[0])
    try:
        checked = contract.check(drawn[1] | arguments)
    except InvalidArguments as error:
        assert error.problems
    else:
        assert contract.check(checked) == checked


@settings(max_examples=150)
@given(schemas, json_values)
def test_any_schema_is_published_portably_and_enforced_in_full(schema, value):
    contract = of_schema(schema)
    assert_portable(contract.published)
    with suppress(InvalidArguments):
        assert jsonschema_rs.is_valid(contract.schema, contract.check({"a": value}))


@pytest.mark.parametrize(
    ("declared", "sent", "taken"),
    [
        ({"type": "integer"}, Decimal("5.0"), 5),
        ({"type": "integer"}, "7615917337495251231", 7615917337495251231),
        ({"type": "decimal"}, "12.50", Decimal("12.50")),
        ({"type": "boolean"}, "True", True),
        ({"type": "string"}, 7, "7"),
        ({"type": "string"}, "007", "007"),
        ({"type": "list", "items": "integer"}, '["1", 2]', [1, 2]),
    ],
)
def test_a_value_is_converted_when_nothing_is_lost(declared, sent, taken):
    assert exact_json.dumps(one(**declared).check({"a": sent})) == exact_json.dumps({"a": taken})


@pytest.mark.parametrize(
    ("declared", "sent", "says"),
    [
        ({"type": "integer"}, "5.5", "an integer"),
        ({"type": "integer"}, True, "an integer"),
        ({"type": "integer"}, Decimal("NaN"), "an integer"),
        ({"type": "integer", "max": 2**64}, 2**64 + 1, f"at most {2**64}"),
        ({"type": "decimal", "max": 0.1}, "0.10000000000000000000001", "at most 0.1;"),
        ({"type": "boolean"}, 1, "true or false"),
        ({"type": "date"}, "2027-02-30", "a date like"),
        ({"type": "date", "min": "2027-01-01"}, "31/01/2027", "at least 2027-01-01"),
        ({"type": "date-time", "min": "2027-01-01T00:00:00Z"}, "2027-01-01T00:30:00+01:00", "at least 2027"),
        ({"type": "list", "items": "string", "max": 1}, ["x", "y"], "at most 1 items"),
        ({"required": True}, None, "a string"),
    ],
)
def test_a_refusal_says_once_what_is_allowed(declared, sent, says):
    [problem] = refusal(one(**declared), {"a": sent})
    assert problem.startswith("a must be")
    assert says in problem


def test_one_refusal_names_each_problem():
    lines = {"type": "list", "items": {"type": "object", "fields": [{"alias": "n", "type": "integer"}]}}
    contract = Contract.from_parameters([{"alias": "order", "required": True}, {"alias": "lines", **lines}])
    assert sorted(refusal(contract, {"lines": [{}, {"n": "x"}], "oder": 1})) == [
        'lines[1].n must be an integer; got "x".',
        "oder: no such argument. Allowed: order, lines.",
        "order is required: a string.",
    ]


@pytest.mark.parametrize(("items", "named"), [(60, 50), (100_000, 1)])
def test_a_flood_of_problems_is_cut_short(items, named):
    problems = refusal(one(type="list", items="integer"), {"a": [None] * items})
    assert problems[named:] == ["There may be more problems."]


def test_null_means_absent_and_a_default_is_never_shared_between_calls():
    contract = one(type="list", items="string", default=["x"])
    contract.check({})["a"].append("y")
    assert contract.check({"a": None}) == {"a": ["x"]}


@pytest.mark.parametrize(
    ("schema", "sent", "taken"),
    [
        ({"enum": [1, 2]}, "2", 2),
        ({"oneOf": [{"type": "integer"}, {"type": "boolean"}]}, "true", True),
        ({"type": "object", "additionalProperties": {"type": "integer"}}, {"x": "1"}, {"x": 1}),
        ({"prefixItems": [{"type": "integer"}], "items": {"type": "string"}}, [1, "x"], [1, "x"]),
        (
            {"allOf": [{"properties": {"n": {"type": "integer"}}}, {"properties": {"n": {"minimum": 1}}}]},
            {"n": "1"},
            {"n": 1},
        ),
    ],
)
def test_a_stored_schema_converts_too(schema, sent, taken):
    assert of_schema(schema).check({"a": sent}) == {"a": taken}


def test_a_rule_that_cannot_be_published_is_said_in_words():
    assert one(type="integer", values=[1, 2]).published["properties"]["a"] == {
        "type": "integer",
        "description": "Must be one of 1, 2.",
    }
    choices = [
        {"type": "object", "properties": {"kind": {"const": kind}}, "required": [kind]} for kind in "xy"
    ]
    published = of_schema({"oneOf": choices}).published["properties"]["a"]
    assert published["description"].startswith("Must be an object with x and optionally kind; or an object")
    assert jsonschema_rs.is_valid(published, {"kind": "x"})
    assert jsonschema_rs.is_valid(published, {"kind": "y"})


def test_a_long_chain_of_references_is_published_to_a_depth_that_parsers_take():
    chain = {f"s{n}": {"properties": {"next": {"$ref": f"#/$defs/s{n + 1}"}}} for n in range(400)}
    published = Contract.from_schema({"$ref": "#/$defs/s0", "$defs": chain | {"s400": {}}}).published
    exact_json.check_depth(published)
    assert_portable(published)


@pytest.mark.parametrize(
    ("build", "says"),
    [
        (lambda: one(type="integer", min=5, max=1), "max must be"),
        (lambda: one(values=["x"], default="y"), "default must be"),
        (lambda: one(type="list"), "needs `items`"),
        (lambda: one(alias="não"), "ASCII"),
        (lambda: one(alias="idempotency_key"), "reserved"),
        (lambda: Contract.from_parameters([{"alias": "a"}] * 2), "twice"),
        (lambda: Contract.from_schema({"type": "array"}), "type object"),
        (lambda: of_schema({"$ref": "other.json"}), "not a usable"),
        (lambda: of_schema({"type": "integer", "default": "x"}), "default of a"),
    ],
)
def test_an_unsound_contract_is_refused(build, says):
    with pytest.raises(ValueError, match=says):
        build()


def test_a_finished_body_must_parse_and_stays_as_it_is():
    contract = Contract.for_finished_body("application/json")
    assert contract.check({"corpo": '{ "n": 1.50 }'}) == {"corpo": '{ "n": 1.50 }'}
    assert contract.check({"corpo": {"n": Decimal("1.50")}}) == {"corpo": '{"n":1.50}'}
    assert "must parse as application/json" in refusal(contract, {"corpo": "{"})[0]
    assert "must parse" in refusal(Contract.for_finished_body("text/xml"), {"corpo": "<a>"})[0]
    assert "None is allowed" in refusal(Contract.from_parameters([]), {"corpo": "{}"})[0]
