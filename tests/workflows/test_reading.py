from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cms.demo import INVOICE_MODEL
from integrations.workflows import conditions, document, markup, support
from integrations.workflows.drawing import draw
from integrations.workflows.graph import ModelError, Stuck, follow
from integrations.workflows.reading import read_model
from tests.workflows.models import TOOL, approval, bpmn, items, result


def events(text):
    return {number: list(task.events) for number, task in read_model(text).tasks.items()}


def fire(text, task, event, **given):
    target, passed, after = follow(read_model(text).event(task, event), given, conditions.holds)
    return target.number, [each.number for each in passed], after


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        ("t1 e10 t2 e10_b t1", {1: [10], 2: [10]}),
        ("t1 choice choice2 e20 t2, choice e10 t2", {1: [10, 20], 2: []}),
        ("t1 e10 t2, e5 t2", {1: [10], 2: [5]}),
        ("start e5 e6 t1 e10 t2", {1: [5, 10], 2: []}),
        ("t1 e90 t3, t2 e90", {1: [90], 2: [90], 3: []}),
        ("t1 throw1, catch1 e10 t2", {1: [10], 2: []}),
        ("t1 e10 e20 t2", {1: [10], 2: []}),
    ],
)
def test_events_hang_on_their_tasks(paths, expected):
    assert events(bpmn(paths)) == expected


@pytest.mark.parametrize(
    ("paths", "first"),
    [("start t5 e1 t2", [5]), ("start e9 t5 e1 t2", [5]), ("t5 e1 t7", [5]), ("start g t1, g t2", [1, 2])],
)
def test_an_instance_begins_where_the_start_leads(paths, first):
    assert [task.number for task in read_model(bpmn(paths)).first_tasks] == first


def test_follow_ups_links_and_gateways_lead_to_one_task():
    text = bpmn(
        "t1 e10 throw1, catch1 e20 g t2, g e30 t3",
        when={"g e30": "workitem.getItemValueBoolean('urgent') && workitem.getItemValueDouble('rate') > 1"},
        e20=result('<item name="Rate" type="double">1.50</item>'),
    )
    assert fire(text, 1, 10) == (2, [10, 20], {"rate": Decimal("1.50")})
    assert fire(text, 1, 10, urgent=True, rate=0)[:2] == (3, [10, 20, 30])


def test_a_circle_or_an_unmet_gateway_is_stuck():
    with pytest.raises(Stuck, match="circle"):
        fire(bpmn("t1 e10 e20 e10"), 1, 10)
    with pytest.raises(Stuck, match="no condition of the gateway g: 1 > 2"):
        fire(bpmn("t1 e10 g t2", when={"g t2": "1 > 2"}), 1, 10)


@pytest.mark.parametrize(
    ("condition", "given", "expected"),
    [
        ("workitem._budget && workitem._budget[0] > 100", {"_budget": 101}, True),
        ("workitem._budget && workitem._budget[0] > 100", {}, False),
        ("workitem['invoice.total'][0] == 2.5", {"invoice.total": Decimal("2.50")}, True),
        ("workitem.getItemValueString('Country') == \"DE\"; // home", {"country": ["DE", "FR"]}, True),
        ("workitem.getItemValue('team').size() === 0 && workitem.isItemEmpty('team')", {}, True),
        ("var n = workitem.getItemValueInteger('n');\nn === 7", {"n": "7.9"}, True),
        ("workitem.getItemValueDate('due') < new Date('2027-02-01')", {"due": "2027-01-31"}, True),
        ("workitem.hasItem('constructor')", {}, False),
        ("workitem.getItemValueString('a') == 'x'", {"a": "'); true; //\0\u2028"}, False),
        ("[typeof require, typeof std, typeof os, typeof fetch].some(t => t != 'undefined')", {}, False),
    ],
)
def test_conditions_read_the_workitem(condition, given, expected):
    assert conditions.holds(condition, given) is expected


