import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from audit.models import AuditEntry
from integrations.models import Delivery, Workflow, WorkflowInstance
from integrations.workflows.moving import Move
from tests import factories
from tests.admin.suite import ScreenSuite
from tests.workflows.models import approval, bpmn, expose_all, upload

pytestmark = pytest.mark.django_db


def workflow(interface, name, **names):
    text = bpmn("start t1 e10 t2", version=name, names=names)
    return factories.saved(
        Workflow(application=interface.application, interface=interface, code=name, bpmn=text)
    )


def started(row, **items):
    request = {"application": row.application.code, "model": row.version, "task": 1, "event": 10}
    move = Move.look_up(request | {"id": None, "workitem": items, "caller": "ana"}, row.code)
    move.commit(move.work_out())
    return move.instance


class TestWorkflows(ScreenSuite):
    model = Workflow

    def make(self, interface, name):
        return workflow(interface, name)

    def send(self, client, interface, text):
        file = SimpleUploadedFile("model.bpmn", text.encode())
        return client.post(self.screen.url("add"), {"interface": interface.pk, "file": file})

    def apply(self, client, review, **more):
        fields = review.context["carried"] | {"reviewed": review.context["reviewed"]} | more
        return client.post(self.screen.url("add"), fields)

    def test_an_upload_is_drawn_and_reviewed_before_it_is_applied(self, admin_client):
        review = self.send(admin_client, factories.interface(), approval(e30="<b:timerEventDefinition/>"))
        assert '<svg class="bpmn"' in review.text
        assert "never fire by themselves: 30 (Reject)" in review.text
        assert not Workflow.objects.exists()
        assert self.apply(admin_client, review).url == self.url
        assert Delivery.objects.filter(exposed=False).count() == 3

    def test_an_upload_switches_tools_off_only_when_told_to(self, admin_client):
        upload(approval())
        expose_all()
        review = self.send(admin_client, factories.interface(), approval(condition="false"))
        assert "would change what these exposed tools" in self.apply(admin_client, review).text
        self.apply(admin_client, review, switch_off_tools="on")
        assert not Delivery.objects.filter(exposed=True).exists()

    def test_an_upload_is_refused_with_its_cause_or_outside_the_users_reach(self, client, rows):
        self.sign_in(client, "partial")
        assert "not well-formed XML" in self.send(client, self.inside, "<oops").text
        assert "interface" in self.send(client, self.outside, approval()).context["form"].errors
        assert client.get(self.screen.url("download", rows[1].pk)).status_code == 404
        assert client.get(self.screen.url("download", rows[0].pk)).text == rows[0].bpmn

    def test_an_untagged_event_becomes_an_unexposed_tool_once(self, admin_client):
        row = workflow(factories.interface(), "plain")
        assert "Make it a tool" in admin_client.get(self.screen.url("change", row.pk)).text
        url = self.screen.url("action", row.pk, "make_tool")
        moved_to = admin_client.post(url, {"event": "1.10"}).url
        delivery = Delivery.objects.get(tool_name="plain_1_10", exposed=False)
        assert moved_to == reverse("admin:integrations_delivery_change", args=[delivery.pk])
        assert admin_client.get(moved_to).status_code == 200
        assert "is taken" in admin_client.post(url, {"event": "1.10"}, follow=True).text
        assert "no such event" in admin_client.post(url, {"event": "2.10"}, follow=True).text

    def test_names_in_a_model_stay_text(self, admin_client):
        row = workflow(factories.interface(), "odd", t1="<i>x</i>")
        text = admin_client.get(self.screen.url("change", row.pk)).text
        assert "&lt;i&gt;x&lt;/i&gt;</text>" in text
        assert "<i>x" not in text


class TestInstances(ScreenSuite):
    model = WorkflowInstance

    def make(self, interface, name):
        return started(workflow(interface, name))

    def test_the_page_shows_state_items_and_history(self, admin_client):
        instance = started(workflow(factories.interface(), "one", t2="Paid"), total=12)
        text = admin_client.get(self.screen.url("change", instance.pk)).text
        assert text.count(" marked") == 1
        for part in ("<dt>total</dt><dd>12</dd>", "<td>ana</td>", "<td>10 (e10)</td>", "<td>2 (Paid)</td>"):
            assert part in text

    def test_deleting_is_audited(self, admin_client):
        instance = self.make(factories.interface(), "one")
        admin_client.post(self.screen.url("action", instance.pk, "discard"))
        assert not WorkflowInstance.objects.exists()
        assert AuditEntry.objects.filter(action="deleted").count() == 1
