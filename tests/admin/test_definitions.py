from collections import defaultdict
from pathlib import Path
from string import Template

import pytest
from django.contrib import admin
from django.contrib.admin.utils import flatten_fieldsets

import cms.demo
from audit.log import TERMINAL
from audit.models import AuditEntry
from integrations import editing
from integrations.models import Collector, Connection, Definition, Delivery, Message, OutboundCredential
from integrations.packs import import_pack
from tests import factories
from tests.admin.forms import error_beside, errors_of, inputs_of, submit, url_of
from tests.admin.suite import ScreenSuite

pytestmark = pytest.mark.django_db
EXPOSE = {"exposed": "on", "tool_name": "it", "tool_description": "Does it.", "tool_limit_per_minute": "5"}


class TestDeliveries(ScreenSuite):
    model, build = Delivery, staticmethod(factories.delivery)

    def make(self, interface, name):
        return self.build(factories.connection(application=interface.application.code), name, tool=True)

    @pytest.mark.parametrize("draft", ["facts", "operation", "sample", "check", "preview"])
    def test_questions_about_a_draft_need_post_and_the_right_to_change(self, client, rows, draft):
        near, far, new = (self.screen.url("draft", key, draft) for key in (rows[0].pk, rows[1].pk, "new"))
        self.sign_in(client, "partial")
        assert client.get(near).status_code == 405
        assert client.post(far).status_code == 404
        theirs = {"interface": self.outside.pk, "connection": rows[1].connection_id}
        for url in (near, new):
            response = client.post(url, theirs)
            assert response.status_code == 200
            assert "THEIRS" not in response.text
        client.force_login(factories.user("viewer", ["view_delivery", "view_collector"]))
        assert [client.post(url).status_code for url in (near, new)] == [403, 403]


class TestCollectors(TestDeliveries):
    model, build = Collector, staticmethod(factories.collector)


@pytest.fixture
def delivery():
    return factories.delivery(factories.connection())


def test_saving_any_form_of_the_demo_untouched_changes_nothing(admin_client):
    pack = Template((Path(cms.demo.__file__).parent / "plant.pack.yaml").read_text())
    import_pack(TERMINAL, pack.substitute(defaultdict(lambda: 9)))  # each placeholder is a port
    rows = [row for model in (Connection, Delivery, Collector) for row in model.objects.all()]
    assert len(rows) > 5
    for row in rows:
        response = submit(admin_client, url_of(row))
        assert response.status_code == 302, (row, errors_of(response))
        assert row.history.count() == 1, row


def test_every_setting_of_a_definition_is_on_a_form(rf):
    screens = map(admin.site.get_model_admin, (Delivery, Collector))
    shown = {name for screen in screens for name in flatten_fieldsets(screen.get_fieldsets(rf.get("/")))}
    editable = {field.name for field in Definition._meta.concrete_fields if field.editable}
    assert editable - shown <= {"id", "application"}


def test_an_error_stands_beside_its_input_and_what_was_typed_stays(admin_client, delivery):
    typed = {"parameters": ["0", "n1"], "parameters.n1.alias": "bad alias", "parameters.n1.type": "integer"}
    response = submit(admin_client, url_of(delivery), typed | {"operation.method": "TRACE"})
    assert "ASCII letters" in error_beside(response, "parameters.1.alias")
    assert "not allowed" in error_beside(response, "operation.method")
    assert inputs_of(response.text)["parameters.1.alias"] == ["bad alias"]


def test_the_input_can_become_a_schema_the_finished_body_or_nothing(admin_client, delivery):
    def contract_after(changes):
        assert submit(admin_client, url_of(delivery), changes).status_code == 302
        return Delivery.objects.values_list("parameters", "input_schema").get()

    schema = {"contract_kind": "schema", "input_schema": '{"properties": {}}'}
    assert (
        "not JSON"
        in errors_of(submit(admin_client, url_of(delivery), schema | {"input_schema": "{"}))["input_schema"]
    )
    assert "input_schema" in errors_of(
        submit(admin_client, url_of(delivery), schema | {"input_schema": "null"})
    )
    assert contract_after(schema) == (None, {"properties": {}})
    assert contract_after({"contract_kind": "body"}) == (None, None)
    assert contract_after({"contract_kind": "parameters"}) == ([], None)


@pytest.mark.parametrize("missing", ["tool_name", "tool_description", "tool_limit_per_minute"])
def test_a_missing_tool_field_blocks_saving_unless_the_switch_goes_off(admin_client, delivery, missing):
    unfinished = EXPOSE | {missing: ""}
    assert errors_of(submit(admin_client, url_of(delivery), unfinished)) == {
        missing: "An exposed tool needs this."
    }
    assert submit(admin_client, url_of(delivery), unfinished | {"exposed": None}).status_code == 302


def test_someone_who_may_not_switch_tools_cannot_expose_one(client, delivery):
    client.force_login(factories.user("editor", ["change_delivery"]))
    assert submit(client, url_of(delivery), EXPOSE).status_code == 302
    assert Delivery.objects.values_list("exposed", "tool_name").get() == (False, "it")


def test_history_names_who_changed_which_parameter(admin_client, delivery):
    submit(admin_client, url_of(delivery), {"parameters.0.max": "12"})
    latest = admin_client.get(url_of(delivery, "history")).context["versions"][0]
    assert latest["record"].history_user.username == "admin"
    assert latest["changes"] == [("Parameters › order › max", "", "12")]


