from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from audit.log import TERMINAL
from integrations import exact_json
from integrations.packs import PackError, import_pack, yaml_reading
from integrations.packs.importing import MAX_BYTES
from integrations.packs.scalars import settle
from integrations.packs.yaml_writing import write_yaml
from tests.contracts.strategies import json_values


def read(text):
    return settle(yaml_reading.read_yaml(text))


@given(st.dictionaries(st.text() | st.just("<<"), json_values | st.text("0123456789.eE+-x_:~ \n")))
def test_what_is_written_reads_back_the_same(data):
    assert exact_json.dumps(read(write_yaml(data))) == exact_json.dumps(data)


@given(st.text("ab:-[]{},&*!|>'\"#?<% \n\t", max_size=30) | st.binary(max_size=20))
def test_any_text_is_read_or_refused_with_a_line(text):
    try:
        exact_json.dumps(read(text))
    except PackError as error:
        assert error.problems[0].line >= 1


def test_unquoted_values_follow_yaml_1_2_with_exact_fractions():
    assert read("[007, NO, 1:30, 0.10, +5, .5, 0x10, ~, TRUE, '5', !!str 5, 1e999]") == [
        *("007", "NO", "1:30", Decimal("0.10"), 5, Decimal("0.5"), 16, None, True, "5", "5", "1e999")
    ]


def test_anchors_and_merges_are_read():
    assert read("a: &base {x: 1, y: 2}\nb: {y: 3, <<: *base}")["b"] == {"x": 1, "y": 3}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it_reads_the_same(encoding):
    assert read("name: Produção\r\ntext: |\r\n  a\r\n".encode(encoding)) == {
        "name": "Produção",
        "text": "a\n",
    }


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))
TOWER = "a0: &a0 x\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 70))


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("a: 1\na: 2", "line 2: The key a is given twice"),
        ("a: 1\n---\na: 2", "line 2: A second document"),
        ("a:\n\t- 1", "line 2: This is not YAML.*a tab"),
        ("a:\u00a01\nb: 2", "Line 1 has a no-break space"),
        ("```yaml\na: 1", "code fence"),
        ("a: {path: /orders/{id}}", "holds { in quotes"),
        ("a: !!python/object:os.system x", "Tags are not read"),
        ("a: {{b}}", "in quotes"),
        ("a: &loop [*loop]", "anchor"),
        ("a: 1\nb: Produção".encode("cp1252"), "line 2: This is not UTF-8"),
        ("[" * 100_000, "nest"),
        (TOWER, "64 levels"),
        (BOMB, "aliases expand"),
        (f"a: &a {'x' * 1_000_000}\nb: [{'*a, ' * 30}]", "aliases expand"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_cannot_be_read_safely_is_refused_with_its_cause(text, says):
    with pytest.raises(PackError, match=says):
        read(text)


def test_the_limits_are_met_from_both_sides(db, monkeypatch):
    assert read("[" * 64 + "]" * 64)
    with pytest.raises(PackError, match="64 levels"):
        read("[" * 65 + "]" * 65)
    largest = "pack: 1\n#".ljust(MAX_BYTES, "x")
    assert import_pack(TERMINAL, largest).changes == []
    with pytest.raises(PackError, match="at most 10 MB"):
        import_pack(TERMINAL, largest + "x")
    monkeypatch.setattr(yaml_reading, "MAX_VALUES", 3)
    assert read("[1, 2]")
    with pytest.raises(PackError, match="more than 3 values"):
        read("[1, 2, 3]")
