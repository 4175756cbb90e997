from urllib.parse import quote

import pytest
from django.core.exceptions import PermissionDenied
from django.core.management import CommandError, call_command
from hypothesis import given
from hypothesis import strategies as st

from audit.log import TERMINAL, Actor
from integrations import editing
from integrations.packs import PackError, ToolsWouldChange, export_pack, import_pack
from mcp_server.models import Prompt, Resource, ResourceFolder
from mcp_server.uris import UriTemplate, document_of, document_uri
from tests import factories
from tests.offers.helpers import resource

PACK = """
pack: 1
applications:
  - code: MES
    connections:
      - {code: site, kind: remote, url: "https://docs.example.com"}
    interfaces:
      - code: DOCS
        resources:
          - {code: manual, uri: "plant://manual", text: Preheat., tags: [oven, 2024]}
          - {code: order, uri: "plant://orders/{number}", text: "No. {{ number }}"}
          - {code: logo, uri: "plant://logo", base64: YWJj}
        folders:
          - {code: manuals, connection: site, path: /mcp, shared_account: true}
        prompts:
          - {code: manual, template: "Sum up {{ line }}.", arguments: [{name: line, suggestions: [1.10]}]}
"""


@pytest.fixture
def exposed(db):
    import_pack(TERMINAL, PACK)
    assert not any(model.objects.filter(exposed=True) for model in (Resource, ResourceFolder, Prompt))
    call_command("expose_tool", "MES", "resource:manual", "prompt:manual", "manuals")


def test_an_export_imports_as_unchanged(exposed):
    assert Prompt.objects.get().arguments == [{"name": "line", "suggestions": ["1.10"]}]
    assert import_pack(TERMINAL, export_pack(TERMINAL)).changes == import_pack(TERMINAL, PACK).changes == []
    with pytest.raises(CommandError, match="prompt:manual or resource:manual"):
        call_command("expose_tool", "MES", "manual", "--off")


@pytest.mark.parametrize(
    ("old", "new", "name", "model"),
    [
        ("Preheat.", "Cool.", "Resource MES/manual", Resource),
        ("Sum up", "Delete", "Prompt MES/manual", Prompt),
        ("docs.example", "other.example", "Resource folder MES/manuals", ResourceFolder),
    ],
)
def test_a_change_to_an_exposed_one_is_refused_unless_it_is_switched_off(exposed, old, new, name, model):
    with pytest.raises(ToolsWouldChange) as refusal:
        import_pack(TERMINAL, PACK.replace(old, new))
    assert refusal.value.tools == [name]
    import_pack(TERMINAL, PACK.replace(old, new), switch_off_tools=True)
    assert not model.objects.filter(exposed=True)


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("code: logo,", "code: logo, exposed: true,", "cannot expose"),
        ("plant://logo", "CMS://manuals/1", "kept for resource folders"),
        ("plant://logo", "the logo", "Give a URI"),
        ("plant://logo", "plant://manual", "manual already has this URI"),
        ("plant://manual", "plant://orders/{id}", "already has this URI"),
        ("{number}", "{a}{number}", "some text between"),
        ("{{ number }}", "{{ numbre }}", "numbre"),
        ("base64: YWJj", "base64: YWJj, text: Both.", "exactly one"),
        ("YWJj", "YW!j", "not base64"),
        (", shared_account: true", "", "shared account"),
        ("path: /mcp", "path: /../mcp", "plain path"),
        ("{name: line,", "{name: line}, {name: line,", "line is there twice"),
    ],
)
def test_a_mistake_is_named(db, old, new, problem):
    with pytest.raises(PackError, match=problem):
        import_pack(TERMINAL, PACK.replace(old, new))


def test_only_a_person_with_the_switch_permission_exposes(db):
    manual = resource(exposed=False)
    editor = factories.user("editor", ["change_resource"])
    switcher = factories.user("switcher", ["switch_mcp_tools", "change_resource"])
    manual.exposed = True
    for actor in (Actor(editor, "admin"), Actor(switcher, "mcp")):
        with pytest.raises(PermissionDenied):
            editing.save(actor, manual)
    editing.save(Actor(switcher, "admin"), manual)
    assert list(manual.history.values_list("exposed", flat=True)) == [True, False]


@given(st.text(min_size=1), st.text(min_size=1))
def test_any_value_survives_a_uri(first, second):
    uri = f"a://x.y/{quote(first, safe='')}/b/{quote(second)}?z"
    assert UriTemplate("a://x.y/{first}/b/{+second}?z").match(uri) == {"first": first, "second": second}
    assert document_of(document_uri("manuals", first)) == ("manuals", first)
