import csv
import datetime
import io
import tracemalloc
from decimal import Decimal

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from integrations.connectors.files import reading
from integrations.connectors.files.options import Watch
from integrations.connectors.files.records import BadFile

CLEAN = "code,name,kg\n01,Peça,12.5\n02,Bolt,1234567891011.1213141\n"
ROWS = [
    {"code": "01", "name": "Peça", "kg": "12.5"},
    {"code": "02", "name": "Bolt", "kg": "1234567891011.1213141"},
]


def records(content, name="a.csv", **options):
    data = content.encode() if isinstance(content, str) else content
    return list(reading.read(io.BytesIO(data), name, Watch(**options)))


def rows(content, name="a.csv", **options):
    return [record.data for record in records(content, name, **options)]


def column(cells, kind, **options):
    content = "id;v\n" + "".join(f"x;{cell}\n" for cell in cells)
    return [
        row["v"] for row in rows(content, columns=[{"name": "v", "type": kind}] if kind else [], **options)
    ]


def workbook(*lines, formats=(), extra=None):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for line in lines:
        book.active.append(line)
    for cell, number_format in dict(formats).items():
        book.active[cell].number_format = number_format
    if extra:
        book.create_sheet(extra).append(["other"])
    book.save(saved)
    return saved.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace(",", ";").replace(".", ",").encode("cp1252"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("\n", "\n,,\n\n"),
        "sep=|\n" + CLEAN.replace(",", "|"),
        "Stock of line 1\n" + CLEAN,
        "Stock,,\nExported,today,\n\n" + CLEAN,
        CLEAN + "code,name,kg",
    ],
)
def test_a_csv_as_people_save_it_gives_the_clean_rows(content):
    assert rows(content) == ROWS


def test_an_accent_deep_in_a_windows_file_is_found():
    assert rows(("a,b\n" + "x,y\n" * 50_000 + "x,é\n").encode("cp1252"))[-1] == {"a": "x", "b": "é"}


def test_a_cell_is_text_unless_its_column_says_number():
    columns = [{"name": "Code", "type": "integer"}, {"name": "weight", "header": "KG", "type": "number"}]
    assert rows(CLEAN, columns=columns)[1] == {
        "Code": 2,
        "name": "Bolt",
        "weight": Decimal("1234567891011.1213141"),
    }


@pytest.mark.parametrize(
    "cells, kind, options, expected",
    [
        (["1.234,5", "1.234", "-,5", ""], "number", {}, [Decimal("1234.5"), 1234, Decimal("-0.5"), None]),
        (["0,25-"], "number", {}, [Decimal("-0.25")]),
        (["1,234.5", "1,234"], "number", {}, [Decimal("1234.5"), 1234]),
        (["1,234"], "number", {"decimal_mark": ","}, [Decimal("1.234")]),
        (["1,5", "see 1,2"], None, {}, ["1,5", "see 1,2"]),
        (["1,5"], "text", {}, ["1,5"]),
        (["TRUE", "no"], "boolean", {}, [True, False]),
        (["01/02/2027", "13/02/2027"], "date", {}, ["2027-02-01", "2027-02-13"]),
        (["1/2/27", "2/13/27"], "date", {}, ["2027-01-02", "2027-02-13"]),
        (
            ["01.02.2027", "1975-05-11", "20270201", "1 Feb 2027"],
            "date",
            {},
            ["2027-02-01", "1975-05-11"] + ["2027-02-01"] * 2,
        ),
        (["01/02/2027 2:30 PM"], "date-time", {"date_order": "month_first"}, ["2027-01-02T14:30:00"]),
        (["2027-01-02T14:30-03:00"], "date-time", {}, ["2027-01-02T14:30:00-03:00"]),
    ],
)
def test_numbers_and_dates_are_read_as_the_column_spells_them(cells, kind, options, expected):
    assert column(cells, kind, **options) == expected


@pytest.mark.parametrize(
    "cells, kind, cause",
    [
        (["1,234"], "number", "Line 2: `1,234` in v.*decimal_mark"),
        (["1.234"], None, "decimal_mark"),
        (["01/02/2027"], "date", "Line 2.*date_order"),
        (["1,5", "2,5", "3.5"], "number", "Line 4"),
        (["1,5"], "integer", "whole number"),
        (["7,61592E+18"], "integer", "lost digits"),
        (["Feb 2027"], "date", "not a date"),
        (["2027-02-30"], "date", "not a date"),
        (["2027-02-01 10:00"], "date", "time of day"),
    ],
)
def test_a_doubtful_or_wrong_cell_is_named(cells, kind, cause):
    with pytest.raises(BadFile, match=cause):
        column(cells, kind)