@pytest.mark.parametrize(
    ("condition", "cause"),
    [
        ("while (true) try { for (;;); } catch {}", "ran for more than"),
        ("'x'.repeat(2e8).split('').length", "out of memory"),
        ("(function f() { f() })()", "call stack"),
        ("workitem.getItemValueDouble('total') < 5", 'total must be a number such as 1250.5, not "1.500,00"'),
    ],
)
def test_a_condition_that_fails_chooses_no_way(condition, cause, monkeypatch):
    if "while" in condition:
        monkeypatch.setattr(conditions, "SECONDS", 0.05)
    with pytest.raises(Stuck, match=cause):
        conditions.holds(condition, {"total": "1.500,00"})


TAGS = """<item name="action">home</item> R&D < 5
<!-- <imixs-ai name="TOOL"><name>old</name></imixs-ai> -->
<p><IMIXS-AI name='tool' ><Name>submit</Name><description>Q&amp;A for a < b</description>
  <tags>a, b</tags><example>One</example><example>Two</example></IMIXS-AI ></p>
<imixs-ai name="RESOURCE"><content><description>kept</description> &amp;</content></imixs-ai>"""


@pytest.mark.parametrize(
    "inside",
    [result(TAGS), f"<b:documentation><![CDATA[{TAGS}]]></b:documentation>"],
    ids=["result", "documentation"],
)
def test_tags_are_found_among_other_markup(inside):
    event = read_model(bpmn("t1 e10 t2", e10=inside)).event(1, 10)
    assert (event.tool.text("name"), event.tool.text("description")) == ("submit", "Q&A for a < b")
    assert (event.tool.tags, event.tool.fields["example"]) == (["a", "b"], ["One", "Two"])
    assert event.resource.fields == {"content": ["<description>kept</description> &amp;"]}


def test_tags_typed_into_the_file_as_xml_count():
    inside = '<b:documentation><imixs-ai name="TOOL"><name>go</name></imixs-ai></b:documentation>'
    assert read_model(bpmn("t1 e10 t2", e10=inside)).event(1, 10).tool.text("name") == "go"


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("", "not well-formed"),
        ("<a/>", "not a BPMN 2.0 file"),
        ('<!DOCTYPE a [<!ENTITY e "x">]><a/>', "DOCTYPE"),
        (" " * (document.MAX_BYTES + 1), "at most 2 MiB"),
        (bpmn("t1", version=""), "txtworkflowmodelversion"),
        (bpmn("start end"), "no task"),
        (bpmn("t1 e10 fork t2, fork t3"), "Parallel.*: fork"),
        (bpmn("t1 e10 sub t2"), "Subprocesses.*: sub"),
        (bpmn("t1 e10 t2", e10=items(txtbusinessrule="1")), r"Business rules.*10 \(e10\)"),
        (bpmn("t1 e10 t2", e10=result("<model><task>1</task></model>")), "another model"),
        (bpmn("t1 e10 t2, e10 t3"), "no condition chooses"),
        (bpmn("t1 e10 t2, t1 e10_b t3"), r"activityid: 1\.10"),
        (bpmn("t1 e10 t1_b"), "processid: 1"),
        (bpmn("t e10 t2"), "whole number"),
        (bpmn("t1 e10 throw1"), "link event.*LINK1"),
        (bpmn("t1 e10 t2", when={"e10 t2": "true"}), "leaves a gateway"),
        (approval(e10=result('<item name="invoice.total"><itemvalue>a</itemvalue></item>')), "sets: invoice"),
        (
            approval(condition="!workitem.team$approvers", e10=result('<item name="approvedby">Team</item>')),
            r"sets: team\$approvers",
        ),
        (approval(condition="a >"), "g-t200 .SyntaxError"),
        (approval(condition="workitem.save()"), r"no workitem\.save"),
        (approval(e10=result('<imixs-ai name="TOOL"><name>a</name>')), "never closed"),
        (approval(e10=result('<imixs-ai name="TOOL"><name>a</imixs-ai>')), "never closed: <name>"),
        (approval(e10=result('<item name="n" type="integer">1.5</item>')), "its type: n in"),
    ],
    ids=lambda value: value[:24],
)
def test_what_would_take_a_wrong_way_is_refused_by_name(text, problem):
    with pytest.raises(ModelError, match=problem):
        read_model(text)


