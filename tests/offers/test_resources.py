import json
from base64 import b64encode

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from mcp.shared.exceptions import MCPError

from audit.log import TERMINAL
from integrations import editing
from integrations.catalogue import Catalogue
from mcp_server.models import OfferUsage
from tests import factories
from tests.offers.helpers import listed, prompt, read, resource, with_official_client
from tests.programs import eventually

TOKEN = "ghp_" + "a" * 36


def encoded(data):
    return b64encode(data).decode()


@pytest.mark.parametrize(("mode", "missing"), [("legacy", -32002), ("auto", -32602)])
def test_the_official_client_lists_reads_and_completes(hub, mode, missing):
    resource(title="Oven manual", tags=["oven"], category="Manuals")
    resource("logo", base64=encoded(b"\x89PNG"), mime_type="image/png")
    order = {"uri": "plant://orders/{number}", "mime_type": "application/json"}
    suggested = [{"name": "number", "suggestions": ["A-WO", "WO-1", "X"]}]
    resource("order", text='{"number": "{{ number }}"}', variables=suggested, **order)

    async def talk(client):
        from mcp_types import ResourceTemplateReference

        assert client.server_capabilities.prompts is None
        assert bool(client.server_capabilities.resources.list_changed) == (mode == "auto")
        logo, manual = (await client.list_resources()).resources
        assert (manual.title, manual.meta) == ("Oven manual", {"tags": ["oven"], "category": "Manuals"})
        assert (await client.read_resource(manual.uri)).contents[0].text == "Preheat first."
        assert (await client.read_resource(logo.uri)).contents[0].blob == encoded(b"\x89PNG")
        [template] = (await client.list_resource_templates()).resource_templates
        filled = await client.read_resource("plant://orders/a%22b")
        assert json.loads(filled.contents[0].text) == {"number": 'a"b'}
        reference = ResourceTemplateReference(uri=template.uri_template)
        found = await client.complete(reference, {"name": "number", "value": "wo"})
        assert found.completion.values == ["WO-1", "A-WO"]
        with pytest.raises(MCPError) as refusal:
            await client.read_resource("plant://orders/1/2")
        assert (refusal.value.code, refusal.value.data) == (missing, {"uri": "plant://orders/1/2"})

    with_official_client(hub, factories.api_key(access="read"), mode, talk)


def test_text_json_and_xml_go_out_as_text_and_the_rest_as_a_blob(hub):
    cases = [
        ("text/csv", "ç".encode(), {"text": "ç"}),
        ("text/plain; charset=utf-7", b"+2AA-", {"blob": "KzJBQS0="}),
        ("text/csv; charset=iso-8859-1", b"\xe7", {"text": "ç"}),
        ("application/ld+json", b"{}", {"text": "{}"}),
        ("application/xml", b"<a/>", {"text": "<a/>"}),
        ("text/plain", b"\xe7", {"blob": "5w=="}),
        ("application/pdf", b"abc", {"blob": "YWJj"}),
        ("application/pdf", b"abc" * 100_000, {"blob": "YWJj" * 100_000}),
    ]
    for number, (mime_type, data, _) in enumerate(cases):
        resource(f"r{number}", mime_type=mime_type, base64=encoded(data))
    key = factories.api_key()
    for number, (mime_type, _, sent) in enumerate(cases):
        uri = f"plant://r{number}"
        assert read(hub, key, uri) == {"uri": uri, "mimeType": mime_type} | sent


def test_a_script_makes_the_content_for_its_caller(hub):
    script = """
name = arguments["name"]
if name == "locked":
    raise ValueError("It is locked.")
return {"a/b": [caller["name"], application, uri], "raw": b"\\xff"}.get(name)"""
    resource(uri="plant://files/{+name}", script=script)
    resource("closer", uri="plant://files/own/{name}", text="closer")
    key = factories.api_key()
    assert json.loads(read(hub, key, "plant://files/a/b")["text"]) == ["agent", "MES", "plant://files/a/b"]
    assert read(hub, key, "plant://files/raw")["blob"] == "/w=="
    assert read(hub, key, "plant://files/own/1")["text"] == "closer"
    assert read(hub, key, "plant://files/locked") == {"code": -32603, "message": "It is locked."}
    assert read(hub, key, "plant://files/other")["code"] == -32002
    assert "2,000" in read(hub, key, "plant://files/" + "x" * 2000)["message"]


