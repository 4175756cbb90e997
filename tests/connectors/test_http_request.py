"""Where a call's arguments go. No network."""

from decimal import Decimal
from urllib.parse import parse_qsl, unquote, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from integrations import media, xml_data
from integrations.connectors.failures import Unsendable
from integrations.connectors.http.connector import HttpConnector
from integrations.connectors.http.options import Operation
from tests.connectors.web import new_connector, prepared

BASE = "http://127.0.0.1:1/api"
FORM = "application/x-www-form-urlencoded"


def request(operation, arguments, *args, url=BASE, **kwargs):
    return prepared(new_connector("http", url), operation, arguments, *args, **kwargs)


@given(st.text() | st.text("./\\%2eE?#@:;"), st.text())
def test_an_argument_is_one_value_in_its_place_or_is_refused(order, note):
    try:
        url = request({"method": "GET", "path": "/orders/{order}/x"}, {"order": order, "note": note})["url"]
    except Unsendable:
        assert not order or "." in order
        return
    parts = urlsplit(url)
    assert (parts.netloc, parts.fragment) == ("127.0.0.1:1", "")
    assert [unquote(each) for each in parts.path.split("/")] == ["", "api", "orders", order, "x"]
    assert parse_qsl(parts.query, keep_blank_values=True) == [("note", note)]


@pytest.mark.parametrize("order", ["", None, ".", "..", "../admin", "a/../../b", "..\\admin", "..;"])
def test_an_argument_cannot_leave_its_segment(order):
    with pytest.raises(Unsendable, match="order"):
        request({"path": "/orders/{order}"}, {"order": order})


@pytest.mark.parametrize(
    ("url", "path", "target"),
    [
        ("http://127.0.0.1:1", "", "/"),
        ("http://127.0.0.1:1", "{id}", "/%40x"),
        ("http://127.0.0.1:1/api/", "orders/", "/api/orders/"),
        ("http://127.0.0.1:1/a b?client=100", "/peça?id={id}&all", "/a%20b/pe%C3%A7a?client=100&id=%40x&all"),
    ],
)
def test_the_path_follows_the_connections_address(url, path, target):
    assert request({"path": path}, {"id": "@x"}, url=url)["url"] == f"http://127.0.0.1:1{target}"


@pytest.mark.parametrize(
    ("placement", "value", "query"),
    [
        ({}, ["a,b", 2], "v=a%2Cb&v=2"),
        ({"explode": False}, ["a,b", 2], "v=a%2Cb,2"),
        ({"style": "spaceDelimited"}, [1, 2], "v=1%202"),
        ({"style": "pipeDelimited"}, [1, 2], "v=1%7C2"),
        ({"style": "deepObject"}, {"a": {"b": 1}}, "v%5Ba%5D%5Bb%5D=1"),
        ({"style": "json"}, {"a": 1}, "v=%7B%22a%22%3A1%7D"),
        ({}, {"a": 1, "b": True}, "a=1&b=true"),
        ({"explode": False}, {"a": 1, "b": True}, "v=a,1,b,true"),
        ({"name": "$top"}, Decimal("1E-8"), "%24top=0.00000001"),
    ],
)
def test_query_styles(placement, value, query):
    made = request({"arguments": {"v": {"in": "query", **placement}}}, {"v": value, "other": 1})
    assert (made["url"], made["body"]) == (f"{BASE}?{query}", '{"other":1}')


def test_an_open_objects_keys_do_not_become_query_names_unasked():
    assert request({}, {"filter": {"admin": 1}}, collector=True)["url"] == f"{BASE}?filter%5Badmin%5D=1"


def test_arguments_go_to_path_query_header_and_body_at_once():
    operation = {
        "path": "/orders/{id}",
        "query": {"page": 1, "plant": "P-{plant}", "absent": "{absent}"},
        "headers": {"X-Plant": "{plant}"},
        "arguments": {"tags": {"in": "header", "name": "X-Tags"}, "body_id": {"name": "id"}},
    }
    assert request(operation, {"id": 1, "body_id": 2, "plant": "01", "tags": ["a", "b"]}) == {
        "method": "POST",
        "url": f"{BASE}/orders/1?page=1&plant=P-01",
        "headers": {"X-Plant": "01", "X-Tags": "a,b", "Content-Type": "application/json"},
        "body": '{"id":2}',
    }