def test_reverting_to_an_exposed_equipment_write_asks_again(admin_client):
    delivery = factories.delivery(factories.connection(), tool=True, equipment_write=True)
    old = f"{url_of(delivery)}?version={delivery.history.get().pk}"
    submit(admin_client, url_of(delivery), {"exposed": None, "parameters.0.alias": "other"})
    assert "equipment write" in errors_of(submit(admin_client, old))["exposed"]
    assert not Delivery.objects.get().exposed
    assert submit(admin_client, old, {"equipment_write_confirmed": "yes"}).status_code == 302
    assert Delivery.objects.values_list("exposed", "parameters").get() == (True, delivery.parameters)
    assert AuditEntry.objects.filter(action="tool_exposed", actor="admin").count() == 1


def test_a_form_left_open_does_not_silently_undo_a_later_change(admin_client):
    delivery = factories.delivery(factories.connection(), tool=True)
    opened = inputs_of(admin_client.get(url_of(delivery)).text)
    editing.switch_tool(TERMINAL, delivery, False)
    refused = admin_client.post(url_of(delivery), opened)
    assert "Someone changed this" in errors_of(refused)["__all__"]
    assert not Delivery.objects.get().exposed
    assert admin_client.post(url_of(delivery), inputs_of(refused.text)).status_code == 302


def test_a_collector_forwards_only_to_what_the_user_may_change(client, delivery):
    collector = factories.collector(delivery.connection)
    factories.delivery(factories.connection(application="ERP"), "POST")
    client.force_login(factories.user("ana", ["change_collector", "change_delivery"], [delivery.interface]))
    assert "ERP/POST" not in client.get(url_of(collector)).text
    refused = submit(client, url_of(collector), {"forward_to": "n0", "forward_to.n0": "ERP/POST"})
    assert "APPLICATION/CODE" in error_beside(refused, "forward_to.0")
    submit(client, url_of(collector), {"forward_to": "n0", "forward_to.n0": "MES/CREATE_ORDER"})
    assert Collector.objects.get().forward_to == [delivery.pk]
    assert "MES/CREATE_ORDER" in client.get(url_of(collector, "history")).text


def test_preview_shows_the_unsaved_request_with_no_secret_and_sends_nothing(admin_client, destination):
    login = OutboundCredential(name="mes", kind="bearer", secret="s3cret-token", hosts=["127.0.0.1"])
    delivery = factories.delivery(factories.connection(destination.url, credential=factories.saved(login)))

    def preview(arguments):
        typed = {"operation.path": "/new/{order}", "preview_arguments": arguments}
        return submit(admin_client, url_of(delivery), typed, to=url_of(delivery, "draft", "preview")).text

    shown = preview('{"order": "A 1/2"}')
    assert f"{destination.url}/new/A%201%2F2" in shown
    assert "••••" in shown
    assert "s3cret" not in shown
    assert "order is required" in preview("{}")
    assert (destination.received, Message.objects.count(), delivery.history.count()) == ([], 0, 1)


def test_the_form_lists_the_live_keys_that_reach_it_and_the_tool(admin_client):
    delivery = factories.delivery(factories.connection(), tool=True)
    factories.api_key("writer", access="write")
    factories.api_key("reader", access="read")
    factories.api_key("elsewhere", [factories.interface("ERP")])
    editing.revoke(TERMINAL, factories.api_key("revoked"))
    response = admin_client.get(url_of(delivery))
    assert [key.name for key in response.context["credentials"]] == ["writer"]
    assert "Exposed as MCP tool" in response.text
    assert "<code>http://testserver/api/mcp/applications/MES</code>" in response.text


def test_a_viewer_sees_the_same_fields_disabled(client, delivery):
    client.force_login(factories.user("viewer", ["view_delivery"]))
    text = client.get(url_of(delivery)).text
    assert 'value="/orders"' in text
    assert not {"code", "exposed", "operation.path", "parameters.0.alias"} & inputs_of(text).keys()
    assert "MES/api" in text


def test_history_shows_a_new_order_of_parameters(admin_client):
    delivery = factories.delivery(factories.connection(), parameters=[{"alias": "a"}, {"alias": "b"}])
    submit(admin_client, url_of(delivery), {"parameters": ["1", "0"]})
    latest = admin_client.get(url_of(delivery, "history")).context["versions"][0]
    assert latest["changes"] == [("Parameters", "a, b", "b, a")]


def test_a_folded_card_names_what_is_set_in_it(admin_client):
    delivery = factories.delivery(factories.connection(), requires_approval=True)
    assert '<span class="hub-badge blue">Requires approval</span>' in admin_client.get(url_of(delivery)).text


@pytest.mark.parametrize(
    "contract",
    [
        {"parameters": [{"alias": "line", "max": 2}, {"alias": "day", "type": "date", "required": True}]},
        {
            "parameters": None,
            "input_schema": {
                "properties": {"part": {"$ref": "#/$defs/part"}},
                "$defs": {
                    "part": {
                        "type": "object",
                        "properties": {f"p{n}": {"$ref": "#/$defs/part"} for n in range(20)},
                    }
                },
            },
        },
        {"parameters": None},
        {"parameters": None, "content_type": "application/xml"},
    ],
)
def test_preview_starts_from_an_example_that_the_contract_accepts(admin_client, contract):
    delivery = factories.delivery(factories.connection(), **contract)
    response = submit(admin_client, url_of(delivery), to=url_of(delivery, "draft", "preview"))
    assert "problems" not in response.context
    assert dict(response.context["parts"])["method"] == "POST"


@pytest.mark.parametrize("sample", ["", "order;qty", "[1]", "<a>", "[" * 500])
def test_a_sample_that_cannot_be_used_says_why(admin_client, delivery, sample):
    answer = submit(
        admin_client, url_of(delivery), {"sample": sample}, to=url_of(delivery, "draft", "sample")
    )
    assert answer.json()["problem"].startswith("The sample must be a JSON object or XML: ")
