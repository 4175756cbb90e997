import json
from contextlib import suppress
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from integrations import exact_json
from tests.contracts.strategies import json_values


@pytest.mark.parametrize(
    "number", ["7615917337495251231", "1234567891011.1213141", "9" * 400, "12.50", "0.00000001", "-0.0"]
)
def test_a_number_keeps_its_digits(number):
    assert exact_json.dumps(exact_json.loads(f'{{"n": {number}}}')) == f'{{"n":{number}}}'
    assert number in exact_json.pretty([exact_json.loads(number)])


@given(json_values)
def test_the_standard_library_reads_the_same_value_back(value):
    text = exact_json.dumps(value)
    assert exact_json.loads(text) == json.loads(text, parse_float=Decimal) == value


@given(st.binary(max_size=20) | st.text('[]{}",:\\ud8e-+.019\ud800', max_size=20))
def test_any_input_is_read_or_refused_as_invalid(text):
    with suppress(exact_json.InvalidJson):
        value = exact_json.loads(text)
        assert exact_json.loads(exact_json.dumps(value)) == value


@pytest.mark.parametrize(
    "text", ["NaN", "1e401", "1e-401", "1e" + "9" * 30, "1" * 5000, '"\ud800"', "[" * 10**6], ids=len
)
def test_what_cannot_be_kept_exactly_is_refused(text):
    with pytest.raises(exact_json.InvalidJson):
        exact_json.loads(text)


def test_nesting_stops_at_64_levels_and_brackets_in_text_do_not_count():
    assert exact_json.loads("[" * 64 + '"[[{{"' + "]" * 64)
    with pytest.raises(exact_json.TooDeep):
        exact_json.loads("[" * 65 + "]" * 65)
