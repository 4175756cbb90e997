import asyncio
import json

import pytest
from aiohttp import web
from django.core.exceptions import ValidationError

from audit.log import TERMINAL
from integrations import editing
from integrations.models import OutboundCredential
from tests import factories
from tests.connectors import remote_site
from tests.hub import HubClient
from tests.offers.helpers import folder, listed, read, resource, with_official_client

SECRET = "a-signing-secret-of-more-than-32-characters"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with remote_site.running(tmp_path_factory.mktemp("site"), SECRET) as port:
        yield port


@pytest.fixture
def delegated(hub, site):
    signing = OutboundCredential(name="signing", kind="signing", secret=SECRET, hosts=[f"127.0.0.1:{site}"])
    return factories.connection(
        f"http://127.0.0.1:{site}",
        kind="remote",
        credential=factories.saved(signing),
        settings={"delegated": True, "audience": remote_site.AUDIENCE},
    )


@pytest.fixture
def files(hub, settings, tmp_path):
    settings.CMS_FILE_ROOTS = [tmp_path]
    (tmp_path / "docs").mkdir()
    return factories.connection(f"file://{tmp_path}", kind="file")


def token_of(name):
    return factories.mcp_token(factories.user(name, ["use_mcp_tools"]), name)


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_two_callers_see_and_read_different_documents(hub, delegated, mode):
    folder(delegated, path="/mcp")
    ana, bo = token_of("ana"), token_of("bo")

    async def talk(client):
        documents = (await client.list_resources()).resources
        return {each.uri: (await client.read_resource(each.uri)).contents[0].text for each in documents}

    assert with_official_client(hub, ana, mode, talk) == {
        "cms://manuals/Oven%20manual": "Oven manual for ana"
    }
    assert listed(hub, bo) == ["Tank manual", "Shift plan"]
    assert read(hub, bo, "cms://manuals/Tank%20manual")["text"] == "Tank manual for bo"
    assert read(hub, bo, "cms://manuals/Oven%20manual")["code"] == -32002  # the site itself would give it


def test_the_other_side_gives_no_document_without_a_token(site):
    assert HubClient(site).request("GET", "/mcp/manuals/content?id=Oven+manual").status == 401


def test_a_folder_that_all_would_see_alike_must_say_so(hub, delegated):
    manuals, bo = folder(delegated, path="/mcp"), token_of("bo")
    delegated.settings = {"audience": remote_site.AUDIENCE}
    factories.saved(delegated)
    assert read(hub, bo, "cms://manuals/Tank%20manual")["code"] == -32002
    assert "resources" not in hub.rpc(bo, "initialize")["result"]["capabilities"]
    editing.switch_tool(TERMINAL, manuals, False)
    for refused in (lambda: editing.switch_tool(TERMINAL, manuals, True), lambda: folder(delegated, "more")):
        with pytest.raises(ValidationError, match="shared account"):
            refused()


def test_files_are_listed_and_read_as_they_are_now(hub, files, tmp_path):
    folder(files, path="docs", shared_account=True, max_entries=2, max_document_bytes=10)
    for name, text in {
        "a ç.txt": "one",
        "b.pdf": "x" * 11,
        "c.txt": "",
        ".draft": "",
        "a\udce7.txt": "",
        "../out.txt": "",
    }.items():
        (tmp_path / "docs" / name).write_text(text)
    key, uri = factories.api_key(), "cms://manuals/a%20%C3%A7.txt"
    listing = hub.rpc(key, "resources/list")["result"]
    assert listing["resources"][0] == {"uri": uri, "name": "a ç.txt", "mimeType": "text/plain", "size": 3}
    assert "limit of 2" in listing["_meta"]["incomplete_folders"]["manuals"]
    assert read(hub, key, uri)["text"] == "one"
    (tmp_path / "docs" / "a ç.txt").write_text("two")
    assert read(hub, key, uri)["text"] == "two"
    assert "limit of 10 bytes" in read(hub, key, "cms://manuals/b.pdf")["message"]
    for other in ("c.txt", ".draft", "..%2Fout.txt", "../out.txt", ""):
        assert read(hub, key, f"cms://manuals/{other}")["code"] == -32002
    asked = {
        "ref": {"type": "ref/resource", "uri": "cms://manuals/{id}"},
        "argument": {"name": "id", "value": "b"},
    }
    assert hub.rpc(key, "completion/complete", asked)["result"]["completion"]["values"] == ["b.pdf"]


def test_a_script_narrows_the_listing_and_cannot_leave_the_folder(hub, files, tmp_path):
    script = '[d for d in documents if caller["name"] in d["name"]] + [{"id": "../out.txt", "name": "Out"}]'
    folder(files, path="docs", shared_account=True, script=script)
    for name in ("ana.txt", "bo.txt", "../out.txt"):
        (tmp_path / "docs" / name).write_text(name)
    ana = token_of("ana")
    assert listed(hub, ana) == ["ana.txt", "Out"]
    assert read(hub, ana, "cms://manuals/bo.txt")["code"] == -32002
    assert "out of its folder" in read(hub, ana, "cms://manuals/..%2Fout.txt")["message"]


def test_a_listing_script_cannot_change_its_connection(hub, destination):
    entry = {"id": "7?a/b", "name": "a.json", "connection": "other", "url": f"{destination.url}/other"}
    link = factories.connection(destination.url)
    folder(link, path="/files/{id}", shared_account=True, script=f"[{json.dumps(entry)}]")
    assert read(hub, factories.api_key(), "cms://manuals/7%3Fa%2Fb")["text"] == '{"ok": true}'
    assert [each.path for each in destination.received] == ["/files/7%3Fa%2Fb"]


def test_a_large_document_is_refused_before_it_is_downloaded(hub, destination):
    async def headers_alone(received, request):
        response = web.StreamResponse(headers={"Content-Length": str((10 << 20) + 1)})
        await response.prepare(request)
        while request.transport:  # noqa: ASYNC110 - until the hub hangs up
            await asyncio.sleep(0.02)
        return response

    destination.answer = headers_alone
    script = '[{"id": 1, "name": "told", "size": 11_000_000}, {"id": 2, "name": "untold"}]'
    folder(factories.connection(destination.url), path="/{id}", shared_account=True, script=script)
    key = factories.api_key()
    for number in (1, 2):
        assert "limit of 10,485,760 bytes" in read(hub, key, f"cms://manuals/{number}")["message"]
    assert [each.path for each in destination.received] == ["/2"]


def test_a_folder_that_fails_is_named_and_hides_nothing_else(hub, files):
    resource()
    folder(files, "gone", path="gone", shared_account=True)
    folder(files, "nameless", shared_account=True, script='[{"id": 1}]')
    listing = hub.rpc(factories.api_key(), "resources/list")["result"]
    assert [each["name"] for each in listing["resources"]] == ["manual"]
    problems = listing["_meta"]["incomplete_folders"]
    assert "gone cannot be read" in problems["gone"]
    assert "entry 1, name: Field required" in problems["nameless"]
