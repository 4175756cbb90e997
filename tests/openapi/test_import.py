import io
import json
from copy import deepcopy
from pathlib import Path
from urllib.parse import unquote

import pytest
from django.core.management import CommandError, call_command
from django.db import transaction
from hypothesis import given, settings
from hypothesis import strategies as st

from audit.log import TERMINAL
from integrations import exact_json, openapi
from integrations.connectors.base import Job
from integrations.contracts import InvalidArguments
from integrations.models import Connection, Definition, OutboundCredential
from integrations.packs import PackError, ToolsWouldChange, import_pack
from tests import factories
from tests.contracts.strategies import assert_portable, json_values
from tests.packs.samples import definition, expose, places_in, put

pytestmark = pytest.mark.django_db

SHOP_FILE = Path(__file__).with_name("shop.yaml")
SHOP = SHOP_FILE.read_text()
TEXTS = {"type": "array", "items": {"type": "string"}}
OBJECT = {"type": "object", "properties": {"r": {"type": "integer"}}}


def load(text, dry_run=False, **options):
    draft = openapi.draft(TERMINAL, openapi.Description(text), "MES", "API", **options)
    return draft, import_pack(TERMINAL, draft.pack, partial=True, dry_run=dry_run)


def api(operation, method="post", path="/x", **top):
    paths = {path: {method: {"operationId": "x", **operation}}, "/fine": {"get": {}}}
    return json.dumps({"openapi": "3.1.0", "servers": [{"url": "http://h"}], "paths": paths} | top)


def body(schema, content_type="application/json", **more):
    return {"requestBody": {"content": {content_type: {"schema": schema, **more}}}}


def request(code, **arguments):
    """What the HTTP connector would send for this call."""
    row = definition(code)
    assert_portable(row.contract.published)
    job = Job(row.parsed_operation(), row.content_type, row.contract.check(arguments))
    return row.connection.connector.prepare(job, row.connection.url, row.connection.parsed_settings())


def test_it_drafts_the_connection_the_credential_and_unexposed_definitions():
    draft, result = load(SHOP)
    assert set(Definition.objects.values_list("code", "type", "tool_name", "exposed")) == {
        ("LIST_ORDERS", "collector", "list_orders", False),
        ("CREATE_ORDERS", "delivery", "create_orders", False),
        ("CHANGE_ORDER", "delivery", "change_order", False),
        ("CREATE_ASSEMBLY", "delivery", "create_assembly", False),
    }
    assert OutboundCredential.objects.values_list("kind", "header").get() == ("header", "X-API-Key")
    assert result.secrets_to_set == {"mes-api": ["mes.example.com"]}
    assert "multipart/form-data" in draft.left_out["POST /drawings"]
    expose("LIST_ORDERS", "CREATE_ORDERS", "CHANGE_ORDER", "CREATE_ASSEMBLY")  # nothing more to fill in


def test_id_in_both_path_and_body_is_two_arguments():
    load(SHOP)
    sent = request("CHANGE_ORDER", id="A 1", body_id=7)
    assert (sent["url"], sent["body"]) == ("https://mes.example.com/v1/orders/A%201", '{"id":7}')
    assert definition("CHANGE_ORDER").parameters[2]["values"] == ["1", "007", "NO"]


def test_a_body_that_is_an_array_can_be_passed():
    load(SHOP)
    assert request("CREATE_ORDERS", body=[{"id": 1}, {"id": "2"}])["body"] == '[{"id":1},{"id":2}]'


def test_a_schema_that_refers_to_itself_takes_any_depth():
    load(SHOP)
    tree = {"name": "a", "parts": [{"name": "b", "parts": [{"name": "c", "parts": []}]}]}
    assert json.loads(request("CREATE_ASSEMBLY", **tree)["body"]) == tree


def test_an_awkward_name_gets_an_alias_and_the_credentials_header_is_no_argument():
    load(SHOP)
    assert list(definition("LIST_ORDERS").contract.properties) == ["page_size"]
    assert request("LIST_ORDERS", page_size=5)["url"].endswith("/orders?page%5Bsize%5D=5")


