import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from audit.log import TERMINAL
from integrations.models import Application, Connection, Delivery
from integrations.packs import export_pack
from tests import factories
from tests.admin.suite import PageSuite, get_without_writing

URL = "/admin/packs/"
PACK = "pack: 1\napplications:\n  - {code: WMS, name: Armazém}\n"


class TestPacks(PageSuite):
    url = URL
    permissions = ("view_application", "view_interface")

    def make(self, interface, name):
        interface.application.name = name
        return factories.saved(interface.application)

    def test_an_export_holds_only_the_users_interfaces(self, client, rows):
        self.sign_in(client, "partial")
        text = get_without_writing(client, f"{URL}export/").text
        assert ("NEAR_ROW" in text, "FAR_ROW" in text) == (True, False)
        assert client.get(f"{URL}export/?application=THEIRS").url == URL

    @pytest.mark.parametrize("reach", ["no", "full"])
    def test_viewing_alone_allows_no_import(self, client, rows, reach):
        self.sign_in(client, reach)
        assert upload(client, PACK).status_code == 403
        assert client.get(f"{URL}export/").status_code == (403 if reach == "no" else 200)

    def test_an_import_is_bounded_by_the_users_interfaces(self, client, rows):
        client.force_login(factories.user("dev", [*self.permissions, "change_application"], [self.inside]))
        assert "does not allow" in upload(client, PACK.replace("WMS", "THEIRS")).text


def upload(client, text):
    return client.post(URL, {"file": SimpleUploadedFile("plant.yaml", text.encode())})


def apply(client, preview, **more):
    return client.post(URL, preview.context["carried"] | {"reviewed": preview.context["reviewed"]} | more)


def test_the_diff_comes_first_and_changes_nothing(admin_client):
    preview = upload(admin_client, PACK)
    assert "+ name: Armazém" in preview.text
    assert not Application.objects.exists()
    assert apply(admin_client, preview).url == URL
    assert Application.objects.get().name == "Armazém"
    assert "already has everything" in upload(admin_client, PACK).text


def test_a_diff_that_has_gone_stale_is_shown_again_instead_of_applied(admin_client):
    preview = upload(admin_client, PACK)
    factories.saved(Application(code="WMS", name="Made meanwhile"))
    assert "- name: Made meanwhile" in apply(admin_client, preview).text
    assert Application.objects.get().name == "Made meanwhile"


def test_a_change_to_an_exposed_tool_needs_leave_to_switch_it_off(admin_client):
    factories.delivery(factories.connection(), tool=True)
    preview = upload(admin_client, export_pack(TERMINAL).replace("127.0.0.1:9", "127.0.0.1:8"))
    assert "Switch them off" in preview.text
    assert "Nothing was changed" in apply(admin_client, preview).text
    apply(admin_client, preview, switch_off_tools="on")
    assert (Delivery.objects.get().exposed, Connection.objects.get().url) == (False, "http://127.0.0.1:8")


def test_a_mistake_is_named_with_its_line(admin_client):
    text = upload(admin_client, PACK.replace("name", "nmae")).text
    assert "line 3" in text
    assert "Did you mean name?" in text
