from io import StringIO

import pytest
from django.core.exceptions import ValidationError
from django.core.management import CommandError, call_command
from django.db import transaction

from audit.log import TERMINAL
from integrations import editing
from integrations.models import Connection, Delivery, Workflow, WorkflowInstance
from integrations.packs import PackError, ToolsWouldChange, export_pack, import_pack
from integrations.workflows.drafting import draft_model, stem_of
from mcp_server.models import Resource
from tests import factories
from tests.contracts.strategies import assert_portable
from tests.workflows.models import approval, bpmn, expose_all, items, result, upload

pytestmark = pytest.mark.django_db

TAGGED = result(
    '<imixs-ai name="TOOL"><name>submit</name><description>Submits.</description><tags>a,b</tags>'
    '<example>Do it</example></imixs-ai><imixs-ai name="RESOURCE"><description>Rules</description>'
    "<mimetype>text/markdown</mimetype><tags>c</tags><category>Finance</category>"
    "<content># {{ rules }}</content></imixs-ai>"
)
WITHOUT_REJECTING = "start t100 e10 g t200 choice e20 t300, g t300, e10_note t200"


def waiting_in(task):
    return WorkflowInstance.objects.create(uid="one", workflow=Workflow.objects.get(), task=task)


def test_tags_become_unexposed_deliveries_and_resources():
    upload(approval(e10=TAGGED, e30=""))
    assert dict(Delivery.objects.filter(exposed=False, mode="sync").values_list("code", "tool_name")) == {
        "invoice_de_1_0_100_10": "submit",
        "invoice_de_1_0_200_10": "invoice_de_1_0_200_10",
        "invoice_de_1_0_200_20": "invoice_de_1_0_200_20",
    }
    submit = Delivery.objects.get(tool_name="submit")
    assert submit.tool_description == "Submits.\nTags: a, b\nExample: Do it"
    assert_portable(submit.contract.published)
    assert "$" not in str(submit.contract.published)
    assert Resource.objects.values_list("uri", "mime_type", "category", "tags", "text", "exposed").get() == (
        *(
            "imixs://workflow/invoice-de-1.0/100/10",
            "text/markdown",
            "Finance",
            ["c"],
            "# {{ rules }}",
            False,
        ),
    )


def test_the_command_names_what_is_not_supported(tmp_path):
    file, out = tmp_path / "invoice.bpmn", StringIO()
    file.write_text(approval(e20=items(txtmailsubject="Hi")))
    call_command("import_bpmn", "ERP/INVOICES", str(file), stdout=out)
    assert "Not supported: No mail is sent: 20 (Approve)." in out.getvalue()
    assert Workflow.objects.values_list("code", "description").get() == ("invoice_de_1_0", "Invoices")
    file.write_text(bpmn("t1 e10 fork t2"))
    with pytest.raises(CommandError, match="Parallel"):
        call_command("import_bpmn", "ERP/INVOICES", str(file))


def test_the_same_model_again_changes_nothing_and_keeps_edits():
    upload(approval(e10=TAGGED))
    delivery = Delivery.objects.get(tool_name="submit")
    delivery.tool_description = "Mine."
    factories.saved(delivery)
    expose_all()
    assert upload(approval(e10=TAGGED).replace("\n", "\r\n")).changes == []


def test_a_pack_carries_a_workflow_to_another_hub():
    with transaction.atomic():
        upload(approval(e10=TAGGED))
        upload(approval(WITHOUT_REJECTING, e10=TAGGED))
        pack, stored = export_pack(TERMINAL), Workflow.objects.get().bpmn
        transaction.set_rollback(True)
    import_pack(TERMINAL, pack)
    assert Workflow.objects.values_list("version", "bpmn").get() == ("invoice-de-1.0", stored)
    assert import_pack(TERMINAL, pack).changes == []


def test_a_changed_model_never_changes_an_exposed_tool_unasked():
    upload(approval())
    expose_all()
    with pytest.raises(ToolsWouldChange, match="invoice_de_1_0_100_10"):
        upload(approval(condition="false"))
    assert Delivery.objects.filter(exposed=True).count() == 4
    upload(approval(WITHOUT_REJECTING), switch_off_tools=True)
    assert not Delivery.objects.filter(exposed=True).exists()
    assert Delivery.objects.get(active=False).code == "invoice_de_1_0_200_30"


def test_a_new_version_stands_beside_the_old_one():
    upload(approval(e10=TAGGED))
    expose_all()
    newer = approval(WITHOUT_REJECTING, e10=TAGGED, version="invoice-de-1.1")
    assert "submit is taken" in draft_model(newer, "MES", "ORDERS").notes[0]
    assert all(change.created for change in upload(newer).changes)
    assert Delivery.objects.get(tool_name="submit", exposed=True).operation["model"] == "invoice-de-1.0"


@pytest.mark.parametrize(
    ("task", "paths"), [(900, WITHOUT_REJECTING), (200, "start t100 e10 g t200, g t300")]
)
def test_a_model_that_would_strand_instances_is_refused(task, paths):
    upload(approval())
    waiting_in(task)
    with pytest.raises(PackError, match=f"Instances wait in {task}"):
        upload(approval(paths), switch_off_tools=True)


def test_a_workflow_in_use_is_not_deleted():
    upload(approval())
    with pytest.raises(ValidationError, match="invoice_de_1_0_100_10"):
        editing.delete(TERMINAL, Workflow.objects.get())
    Delivery.objects.update(active=False)
    waiting_in(200)
    with pytest.raises(ValidationError, match="Workflow instances"):
        editing.delete(TERMINAL, Workflow.objects.get())


def test_a_model_replaces_neither_another_version_nor_another_interfaces():
    upload(bpmn("t1 e10 t2", version="a-1"))
    with pytest.raises(PackError, match="holds version a-1"):
        upload(bpmn("t1 e10 t2", version="a.1"))
    with pytest.raises(PackError, match="cannot move"):
        upload(bpmn("t1 e10 t2", version="a-1"), interface="OTHER")


@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        ({"within": "OTHER"}, "no Workflow of version"),
        ({"operation": {"model": "invoice-de-1.0", "task": 100, "event": 20}}, "no event 20 in task 100"),
        ({"encrypt_content": True}, "cannot be encrypted"),
    ],
)
def test_a_delivery_fires_only_an_event_of_its_own_interface(fields, problem):
    upload(approval())
    operation = {"model": "invoice-de-1.0", "task": 100, "event": 10}
    with pytest.raises(ValidationError, match=problem):
        factories.delivery(Connection.objects.get(), **{"operation": operation} | fields)


def test_an_event_that_tasks_share_is_a_tool_for_each():
    upload(bpmn("t1 e90 t3, t2 e90", e90=TAGGED))
    assert set(Delivery.objects.values_list("tool_name", flat=True)) == {"submit_1", "submit_2"}


def test_long_and_foreign_versions_get_codes_of_their_own():
    stems = {stem_of(version) for version in ("x" * 99 + "1", "x" * 99 + "2", "請求", "注文")}
    assert len(stems) == 4
    upload(bpmn("t999999999 e999999999 t2", version="Prüfung / " + "x" * 80, e999999999=TAGGED))
    assert Resource.objects.get().uri.startswith("imixs://workflow/Pr%C3%BCfung%20%2F%20x")
