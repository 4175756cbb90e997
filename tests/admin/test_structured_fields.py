from decimal import Decimal
from enum import Enum
from typing import Any, Literal

import pytest
from django import forms
from django.http import QueryDict
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import Field

from integrations.admin.structure import StructuredField, node_for
from integrations.admin.structure.nodes import Group, Rows, Value
from integrations.admin.structure.parameters import PARAMETERS
from integrations.connectors import KINDS, connector_class
from integrations.connectors.base import Options
from integrations.contracts import parse_parameters
from integrations.contracts.drafting import parameters_from_sample
from integrations.contracts.parameters import stored_form
from tests.admin.forms import inputs_of


class Colour(Enum):
    RED = "red"
    BLUE = "blue"


class Point(Options):
    name: str
    scale: Decimal = Decimal(1)
    function: Literal[6, 16] | None = None


class Everything(Options):
    text: str = "default"
    count: int | None = 5
    on: bool = True
    maybe: bool | None = None
    colour: Colour = Colour.RED
    anything: Any = None
    headers: dict[str, str] = {}
    tags: list[str] = Field(default_factory=lambda: ["first"])
    points: list[Point] = []
    will: Point | None = None


def form_for(node, value=None, data=None):
    form = type("Form", (forms.Form,), {"it": StructuredField(node)})
    return form(data, initial={"it": value})


def sent_back(node, value, changes=None, stored=None):
    """The form that gets what `value` was drawn as."""
    data = QueryDict(mutable=True)
    for name, values in (inputs_of(str(form_for(node, value)["it"])) | (changes or {})).items():
        data.setlist(name, values)
    return form_for(node, stored, data)


def read_back(*args, **kwargs):
    form = sent_back(*args, **kwargs)
    assert form.is_valid(), form.errors
    return form.cleaned_data["it"]


texts = st.text('ab 07"<&\n\té{', min_size=1, max_size=6)
points = st.fixed_dictionaries(
    {"name": texts},
    optional={"scale": st.decimals(0, 10**15, places=9), "function": st.sampled_from([6, 16, None])},
)


@settings(max_examples=25)
@given(
    st.fixed_dictionaries(
        {},
        optional={
            "text": st.just("") | texts,
            "count": st.none() | st.integers(),
            "on": st.booleans(),
            "maybe": st.none() | st.booleans(),
            "colour": st.sampled_from(["red", "blue"]),
            "anything": st.integers() | st.booleans() | texts | st.sampled_from(["7", "true", [1]]),
            "headers": st.dictionaries(texts, texts, max_size=2),
            "tags": st.lists(texts, max_size=2),
            "points": st.lists(points, max_size=2),
            "will": st.none() | points,
        },
    )
)
def test_any_declared_value_comes_back_as_it_was_drawn(value):
    assert Everything(**read_back(node_for(Everything), value)) == Everything(**value)


def test_untouched_text_keeps_even_its_line_endings():
    value = {"text": "a\r\nb", "tags": [""]}
    assert read_back(node_for(Everything), value, stored=value).items() >= value.items()


def test_a_name_used_twice_in_a_map_is_refused_and_both_rows_stay():
    form = sent_back(node_for(Everything), {"headers": {"a": "1", "b": "2"}}, {"it.headers.1.key": ["a"]})
    assert form.errors == {"it": ["A name is used twice."]}
    assert inputs_of(str(form["it"]))["it.headers.0.value"] == ["1"]


def test_rows_take_the_order_in_which_they_are_sent():
    assert read_back(node_for(Everything), {"tags": ["a", "b"]}, {"it.tags": ["1", "0"]})["tags"] == [
        "b",
        "a",
    ]


def leaves(node):
    if isinstance(node, Value):
        return [node]
    inner = node.children.values() if isinstance(node, Group) else [node.row]
    return [leaf for each in inner for leaf in leaves(each)]


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_has_real_fields_that_give_its_defaults(kind):
    connector = connector_class(kind)
    for model in filter(
        None, (connector.Settings, connector.DeliveryOperation, connector.CollectorOperation)
    ):
        node = node_for(model)
        found = read_back(node, {})
        for name, info in model.model_fields.items():
            child = node.children[info.alias or name]
            assert leaves(child)
            if str(info.annotation).startswith(("list", "dict")):
                assert isinstance(child, Rows), name
            if not info.is_required() and not isinstance(child, Group):
                assert found[info.alias or name] == child.default, name


def nested(depth):
    inner = [{"alias": "leaf", "type": "string"}]
    for _ in range(depth):
        inner = [{"alias": "level", "type": "object", "fields": inner}]
    return inner


@pytest.mark.parametrize(
    "parameters",
    [
        [{"alias": "code", "type": "string", "default": "007", "values": ["007", "true"], "max": 4}],
        [{"alias": "id", "type": "integer", "required": True, "max": 7615917337495251231}],
        [{"alias": "mass", "type": "decimal", "default": Decimal("1234567891011.1213141"), "min": 0}],
        [{"alias": "on", "type": "boolean", "default": False}, {"alias": "open", "type": "object"}],
        [{"alias": "day", "type": "date", "min": "2027-01-01"}],
        [{"alias": "grid", "type": "list", "items": {"type": "list", "items": {"type": "number"}}}],
        nested(25),
    ],
)
def test_parameters_come_back_as_they_were_drawn(parameters):
    assert list(map(stored_form, parse_parameters(read_back(PARAMETERS, parameters)))) == parameters


def test_parameters_nested_past_the_limit_are_refused():
    assert "64 levels" in sent_back(PARAMETERS, nested(40)).errors["it"][0]


def test_a_sample_drafts_names_types_and_nesting():
    sample = """[{"order": "007", "due": "2027-01-31", "lines": [{"kg": 1}, {"kg": 2.5, "note": "x"}]},
                 {"order": "8", "due": null, "lines": [], "rush": true}]"""
    line = [{"alias": "kg", "type": "number", "required": True}, {"alias": "note", "type": "string"}]
    assert list(map(stored_form, parse_parameters(parameters_from_sample(sample)))) == [
        {"alias": "order", "type": "string", "required": True},
        {"alias": "due", "type": "date"},
        {"alias": "lines", "type": "list", "required": True, "items": {"type": "object", "fields": line}},
        {"alias": "rush", "type": "boolean"},
    ]


def test_an_xml_sample_keeps_digits_as_text():
    drafted = parameters_from_sample("\ufeff <o xmlns='urn:x'><day>02082017</day><l>1</l><l>2</l></o>")
    assert [(each["alias"], each["type"]) for each in drafted] == [("day", "string"), ("l", "list")]


@settings(max_examples=25)
@given(
    st.recursive(
        st.sampled_from(["null", "1", "1.5", "true", '"x"', '"2027-02-30"', "[]", "{}"]),
        lambda inner: st.builds("[{},{}]".format, inner, inner) | st.builds('{{"a":{}}}'.format, inner),
        max_leaves=6,
    )
)
def test_any_sample_drafts_valid_parameters(value):
    assert parse_parameters(parameters_from_sample(f'{{"value": {value}}}'))[0].alias == "value"
