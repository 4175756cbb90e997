from decimal import Decimal

import pytest

from integrations.connectors import connector_class, written_size
from integrations.connectors.base import Job
from integrations.connectors.failures import Unsendable

JSON, XML, FORM = "application/json", "application/xml", "application/x-www-form-urlencoded"
WEB = "http://plant.invalid"
SPELLED_OUT = {
    "xml": ("http", WEB, {}, XML),
    "form": ("http", WEB, {}, FORM),
    "query": ("http", WEB, {"method": "GET"}, JSON),
    "path": ("http", WEB, {"path": "/{n}"}, JSON),
    "header": ("http", WEB, {"arguments": {"n": {"in": "header"}}}, JSON),
    "soap": ("soap", WEB, {"name": "Post"}, JSON),
    "sap": ("sap", WEB, {"function": "BAPI_POST"}, JSON),
    "mqtt": ("mqtt", "mqtt://plant.invalid", {"topic": "plant"}, XML),
    "xml file": ("file", "file:.", {"path": "a.xml"}, JSON),
}


def prepared(kind, url, operation, content_type, arguments):
    connector = connector_class(kind)
    job = Job(connector.DeliveryOperation.model_validate(operation), content_type, arguments)
    return connector.prepare(job, url, connector.Settings())


@pytest.fixture
def small_limit(monkeypatch):
    monkeypatch.setattr(written_size, "MAX_CHARACTERS", 10 * len(f"n{10**400}"))


@pytest.mark.parametrize("case", SPELLED_OUT.values(), ids=SPELLED_OUT)
def test_exponents_count_in_full_wherever_they_are_spelled_out(small_limit, case):
    assert prepared(*case, {"n": [Decimal("1e400")] * 10})
    with pytest.raises(Unsendable, match="written out"):
        prepared(*case, {"n": [Decimal("1e400")] * 11})


@pytest.mark.parametrize(
    ("path", "arguments"),
    [
        ("a.csv", {"rows": [{"n": Decimal("1e400")}] * 11}),
        ("a.csv", {"rows": [{f"n{number}": 1} for number in range(100)]}),
        ("a.jsonl", {"note": "x" * 1000, "rows": [{"a": 1}] * 5}),
    ],
    ids=["exponents", "empty cells", "a field repeated in each row"],
)
def test_a_table_counts_all_that_its_rows_hold(small_limit, path, arguments):
    with pytest.raises(Unsendable, match="written out"):
        prepared("file", "file:.", {"path": path}, JSON, arguments)


@pytest.mark.parametrize("operation", [{"path": "/{id}"}, {"path": "/{id}", "body_argument": "n"}])
def test_a_json_body_keeps_its_exponents_and_is_not_counted(small_limit, operation):
    request = prepared("http", WEB, operation, JSON, {"id": 1, "n": [Decimal("1e400")] * 11})
    assert request["body"].count("1E+400") == 11


def test_a_long_name_counts_for_each_item_of_its_list():
    name = "n" * (2**20 - 1)
    written_size.check_written_size({name: [1] * 100})
    with pytest.raises(Unsendable, match="over 100 MB"):
        prepared("http", WEB, {}, XML, {name: [1] * 101})
