import tracemalloc
from decimal import Decimal as D

import pytest
from hypothesis import given
from hypothesis import strategies as st

from integrations import exact_json, expressions
from integrations.expressions import ExpressionError, evaluate
from integrations.rules import BusinessErrorRule, first_refusal

DATA = {
    "long": D("1234567891011.1213141"),
    "id": 7615917337495251231,
    "huge": 10**40 + 1,
    "sensor": 0.1,
    "nothing": None,
    "items": [{"sku": "b", "kg": D("0.1")}, {"sku": "a", "kg": D("0.2")}],
    "at": "2027-07-01T10:00:00Z",
}


@pytest.mark.parametrize(
    ("source", "written"),
    [
        ("input.long", "1234567891011.1213141"),
        ("input.huge + 1", "10000000000000000000000000000000000000002"),
        ("input.long * 1000", "1234567891011121.3141000"),
        ("-input.long", "-1234567891011.1213141"),
        ("input.id / 10", "761591733749525123.1"),
        ("100 / 0.1", "1000"),
        ("1 / 3", "0.3333333333333333333333333333333333"),
        ("0.1 + 0.2 == 0.3", "true"),
        ("input.sensor == 0.1", "true"),
        ("input.long == 1234567891011.1213142", "false"),
        ("input.long > 1234567891011.1213140", "true"),
        ("1 < input.long < 5", "false"),
        ("'#' ~ input.long", '"#1234567891011.1213141"'),
        ("'%.6f|%05d|%-3s|' | format(input.long, 42, 'a')", '"1234567891011.121314|00042|a  |"'),
        ("2.675 | round(2)", "2.68"),
        ("[-7.5 // 2, -7.5 % 2, 2 ** -1]", "[-4,0.5,0.5]"),
        ("[5 * 1e3, -0.4 | round, 1250 | round(-2)]", "[5000,0,1300]"),
        ("'1.10' | decimal", "1.10"),
        ("'x' | int(7)", "7"),
        ("input.items | sum(attribute='kg')", "0.3"),
        ("input.items | sort(attribute='sku') | map(attribute='sku') | map('upper') | join('-')", '"A-B"'),
        ("input.items | selectattr('kg', 'gt', 0.1) | length", "1"),
        ("(input.items | groupby('sku') | first).grouper", '"a"'),
        ("input.items[-1].sku.zfill(3)[:2]", '"00"'),
        ("input.get('absent', 5)", "5"),
        ("input.at | date('%d.%m.%Y %H:%M', 'Europe/Berlin')", '"01.07.2027 12:00"'),
    ],
)
def test_gives_the_exact_result(source, written):
    assert exact_json.dumps(evaluate(source, input=DATA)) == written


@given(st.lists(st.decimals(-(10**30), 10**30, places=12), min_size=2, max_size=2))
def test_adding_and_taking_away_again_changes_no_digit(pair):
    assert evaluate("(a + b - b) * 7 / 7", a=pair[0], b=pair[1]) == pair[0]


def test_a_large_field_passes_through():
    rows = [None] * 1_100_000
    assert evaluate("content.rows", content={"rows": rows}) == rows


def test_a_rule_tells_neighbouring_long_numbers_apart():
    rules = [BusinessErrorRule(when="input.n > 1234567891011.1213141", message="'over: ' ~ input.n")]
    assert first_refusal(rules, input={"n": D("1234567891011.1213141")}) is None
    assert first_refusal(rules, input={"n": D("1234567891011.1213142")}) == "over: 1234567891011.1213142"


@pytest.mark.parametrize(
    "source",
    [
        "input.a.b.c",
        "input.a == false",
        "input.a > 1",
        "input.nothing < 1",
        "'x' in input.a",
        "input.a | length",
    ],
)
def test_in_a_rule_a_missing_field_matches_nothing(source):
    assert not evaluate(source, input=DATA)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("'5' > 3", "cannot be compared"),
        ("'5' - 3", "needs numbers"),
        ("'five' | int", "not a number"),
        ("1 / 0", "division by zero"),
        ("input.a.b + 1", "input.a is missing"),
    ],
)
def test_data_that_does_not_suit_is_an_error_and_not_a_guess(source, cause):
    with pytest.raises(ExpressionError, match=cause):
        evaluate(source, input=DATA)


@pytest.mark.parametrize(
    "source",
    [
        "'a' * 10**10",
        "[input] * 10**9",
        "9 ** (9 ** 9)",
        "range(10**10)",
        "'a' | center(10**10)",
        "'a'.zfill(10**10)",
        "'%9999999999d' | format(1)",
        "('a' * 10**5) | replace('a', 'b' * 10**5)",
        "range(10**5) | join('b' * 10**5)",
        "range(10**5) | map(attribute='x', default='b' * 10**6)",
        "('é' * 10**7) | list",
        "'1e999999999' | int",
        "1 | round(10**9)",
        "[1] | sort(attribute='a,' * 10**6)",
    ],
)
def test_one_step_cannot_take_much_memory(source):
    tracemalloc.start()
    try:
        with pytest.raises(ExpressionError):
            evaluate(source, input=DATA)
        assert tracemalloc.get_traced_memory()[1] < 64 << 20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("source", ["input.__class__", "range.__globals__", "''['__class__']", "input.keys"])
def test_python_attributes_are_out_of_reach(source):
    assert evaluate(source, input=DATA) is None


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("order refused", "needs quotes"),
        ("refused", "uses refused"),
        ("input | nonsense", "no filter nonsense"),
        ("input.clear()", "cannot be called"),
        ("(" * 5000 + "1", "nested too deeply"),
    ],
    ids=range(5),
)
def test_a_bad_expression_is_refused_when_saved(source, cause):
    with pytest.raises(ExpressionError, match=cause):
        expressions.check(source, {"input"})


_PIECES = [
    *"()[]{},.:|~+-*/%<",
    "input",
    "items",
    "1.5",
    "0",
    "'a'",
    " if ",
    " else ",
    " in ",
    " is ",
    "none",
]


@given(st.lists(st.sampled_from([*_PIECES, "join", "sum", "sort", "range", "date", "odd"]), max_size=9))
def test_any_source_gives_a_value_or_a_clear_error(pieces):
    try:
        exact_json.dumps(evaluate("".join(pieces), input=DATA))
    except ExpressionError as error:
        assert "".join(pieces) in str(error)