def test_a_path_argument_is_in_the_body_only_if_placed_there():
    assert request({"path": "/{id}"}, {"id": 1})["body"] == "{}"
    assert request({"path": "/{id}", "arguments": {"id": {"in": "body"}}}, {"id": 1})["body"] == '{"id":1}'


@pytest.mark.parametrize("method", ["POST", "DELETE"])
@pytest.mark.parametrize(("rows", "body"), [([1, 2], "[1,2]"), ([], "[]")])
def test_one_argument_can_be_the_whole_body(method, rows, body):
    made = request({"method": method, "body_argument": "rows"}, {"rows": rows, "dry": True})
    assert (made["url"], made["body"]) == (f"{BASE}?dry=true", body)


def test_forwarded_content_that_is_no_object_is_the_body():
    assert request({}, [{"a": 1}])["body"] == '[{"a":1}]'


def test_a_finished_body_still_lets_arguments_fill_the_path():
    made = request({"path": "/{id}"}, {"id": 1, "other": 2}, body="[ ]")
    assert (made["url"], made["body"]) == (f"{BASE}/1", "[ ]")


def test_a_form_is_written_in_its_character_set():
    assert (
        request({}, {"a": "ç &", "b": [1, 2]}, f"{FORM}; charset=iso-8859-1")["body"] == "a=%E7%20%26&b=1&b=2"
    )


names = st.sampled_from(["a", "b", "line"])
texts = st.text("a0 ç€<&>]\r\n\"'", max_size=6)
trees = st.recursive(
    texts,
    lambda inner: st.dictionaries(names, inner | st.lists(inner, min_size=2, max_size=3), min_size=1),
    max_leaves=4,
)


@given(st.dictionaries(names, trees, min_size=1, max_size=3))
def test_any_text_stays_text_in_an_xml_body(data):
    root = media.parse_xml(request({"xml_root": "order", "xml_namespace": "urn:m"}, data, "text/xml")["body"])
    assert (root.tag, xml_data.to_data(root)) == ("{urn:m}order", data)


@pytest.mark.parametrize(
    ("operation", "arguments", "content_type"),
    [
        ({"headers": {"X-A": "{a}"}}, {"a": "1\r\nX-B: 2"}, "application/json"),
        ({"arguments": {"a": {"in": "header"}}}, {"a": "1\n"}, "application/json"),
        ({}, {"a b": 1}, "text/xml"),
        ({}, {"a": "\0"}, "text/xml"),
        ({}, {"a": 1, "b": 2}, "text/plain"),
        ({}, {"a": "€"}, "text/plain; charset=iso-8859-1"),
        ({}, [1], FORM),
    ],
)
def test_what_cannot_be_written_is_refused(operation, arguments, content_type):
    with pytest.raises(Unsendable):
        request(operation, arguments, content_type)


@pytest.mark.parametrize(
    "operation",
    [
        {"path": "https://127.0.0.1/"},
        {"path": "/{open"},
        {"method": "GET /"},
        {"method": "connect"},
        {"headers": {"authorization": "Bearer x"}},
        {"arguments": {"a": {"in": "header", "name": "Host"}}},
        {"xml_root": "1 a"},
    ],
)
def test_an_unsound_operation_is_refused(operation):
    with pytest.raises(ValueError):
        Operation.model_validate(operation)


def test_a_path_needs_arguments_that_every_call_has():
    HttpConnector.check_operation(Operation(path="/{id}"), {"id"}, "text/plain")
    with pytest.raises(ValueError, match="uses id"):
        HttpConnector.check_operation(Operation(path="/{id}"), set(), "text/plain")


def test_only_get_put_and_delete_are_idempotent():
    methods = ["GET", "PUT", "DELETE", "POST", "PATCH"]
    assert [each for each in methods if HttpConnector.traits(Operation(method=each)).idempotent] == methods[
        :3
    ]