@pytest.mark.parametrize(
    "name, content, cause",
    [
        ("a.csv", 'a,b\n1,2\n3,"4\n5,6\n', "Line 3: a quote"),
        ("a.csv", "a,a\n1,2\n", "two columns"),
        ("a.csv", "1,2\n3,4\n", "header"),
        ("a.csv", "a,b\n1,2,3\n4,5,6\n", "Line 2: It has 3 cells"),
        ("a.csv", "a,,b\n1,2,3\n", "Column 2"),
        ("a.csv", workbook(["a"]), "not .*text"),
        ("a.xlsx", CLEAN, "not a readable xlsx"),
        ("a.xlsx", workbook(["a"], extra="Notes"), "Sheet, Notes"),
        ("a.xlsx", workbook(["a", "b"], [1, "=A2"]), "B2 is a formula"),
        ("a.xlsx", workbook(["a", "b"], [1, "#N/A"]), "Line 2: B2 holds #N/A"),
        ("a.json", '[\n{"a": 1},\n{"a": }]', "line 3"),
        ("a.jsonl", "{}\n{\n", "Line 2"),
        ("a.xml", "<a>\n<b></a>", "line 2"),
        ("a.xml", '<!DOCTYPE a [<!ENTITY e "x">]><a>&e;</a>', "DOCTYPE"),
        ("a.pdf", "a", "format"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_its_cause(name, content, cause):
    with pytest.raises(BadFile, match=cause):
        rows(content, name)


def test_one_bad_row_in_500_is_reported_by_line_number():
    lines = ["id,quantity", '0,"1"', *(f"{n},{'x' if n == 321 else n}" for n in range(1, 500))]
    options = {"columns": [{"name": "quantity", "type": "integer"}]}
    with pytest.raises(BadFile, match=r"^Line 323: `x` in quantity is not a number[^:]*$"):
        rows("\n".join(lines), **options)
    found = records("\n".join(lines), bad_rows="skip", **options)
    assert (len(found), [(each.line, each.data) for each in found if each.fault]) == (
        500,
        [(323, ["321", "x"])],
    )


def test_a_missing_column_or_required_cell_is_named():
    with pytest.raises(BadFile, match="No column is named qty"):
        rows(CLEAN, columns=[{"name": "code"}, {"name": "qty"}])
    with pytest.raises(BadFile, match="Line 2: b is empty"):
        rows("a,b\n1,\n", columns=[{"name": "b", "required": True}])


def test_a_total_is_never_posted_unasked():
    with pytest.raises(BadFile, match="Line 4: It looks like a total"):
        rows(CLEAN + ",Total:,5\n")
    assert rows(CLEAN + "TOTAL,,5\n", total_rows="skip") == ROWS
    assert len(rows(CLEAN + "Total,,5\n", total_rows="keep")) == 3


def test_declared_columns_find_their_sheet_and_can_be_the_only_ones():
    content = workbook(["a", "b"], ["x", "y"], extra="Notes")
    assert rows(content, "a.xlsx", columns=[{"name": "B"}], other_columns="drop") == [{"B": "y"}]


def test_a_sheet_gives_what_its_csv_would():
    lines = (
        ["Stock"],
        [],
        ["code", "kg", "day", "note"],
        [1, 0.1 + 0.2, datetime.date(1975, 5, 11)],
        ["02", 1.234, None, "a"],
    )
    assert rows(workbook(*lines, formats={"A4": "00"}), "a.XLSX") == [
        {"code": "01", "kg": "0.3", "day": "1975-05-11", "note": None},
        {"code": "02", "kg": "1.234", "day": None, "note": "a"},
    ]


def test_json_is_exact_whole_or_by_row():
    content = '\ufeff{"rows": [{"id": 7615917337495251231}, {"kg": 1234567891011.1213141}]}'
    expected = [{"id": 7615917337495251231}, {"kg": Decimal("1234567891011.1213141")}]
    assert rows(content, "a.json", rows_at="rows") == expected
    assert rows(content, "a.json", each="file") == [{"rows": expected}]
    assert rows(CLEAN, each="file") == [ROWS]


@pytest.mark.parametrize(
    "content",
    [
        '<orders xmlns="urn:a"><order><day>02082017</day><item>01</item></order></orders>',
        '<p:orders xmlns:p="urn:a"><p:order><p:day>02082017</p:day><p:item>01</p:item></p:order></p:orders>',
    ],
)
def test_xml_is_text_with_declared_lists_whatever_its_prefixes(content):
    order = {"day": "02082017", "item": ["01"]}
    assert rows(content, "a.xml", rows_at="orders.order", lists=["item"]) == [order]
    assert rows(content, "a.xml", lists=["item", "order"]) == [{"orders": {"order": [order]}}]


def test_an_empty_xml_export_has_no_rows_but_a_wrong_path_is_refused():
    assert rows("<orders/>", "a.xml", rows_at="orders.order") == []
    with pytest.raises(BadFile, match=r"orders\.row"):
        rows("<orders><order/></orders>", "a.xml", rows_at="orders.row")


def test_memory_does_not_grow_with_the_rows(tmp_path):
    def peak(count):
        (tmp_path / "a").write_text("id,name\n" + "".join(f"{n},{'x' * 100}\n" for n in range(count)))
        with (tmp_path / "a").open("rb") as file:
            tracemalloc.start()
            assert sum(1 for _ in reading.read(file, "a.csv", Watch())) == count
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(2_000) * 1.5 > peak(20_000)


@given(
    st.lists(st.tuples(*[st.text('ab ,;"\n|é').map(lambda text: f"<{text}>")] * 2), min_size=1),
    st.sampled_from(",;\t|"),
)
def test_whatever_a_csv_writer_wrote_is_read_back(table, separator):
    written = io.StringIO()
    csv.writer(written, delimiter=separator).writerows([("a", "b"), *table])
    assert rows(written.getvalue()) == [{"a": a, "b": b} for a, b in table]


@given(
    st.text('a1,.;"\n\r\0é', max_size=40).map(str.encode) | st.binary(max_size=40),
    st.sampled_from(["a.csv", "a.json", "a.jsonl", "a.xml"]),
)
def test_any_bytes_give_rows_or_a_refusal(content, name):
    try:
        assert isinstance(rows(content, name), list)
    except BadFile as error:
        assert str(error)