@pytest.mark.parametrize(
    ("declared", "value", "target"),
    [
        ({"schema": TEXTS}, ["a", "b"], "/x?p=a&p=b"),
        ({"schema": TEXTS, "explode": False}, ["a", "b"], "/x?p=a,b"),
        ({"schema": TEXTS, "style": "pipeDelimited"}, ["a", "b"], "/x?p=a|b"),
        ({"schema": TEXTS, "style": "spaceDelimited"}, ["a", "b"], "/x?p=a b"),
        ({"schema": OBJECT}, {"r": 1}, "/x?r=1"),
        ({"schema": OBJECT, "style": "deepObject"}, {"r": 1}, "/x?p[r]=1"),
        ({"content": {"application/json": {"schema": OBJECT}}}, {"r": 1}, '/x?p={"r":1}'),
        ({"in": "path", "schema": TEXTS}, ["a", "b"], "/x/a,b"),
        ({"in": "path", "style": "label"}, "a", "/x/.a"),
        ({"in": "path", "style": "matrix"}, "a", "/x/;p=a"),
    ],
)
@pytest.mark.parametrize("method", ["get", "post"])
def test_a_parameter_is_written_in_its_style(method, declared, value, target):
    path = "/x/{p}" if "in" in declared else "/x"
    load(api({"parameters": [{"name": "p", "in": "query"} | declared]}, method, path))
    assert unquote(request("X", p=value)["url"]) == f"http://h{target}"


def test_a_form_body_follows_its_encoding():
    fields = {"properties": {"a b": TEXTS, "deep": OBJECT, "plain": OBJECT}}
    form = "application/x-www-form-urlencoded"
    load(api(body(fields, form, encoding={"deep": {"style": "deepObject"}})))
    sent = request("X", a_b=["1", "2"], deep={"r": 1}, plain={"r": 2})
    assert unquote(sent["body"]) == 'a b=1&a b=2&deep[r]=1&plain={"r":2}'
    assert sent["headers"]["Content-Type"] == form


def test_headers_xml_and_the_reserved_alias():
    parameters = [{"name": "If-Match", "in": "header"}, {"name": "idempotency_key", "in": "query"}]
    load(api({"parameters": parameters, **body(OBJECT, "application/xml")}))
    sent = request("X", body="<a/>", query_idempotency_key="k", **{"If-Match": "7"})
    assert (sent["url"], sent["headers"]["If-Match"], sent["body"]) == (
        "http://h/x?idempotency_key=k",
        "7",
        "<a/>",
    )


def test_rules_that_parameters_cannot_hold_are_kept_as_a_schema():
    fields = {
        "n": {"type": "number", "minimum": 0, "exclusiveMinimum": True},
        "lot": {"type": "string", "pattern": "^L"},
        "odd": {"type": "string", "pattern": "^(?!x)"},
        "either": {"oneOf": [{"type": "integer"}, {"type": "number"}]},
    }
    load(api(body({"properties": fields})))
    assert request("X", n=1, lot="L1", odd="x", either=1)
    for wrong in ({"n": 0}, {"lot": "x"}, {"either": "x"}, {"extra": 1}):
        with pytest.raises(InvalidArguments):
            request("X", **wrong)


def test_references_that_multiply_are_cut_to_size():
    schemas = {f"s{n}": {"properties": dict.fromkeys("abcdef", {"$ref": f"#/s/s{n + 1}"})} for n in range(40)}  # noqa: RUF024
    load(api(body({"$ref": "#/s/s0"}), s=schemas | {"s40": {}}))
    assert len(exact_json.dumps(definition("X").contract.published)) < 100_000


@pytest.mark.parametrize(
    ("operation", "says"),
    [
        (body({"$ref": "common.yaml#/Order"}), "outside this file"),
        (body({"$ref": "#/nowhere"}), "not in the file"),
        ({"requestBody": {"$ref": "#/paths/~1x/post/requestBody"}}, "circle"),
        ({"parameters": [{"name": "session", "in": "cookie", "required": True}]}, "cookie session"),
        ({"parameters": [{"in": "query"}]}, "specification"),
        ({"security": [{"a": [], "b": []}]}, "signs in with a + b"),
        (body({"properties": {"a": {"type": "string", "minLength": -1}}}), "not a usable"),
    ],
)
def test_one_bad_operation_is_reported_and_does_not_stop_the_rest(operation, says):
    draft, _ = load(api(operation))
    assert says in draft.left_out["POST /x"]
    assert Definition.objects.get().code == "GET_FINE"


