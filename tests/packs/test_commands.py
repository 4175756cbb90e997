import io
import json
import os
import subprocess
import sys

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from integrations.models import Credential, Definition, OutboundCredential
from integrations.secrecy import vault
from tests import factories
from tests.packs.samples import PLANT, exposed_codes, plant_with

pytestmark = pytest.mark.django_db


@pytest.fixture
def run(monkeypatch):
    monkeypatch.setattr("integrations.installation.prepare", lambda: None)

    def run(*arguments, stdin="", terminal=False):
        typed, printed = io.TextIOWrapper(io.BytesIO(stdin.encode()), "utf-8"), io.StringIO()
        typed.isatty = lambda: terminal
        monkeypatch.setattr(sys, "stdin", typed)
        call_command(*arguments, stdout=printed)
        return printed.getvalue()

    run("import_pack", "-", stdin=PLANT)
    return run


def test_the_commands_work_on_an_empty_data_folder(tmp_path):
    def manage(*arguments, stdin=None):
        environment = os.environ | {
            "CMS_DATA_DIR": str(tmp_path),
            "DATABASE_URL": "",
            "PYTHONIOENCODING": "cp1252",
        }
        command = [sys.executable, "manage.py", *arguments]
        return subprocess.check_output(command, env=environment, input=stdin, encoding="utf-8")

    pack = plant_with("Manufacturing execution", "Produção")
    assert "set_secret mes-login --host 127.0.0.1:9001" in manage("import_pack", "-", stdin=pack)
    assert "name: Produção" in manage("export_pack")
    listing = manage("--help")
    assert listing.index("import_pack") < listing.index("create_api_key") < listing.index("Django")
    assert "makemigrations" not in listing


def test_import_pack_says_how_to_go_on_when_a_tool_would_change(run):
    run("expose_tool", "MES", "CREATE_ORDER")
    pack = plant_with("max: 10000", "max: 5")
    with pytest.raises(CommandError, match=r"(?s)create_order.*--switch-off-tools"):
        run("import_pack", "-", stdin=pack)
    assert "max: 5}" in run("import_pack", "-", "--dry-run", stdin=pack)
    assert "Switched off: create_order" in run("import_pack", "-", "--switch-off-tools", stdin=pack)


def test_import_pack_names_a_file_it_cannot_read(run, tmp_path):
    with pytest.raises(CommandError, match="cannot be read: No such file"):
        run("import_pack", str(tmp_path / "absent.yaml"))


def test_export_pack_prints_a_pack_or_the_schema(run):
    assert "0 new, 0 changed" in run("import_pack", "-", stdin=run("export_pack", "MES"))
    assert "applications" in json.loads(run("export_pack", "--schema"))["properties"]


def test_expose_tool_switches_all_or_none(run):
    with pytest.raises(CommandError, match=r"MES/NOTE: tool\.description"):
        run("expose_tool", "MES", "CREATE_ORDER", "NOTE")
    with pytest.raises(CommandError, match="There are: CREATE_ORDER, NOTE"):
        run("expose_tool", "MES", "create_order")
    assert exposed_codes() == set()
    assert run("expose_tool", "ERP", "GET_STOCK") == "ERP/GET_STOCK is exposed as get_stock.\n"
    run("expose_tool", "ERP", "GET_STOCK", "--off")
    assert exposed_codes() == set()


@pytest.mark.parametrize("agree", [(["--yes"], {}), ([], {"stdin": "y\n", "terminal": True})])
def test_an_equipment_write_asks_first(run, agree):
    Definition.objects.filter(code="NOTE").update(equipment_write=True)
    with pytest.raises(CommandError, match="--yes"):
        run("expose_tool", "ERP", "GET_STOCK", stdin="y\n")
    with pytest.raises(CommandError, match="Nothing was exposed"):
        run("expose_tool", "ERP", "GET_STOCK", stdin="\n", terminal=True)
    assert exposed_codes() == set()
    run("expose_tool", "ERP", "GET_STOCK", *agree[0], **agree[1])
    assert exposed_codes() == {"GET_STOCK"}


@pytest.mark.parametrize("command", ["create_api_key", "create_inbound_credential"])
def test_a_new_credential_prints_its_secret_alone_and_only_reads(run, command):
    printed = run(
        command, "line", "--interface", "MES/ORDERS", "--interface", "ERP/STOCK", "--producer", "ERP"
    )
    credential = Credential.objects.get(digest=vault.digest(printed.removesuffix("\n")))
    assert (credential.access, credential.interfaces.count(), credential.producer.code) == ("read", 2, "ERP")
    with pytest.raises(CommandError, match="already exists"):
        run(command, "line", "--interface", "MES/ORDERS")
    with pytest.raises(CommandError, match="There are: ORDERS"):
        run(command, "other", "--interface", "MES/STOCK")

    run("revoke_credential", "line")
    assert not Credential.objects.get().is_live(timezone.now())


def test_an_mcp_token_belongs_to_a_user_and_expires(run):
    ana = factories.user("ana", ["use_mcp_tools"])
    printed = run("create_mcp_token", "laptop", "--user", "ana", "--days", "7")
    token = Credential.objects.get(digest=vault.digest(printed.strip()))
    assert (token.user, token.secret, (token.expires_at - timezone.now()).days) == (ana, "", 6)


def test_set_secret_needs_a_host_and_keeps_it_for_the_next_secret(run):
    with pytest.raises(CommandError, match="--host"):
        run("set_secret", "mes-login", stdin="first")
    assert "first" not in run("set_secret", "mes-login", "--host", "MES.example.com", stdin="first")
    run("set_secret", "mes-login", stdin=" second \r\n")
    with pytest.raises(CommandError, match="empty"):
        run("set_secret", "mes-login")
    assert OutboundCredential.objects.values_list("secret", "hosts").get() == (
        " second ",
        ["mes.example.com"],
    )
