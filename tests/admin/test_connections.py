import socket

import pytest

from audit.models import AuditEntry
from integrations.models import Connection, OutboundCredential
from tests import factories
from tests.admin.forms import error_beside, errors_of, inputs_of, submit, url_of
from tests.admin.suite import ScreenSuite

pytestmark = pytest.mark.django_db
ADD = "/admin/integrations/connection/add/"


class TestConnections(ScreenSuite):
    model = Connection
    also_needs = ("view_application",)

    def make(self, interface, name):
        return factories.connection(application=interface.application.code, code=name)

    def test_freezing_in_bulk_leaves_what_is_out_of_reach(self, client, rows):
        self.sign_in(client, "partial")
        client.post(self.url, {"action": "freeze", "_selected_action": [row.pk for row in rows]})
        assert list(Connection.objects.filter(writes_frozen=True)) == [rows[0]]

    def test_autocomplete_offers_only_what_is_within_reach(self, client, rows):
        url = "/admin/autocomplete/?app_label=integrations&model_name=delivery&field_name=connection"
        self.sign_in(client, "partial")
        assert [each["text"] for each in client.get(url).json()["results"]] == ["MINE/NEAR_ROW"]
        self.sign_in(client, "no")
        assert client.get(url).status_code == 403


def checked(client, link, changes=None):
    return submit(client, url_of(link), changes, to=url_of(link, "draft", "check")).text


def test_testing_uses_what_is_typed_and_names_the_step_that_failed(admin_client, destination):
    link = factories.connection(destination.url)
    assert "The connection works." in checked(admin_client, link)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))  # and never listens
        closed = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        assert "Failed at: Connect" in checked(admin_client, link, {"url": closed})
    assert "must look like" in checked(admin_client, link, {"url": "mes"})
    assert Connection.objects.get().url == destination.url


def test_testing_never_sends_a_secret_to_a_host_it_is_not_for(admin_client, destination):
    login = OutboundCredential(name="mes", kind="bearer", secret="s3cret-token", hosts=["localhost:1"])
    link = factories.connection(
        destination.url, credential=factories.saved(login), settings={"test_path": "/"}
    )
    assert "may not be sent to" in checked(admin_client, link)
    assert destination.received == []


def test_saving_keeps_a_credential_that_the_user_cannot_see(client):
    login = factories.saved(OutboundCredential(name="mes", kind="bearer"))
    factories.saved(OutboundCredential(name="someone-elses", kind="bearer"))
    link = factories.connection(credential=login)
    client.force_login(factories.user("ana", ["change_connection"]))
    assert "someone-elses" not in client.get(url_of(link)).text
    assert submit(client, url_of(link), {"description": "Line 1"}).status_code == 302
    assert Connection.objects.get().credential == login


def test_another_kind_brings_its_own_settings_and_their_errors(admin_client):
    factories.interface()
    fields = inputs_of(
        submit(admin_client, ADD, {"kind": "mqtt"}, to=ADD.replace("add", "new/draft/kind")).text
    )
    assert "settings.test_path" not in fields
    assert any(name.startswith("settings.") for name in fields)
    typed = {"code": "api", "url": "http://127.0.0.1:9", "settings.test_path": "http://x"}
    assert "only the path" in error_beside(submit(admin_client, ADD, typed), "settings.test_path")


def test_neither_saving_nor_reverting_lifts_a_freeze(admin_client):
    link = factories.connection()
    before = link.history.get().pk
    admin_client.post(url_of(link, "action", "freeze"))
    assert submit(admin_client, f"{url_of(link)}?version={before}").status_code == 302
    assert "Writes are frozen" in admin_client.get(url_of(link)).text
    admin_client.post(url_of(link, "action", "unfreeze"))
    recorded = AuditEntry.objects.filter(action__startswith="writes").values_list("action", flat=True)
    assert list(recorded) == ["writes_unfrozen", "writes_frozen"]


def test_a_refusal_of_the_save_is_a_form_error_and_nothing_is_stored(client):
    mine = factories.interface()
    factories.interface(code="NOT_MINE")
    client.force_login(factories.user("ana", ["add_connection", "view_application"], [mine]))
    refused = submit(client, ADD, {"code": "api", "url": "http://127.0.0.1:9"})
    assert "Your Role does not allow" in errors_of(refused)["__all__"]
    assert not Connection.objects.exists()


def test_what_is_in_use_is_not_deleted_and_the_screen_says_why(admin_client):
    delivery = factories.delivery(factories.connection())
    link = delivery.connection
    assert (
        "Definitions refer to it" in admin_client.post(url_of(link, "delete"), {"post": 1}, follow=True).text
    )
    for row in (delivery, link):
        admin_client.post(url_of(row, "delete"), {"post": 1})
    assert AuditEntry.objects.filter(action="deleted", actor="admin").count() == 2
    assert not Connection.objects.exists()