def test_what_is_not_run_is_named():
    text = bpmn(
        "t1 e10 t2 t3, t1 e20 end, e30 g t1, g t2",
        t1=items(keyupdateacl="true"),
        t2=items(keyupdateacl="false"),
        e10=items(txtmailsubject="Hi", txtactivityresult=f'<imixs-ai name="SKILL"/><split name="x"/>{TOOL}'),
        e20="<b:timerEventDefinition/><b:signalEventDefinition/>",
    )
    model = read_model(text)
    assert model.not_run == {
        "access": ["1 (t1)"],
        "mail": ["10 (e10)"],
        "markup": ['<imixs-ai name="SKILL"> in 10 (e10)', '<split name="x"> in 10 (e10)'],
        "timer": ["20 (e20)"],
        "signal": ["20 (e20)"],
        "no_event": ["2 (t2)"],
        "dead_end": ["end"],
        "unreachable": ["30 (e30)"],
    }
    assert len(support.not_run(model)) == len(model.not_run)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "windows-1252"])
def test_the_way_a_file_is_saved_changes_nothing(encoding):
    text = bpmn("t1 e10 t2", names={"t1": "Prüfung"})
    saved = f'<?xml version="1.0" encoding="{encoding.removesuffix("-sig")}"?>\n{text}'.replace("\n", "\r\n")
    assert document.stored_form(saved.encode(encoding)) == document.stored_form(text)


def test_a_flood_of_unclosed_tags_takes_linear_time():
    assert len(list(markup.elements("<a><!--" * 50_000 + "<" + "b" * 200_000))) == 50_000


_KEYS = st.sampled_from(
    ["start", "end", "t1", "t2", "t3", "e10", "e10_b", "e20", "e30", "g", "choice", "throw1", "catch1"]
)


@settings(max_examples=150)
@given(st.lists(st.lists(_KEYS, min_size=2, max_size=5), min_size=1, max_size=3), st.booleans())
def test_any_graph_is_refused_or_draws_and_every_event_ends(chains, answer):
    text = bpmn(",".join(map(" ".join, chains)), when={"g t2": "a", "g e20": "b"})
    try:
        model = read_model(text)
    except ModelError as error:
        assert all(error.problems)
        return
    assert {shape.id for shape in draw(text).shapes} == {key for chain in chains for key in chain}
    for _task, event in model.actions():
        try:
            target, passed, _items = follow(event, {}, lambda condition, given: answer)
        except Stuck:
            continue
        assert model.tasks[target.number] is target
        assert passed[0] is event


_WORDS = st.text("abc é&;>\"'/", min_size=1, max_size=12).map(str.strip).filter(bool)
_NOISE = st.lists(st.sampled_from(["<br>", "</p>", "<item name='a'>b</item>", "a < b", "&", "\n", "<x y="]))


@given(_WORDS, _NOISE, _NOISE)
def test_a_tag_reads_the_same_whatever_surrounds_it(words, before, after):
    tag = f'<imixs-ai name="RESOURCE"><content>{words}</content></imixs-ai>'
    model = read_model(bpmn("t1 e10 t2", e10=result("".join([*before, tag, *after]))))
    assert model.event(1, 10).resource.text("content") == words


@settings(max_examples=100)
@given(st.data())
def test_any_attribute_may_be_missing_or_odd(data):
    root = document.parse(INVOICE_MODEL.read_bytes())
    element, name = data.draw(st.sampled_from([(each, name) for each in root.iter() for name in each.attrib]))
    value = data.draw(st.sampled_from([None, "", "nan", "-1", "1e999", "²", "new", "100"]))
    element.attrib.pop(name) if value is None else element.set(name, value)
    text = document.etree.tostring(root)
    try:
        assert read_model(text).version == "invoice-en-1.0"
    except ModelError as error:
        assert all(error.problems)
    else:
        assert draw(text).frame.width > 0