def test_what_is_hidden_or_out_of_reach_looks_like_what_does_not_exist(hub):
    manual, _ = resource(), prompt()
    resource("draft", exposed=False)
    resource("payroll", within="HR")
    reader = factories.api_key("reader", [factories.interface()], "read")
    writer = factories.api_key("writer", access="write")

    def capabilities(key):
        return set(hub.rpc(key, "initialize")["result"]["capabilities"])

    assert (listed(hub, reader), listed(hub, writer), listed(hub, writer, "prompts")) == (["manual"], [], [])
    assert capabilities(reader) == {"tools", "resources", "prompts", "completions"}
    assert capabilities(writer) == {"tools"}
    editing.switch_tool(TERMINAL, manual, False)
    for key, code in [(reader, "draft"), (reader, "payroll"), (reader, "manual"), (writer, "payroll")]:
        uri = f"plant://{code}"
        assert read(hub, key, uri) == read(hub, key, "plant://nothing") | {"data": {"uri": uri}}


def test_the_helper_addresses_list_and_count_resources(hub):
    resource()
    resource("order", uri="plant://orders/{number}")
    resource("draft", exposed=False)
    key = factories.api_key()

    def get(page):
        return hub.request("GET", f"/api/mcp/applications/MES/{page}", key=key).json

    found, info = get("test/resources"), get("server-info")
    assert (found["status"], found["count"], len(found["resources"])) == ("ok", 2, 2)
    assert get("health")["resources_count"] == info["statistics"]["resources_count"] == 2
    assert info["resource_summary"][0] == {"name": "manual", "uri": "plant://manual"}


def test_reads_are_limited_for_each_credential_and_counted(hub):
    manual = resource(limit_per_minute=2)
    first, second = factories.api_key("first"), factories.api_key("second")
    replies = [read(hub, first, manual.uri) for _ in range(5)]  # enough even if a window ends meanwhile
    refused = [reply for reply in replies if "text" not in reply]
    assert (refused[0]["code"], refused[0]["data"]["retry_after_seconds"] > 0) == (429, True)
    assert "text" in read(hub, second, manual.uri)
    counted = OfferUsage.objects.order_by("caller_name").values_list("caller_name", "calls", "failures")
    eventually(lambda: list(counted.all()) == [("first", 5, len(refused)), ("second", 1, 0)])
    editing.delete(TERMINAL, manual)
    assert not counted.exists()


def test_secrets_are_cut_from_text_and_a_blob_that_holds_one_is_withheld(hub):
    resource(text=f"Use {TOKEN}.", description=TOKEN)
    resource("dump", base64=encoded(b"\0" + TOKEN.encode()), mime_type="application/zip")
    resource("raising", script=f"raise ValueError('{TOKEN}')")
    key = factories.api_key()
    assert read(hub, key, "plant://manual")["text"] == "Use [redacted]."
    assert "withheld" in read(hub, key, "plant://dump")["message"]
    assert read(hub, key, "plant://raising")["message"] == "[redacted]"
    assert TOKEN not in str(hub.rpc(key, "resources/list"))


def test_a_reload_reads_the_content_of_changed_rows_alone(db):
    manual, _ = resource(), resource("other")
    before = Catalogue.load()
    with CaptureQueriesContext(connection) as queries:
        Catalogue.load(before)
    assert not [each for each in queries if "base64" in each["sql"]]
    manual.text = "Newer."
    factories.saved(manual)
    [old], [new] = (each.additions["offers"].values() for each in (before, Catalogue.load(before)))
    assert (new[0].row.text, new[1]) == ("Newer.", old[1])