def test_each_server_and_way_of_signing_in_gets_a_connection():
    oauth = {"type": "oauth2", "flows": {"clientCredentials": {"tokenUrl": "/token"}}}
    schemes = {"securitySchemes": {"machine": oauth}}
    load(api({"security": [{"machine": ["write"]}], "servers": [{"url": "http://up"}]}, components=schemes))
    login = definition("X").connection.credential
    assert (login.kind, login.token_url, login.scope) == ("oauth2", "http://up/token", "write")
    assert (definition("GET_FINE").connection.url, definition("GET_FINE").connection.credential) == (
        "http://h",
        None,
    )


def test_importing_again_shows_a_diff_and_keeps_the_operators_edits():
    load(SHOP, url="http://127.0.0.1:9")
    row = definition("CHANGE_ORDER")
    row.mode, row.tool_description, row.tool_limit_per_minute = "async", "Mine.", 2
    factories.saved(row)
    expose("CHANGE_ORDER")
    assert load(SHOP)[1].changes == []
    assert Connection.objects.get().url == "http://127.0.0.1:9"

    newer = SHOP.replace("enum: [1, 007, NO]", "enum: [1, NO]")
    [change] = load(newer, dry_run=True)[1].changes
    assert [line.strip("- ") for line in change.lines if "007" in line]
    with pytest.raises(ToolsWouldChange):
        load(newer)


def test_a_definition_of_another_interface_is_never_taken_over():
    factories.collector(factories.connection(), "LIST_ORDERS")
    assert "taken" in load(SHOP)[0].left_out["GET /orders"]
    assert definition("LIST_ORDERS").interface.code == "ORDERS"


def test_operations_with_one_name_get_codes_that_do_not_depend_on_their_order():
    paths = {f"/{name}": {"get": {"operationId": "ação"}} for name in "ab"}
    codes = [
        {str(each): each.code for each in openapi.Description(api({}, paths=dict(order))).operations}
        for order in (paths.items(), reversed(paths.items()))
    ]
    assert codes[0] == codes[1]
    assert len(set(codes[0].values())) == 2


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("swagger: '2.0'", "Swagger 2.0"),
        ("pack: 1", "not an OpenAPI"),
        ('{"openapi": ', "not JSON"),
        (api({}, servers=[{"url": "/v1"}]), "Give the address"),
    ],
)
def test_a_file_that_cannot_be_used_is_refused_with_its_cause(text, says):
    with pytest.raises(PackError, match=says):
        load(text)


_SHOP_DATA = openapi.Description(SHOP).data


@settings(max_examples=60)
@given(st.sampled_from(places_in(_SHOP_DATA)), json_values)
def test_any_value_anywhere_is_imported_or_refused_in_words(place, value):
    with transaction.atomic():
        try:
            load(exact_json.dumps(put(deepcopy(_SHOP_DATA), place, value)))
        except PackError:
            assert not Definition.objects.exists()
        for row in Definition.objects.all():
            assert_portable(row.contract.published)
        transaction.set_rollback(True)


def test_the_command_lists_picks_and_reports(monkeypatch):
    monkeypatch.setattr("integrations.installation.prepare", lambda: None)

    def run(*options):
        call_command("import_openapi", "MES/API", str(SHOP_FILE), *options, stdout=(printed := io.StringIO()))
        return printed.getvalue()

    assert "CHANGE_ORDER\tPATCH /orders/{id}\torders\tChanges an order\n" in run("--list")
    with pytest.raises(CommandError, match="no operation or tag order\\."):
        run("--tag", "order")
    assert "+ Collector MES/LIST_ORDERS" in run("--dry-run")
    assert not Definition.objects.exists()
    report = run("--tag", "orders", "--operation", "POST /drawings")
    assert "Left out: POST /drawings" in report
    assert "3 drafted, 1 left out" in report
