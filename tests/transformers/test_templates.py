import asyncio
import csv
import io
from decimal import Decimal as D
from urllib.parse import parse_qs

import pytest
from hypothesis import given
from hypothesis import strategies as st

from integrations import exact_json, media
from integrations.expressions import ExpressionError
from integrations.templating import meter
from integrations.templating.template import Template

JSON, XML, FORM = "application/json", "application/xml", "application/x-www-form-urlencoded"
awkward = st.lists(
    st.sampled_from([*"\"'\\<>&=,;]%+é a\r\n\t", "]]>", "{{ 1 }}", "</a>", "&amp;"]), max_size=8
).map("".join)


def render(source, content_type=JSON, **data):
    return asyncio.run(Template(source, content_type, {"input"}).render(input=data))


@given(awkward)
def test_text_stays_one_json_value_inside_or_outside_quotes(text):
    source = '{"a": {{ input.t }}, "b": "\\"{{ input.t }}", "c": {{ [input.t] | tojson }}}'
    assert exact_json.loads(render(source, t=text)) == {"a": text, "b": '"' + text, "c": [text]}


@given(awkward)
def test_text_stays_text_in_xml(text):
    source = "<a x='{{ input.t }}'><b>{{ input.t }}</b><c><![CDATA[{{ input.t }}{{ input.t }}]]></c></a>"
    root = media.parse_xml(render(source, XML, t=text))
    assert [root.get("x"), root[0].text or "", root[1].text or ""] == [text, text, text * 2]


@given(awkward)
def test_text_stays_one_form_field(text):
    body = render("a={{ input.t }}&b={{ input.t | urlencode }}\n", FORM, t=text)
    assert parse_qs(body, keep_blank_values=True) == {"a": [text], "b": [text]}


@given(awkward.map("x{}".format))
def test_text_stays_one_csv_cell(text):
    body = render('{{ input.t }},"{{ input.t }}",end\n', "text/csv", t=text)
    assert list(csv.reader(io.StringIO(body, newline=""))) == [[text, text, "end"]]


def test_a_csv_cell_never_becomes_a_formula():
    assert render("{{ input.a }};{{ input.b }};{{ -5 }}", "text/csv", a="=1+1", b="-5.0") == "'=1+1;-5.0;-5"


def test_numbers_keep_their_digits_and_null_is_empty_in_text():
    data = {"n": D("1234567891011.1213141"), "tiny": D("0.00000001"), "ok": True, "no": None}
    values = "{{ input.n }},{{ input.tiny }},{{ input.ok }},{{ input.no }}"
    assert render(f"[{values}]", **data) == "[1234567891011.1213141,0.00000001,true,null]"
    assert render(f"<a>{values}</a>", XML, **data) == "<a>1234567891011.1213141,0.00000001,true,</a>"


def test_loops_macros_and_set_blocks_escape_once():
    source = """
    {% macro row(item) %}{"sku": "{{ item.sku }}"}{% endmacro %}
    {% set title %}{{ input.items[0].sku }}!{% endset %}
    {% set ns = namespace(total=0) %}
    {"title": {{ title }}, "rows": [
    {% for item in input.items %}{% set ns.total = ns.total + item.kg %}
      {{ row(item) }}{% if not loop.last %},{% endif %}
    {% endfor %}], "total": {{ ns.total }}}"""
    items = [{"sku": 'a"', "kg": D("0.1")}, {"sku": "b", "kg": D("0.2")}]
    assert exact_json.loads(render(source, items=items)) == {
        "title": 'a"!',
        "rows": [{"sku": 'a"'}, {"sku": "b"}],
        "total": D("0.3"),
    }


def test_what_a_filtered_loop_gathers_is_paid_for(monkeypatch):
    source = "{% for each in input.t if each != 'b' %}{{ loop.length }}{% break %}{% endfor %}"
    assert render(source, t="aba") == "2"
    monkeypatch.setattr(meter, "MAX_TOTAL_BYTES", 1 << 20)
    with pytest.raises(ExpressionError, match="MiB of memory"):
        render(source, t="a" * 100_000)


def test_the_usual_way_to_write_a_comma_between_items_works():
    assert render("[{% for n in [1, 2] %}{{ n }}{{ ',' if not loop.last }}{% endfor %}]") == "[1,2]"


@pytest.mark.parametrize(
    "use",
    [
        "{{ input.order.id }}",
        "{{ input.order.id.deeper | upper }}",
        "{% for each in input.order.id %}{% endfor %}",
        "{{ input.order.id == 5 }}",
        "{{ [input.order.id] }}",
        "{{ input.order.id.items() }}",
        "{{ input.order.id | map('upper') }}",
    ],
)
def test_a_missing_field_is_reported_by_name_and_line(use):
    with pytest.raises(ExpressionError, match=r"in line 2: input\.order\.id is missing"):
        render("first\n" + use, "text/plain", order={})


def test_an_optional_field_can_be_tested():
    source = (
        "{% if input.a %}x{% endif %}{{ input.a | default('d') }}{{ input.a is defined }}{{ input.a or 1 }}"
    )
    assert render(source, "text/plain") == "dfalse1"


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("1\n{% if %}", "not valid in line 2"),
        ("{{ order }}", "uses order"),
        ("{% include 'other' %}", "the tags are"),
        ('{% if input.a %}"{% endif %}{{ input.b }}"', "same block"),
        ('{"a": 1,}', "its output is not application/json"),
    ],
)
def test_a_faulty_template_names_the_cause(source, cause):
    with pytest.raises(ExpressionError, match=cause):
        render(source)


@pytest.mark.parametrize(
    "source",
    [
        "{% set ns = namespace(a='x') %}{% for _ in range(60) %}{% set ns.a = ns.a ~ ns.a %}{% endfor %}",
        "{% set ns = namespace(a='x' * 9999) %}"
        "{% for _ in range(60) %}{% set ns.a = [ns.a, ns.a] %}{% endfor %}",
        "{% for _ in range(10**5) %}" + "x" * 10_000 + "{% endfor %}",
    ],
    ids=["text", "lists", "output"],
)
def test_growth_step_by_step_is_stopped(source):
    with pytest.raises(ExpressionError, match="MiB"):
        render(source, "text/plain")


async def test_an_endless_template_is_stopped_while_the_loop_keeps_turning(monkeypatch):
    monkeypatch.setattr(meter, "MAX_SECONDS", 0.2)
    source = "{% set r = range(10**5) %}{% for a in r %}{% for b in r %}{% endfor %}{% endfor %}"
    running, turns = asyncio.create_task(Template(source, "text/plain", set()).render()), 0
    while not running.done():
        turns += 1
        await asyncio.sleep(0)
    with pytest.raises(ExpressionError, match=r"more than 0\.2 s"):
        running.result()
    assert turns > 2
