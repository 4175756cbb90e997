import io

import pytest
from django.core.management import CommandError, call_command

from audit.models import AuditEntry
from integrations.models import Application, Definition
from mcp_server.manifest import Manifest
from mcp_server.models import Prompt, Resource, ResourceFolder
from tests import factories
from tests.offers.helpers import read

BUILT = """
from mcp_server.manifest import Manifest

manifest = Manifest("2.1")
litres = {"type": "object", "properties": {"litres": {"type": "integer"}}, "required": ["litres"]}
script = 'arguments["litres"] * 2'
manifest.tool("double", description="Doubles.", input_schema=litres, read_only=True, script=script)
manifest.tool("file_note", description="Files a note.", remote={"route": "/mcp"})
manifest.resource("logo", "plant://logo", data=b"abc", mime_type="image/png")
manifest.prompt("handover", template="Sum up.")
manifest.folder("manuals", remote={"route": "/mcp"}, shared_account=True)
"""


@pytest.fixture
def load(db, tmp_path):
    def load(source, *options):
        (tmp_path / "manifest.py").write_text(source if isinstance(source, str) else f"manifest = {source!r}")
        call_command(
            "load_manifest", "MES/LAB", tmp_path / "manifest.py", *options, stdout=(out := io.StringIO())
        )
        return out.getvalue()

    return load


def test_a_manifest_is_drafted_unexposed_and_serves_once_a_person_exposes_it(hub, destination, load):
    factories.connection(destination.url, kind="remote")
    assert "+ uri: plant://logo" in load(BUILT, "--dry-run")
    assert not Resource.objects.exists()
    assert "version 2.1" in load(BUILT)
    assert AuditEntry.objects.get(action="manifest_loaded").detail == "version 2.1"
    for model in (Definition, Resource, Prompt, ResourceFolder):
        assert set(model.objects.values_list("exposed", flat=True)) == {False}
    call_command("expose_tool", "MES", "double", "file_note", "logo")
    reader, writer = factories.api_key(access="read"), factories.api_key("writer")
    doubled = hub.rpc(reader, "tools/call", {"name": "double", "arguments": {"litres": 4}})
    assert doubled["result"]["content"][0]["text"] == "8"
    assert read(hub, reader, "plant://logo")["blob"] == "YWJj"
    hub.rpc(writer, "tools/call", {"name": "file_note"})
    assert destination.received[0].path == "/mcp/file_note"
    assert "0 new, 0 changed" in load(BUILT)
    with pytest.raises(CommandError, match="double"):
        load(BUILT.replace("* 2", "* 3"))
    assert "not in the manifest: double, file_note, logo" in load({})


def test_a_dropped_key_goes_back_to_its_default_and_what_a_person_set_stays(load):
    assert "version 1.0" in load({"tools": [{"name": "run", "script": "1", "title": "Run"}]})
    Definition.objects.update(encrypt_content=True)
    load("def manifest():\n    return {'tools': [{'name': 'run', 'script': '1'}]}")
    tool = Definition.objects.get()
    assert (tool.operation, tool.encrypt_content) == ({"script": "1"}, True)


RUN = {"name": "run", "script": "1"}


@pytest.mark.parametrize(
    ("manifest", "problem"),
    [
        ({"tools": [RUN, {"script": "1"}]}, "tool at position 2 has no name"),
        ({"tools": [{"name": "run"}]}, "tool run: Give exactly one of script and remote. It has neither"),
        ({"tools": [RUN | {"remote": {"route": "/a"}}]}, "It has both"),
        ({"tools": [{"name": "run", "remote": {}}]}, "tool run: Its remote has no route"),
        ({"tools": [{"name": "run", "remote": {"route": "/a"}}]}, "no Connection of the kind remote"),
        ({"tools": [RUN, RUN]}, "tool run: Two tools have this name"),
        ({"tools": [RUN | {"exposed": True}]}, "cannot expose"),
        ({"tools": [RUN | {"scrip": ""}]}, "Did you mean script"),
        ({"tools": [RUN | {"script": "if"}]}, "tool run: script: The script is not valid in line 1"),
        ({"tools": [RUN | {"read_only": True}]}, "at least one parameter"),
        ({"tools": [RUN], "folders": [{"name": "run"}]}, "folder run: A folder cannot be named like a tool"),
        ({"folders": [{"name": "my-docs"}]}, "folder my-docs: Name a folder like an identifier"),
        ({"resources": [{"name": "a", "uri": "cms://a/b", "text": "c"}]}, "resource a: uri: cms:// is kept"),
        ({"tools": "run"}, "tools: Give a list of dicts"),
        ("\n1 / 0", "failed in line 2: ZeroDivisionError"),
        ("other = {}", "must set `manifest`"),
    ],
)
def test_the_exact_problem_is_named_and_nothing_is_stored(load, manifest, problem):
    with pytest.raises(CommandError, match=problem):
        load(manifest)
    assert not Application.objects.exists()


@pytest.mark.parametrize("wrap", [lambda each: each, lambda each: {"type": "function", "function": each}])
def test_a_nullable_parameter_of_an_openai_function_becomes_optional(load, wrap):
    inner = {"type": "object", "properties": {"kg": {"type": "number", "nullable": True}}, "required": ["kg"]}
    properties = {
        "order": {"type": "string"},
        "line": {"type": ["string", "null"], "enum": ["L1", None]},
        "load": {"anyOf": [inner, {"type": "null"}], "default": None},
    }
    parameters = {"type": "object", "properties": properties, "required": list(properties)}
    function = {"name": "open", "description": "Opens.", "strict": True, "parameters": parameters}
    load(Manifest().openai_function(wrap(function), script="1").build())
    schema = Definition.objects.get(tool_name="open", tool_description="Opens.").input_schema
    assert (schema["required"], schema["properties"]["line"]) == (
        ["order"],
        {"type": "string", "enum": ["L1"]},
    )
    assert schema["properties"]["load"] == {
        "type": "object",
        "properties": {"kg": {"type": "number"}},
        "required": [],
    }
