import pytest

from audit.models import AuditEntry
from integrations.models import OutboundCredential
from tests import factories
from tests.admin.suite import ScreenSuite

SECRET = "plant-secret-1"


class TestOutboundCredentials(ScreenSuite):
    model = OutboundCredential
    bounded_by_interface = False

    def make(self, interface, name):
        return factories.saved(
            OutboundCredential(name=name, kind="bearer", secret=SECRET, hosts=["mes.test"])
        )

    def edit(self, client, row, **fields):
        form = {"name": row.name, "kind": "bearer", "hosts": "mes.test"} | fields
        response = client.post(self.screen.url("change", row.pk), form)
        row.refresh_from_db()
        return response

    def test_a_secret_is_replaced_but_never_shown(self, client, rows):
        self.sign_in(client, "full")
        refused = self.edit(client, rows[0], name="", new_secret="typed-1", new_pem="typed-2")
        assert "typed-" not in refused.text
        self.edit(client, rows[0], new_secret="typed-3", hosts="MES.test:8080;  erp.test")
        assert (rows[0].secret, rows[0].hosts) == ("typed-3", ["mes.test:8080", "erp.test"])
        shown = [client.get(url).text for url in [self.url, *self.pages_of(rows[0])]]
        shown += [str(AuditEntry.objects.values()), str(rows[0].history.values())]
        assert not any(SECRET in text or "typed-" in text for text in shown)

    def test_an_empty_field_keeps_the_secret(self, client, rows):
        self.sign_in(client, "full")
        self.edit(client, rows[0], name="renamed")
        assert (rows[0].name, rows[0].secret) == ("renamed", SECRET)

    @pytest.mark.parametrize(
        "change", [{"hosts": "mes.test, mine.test"}, {"kind": "header", "header": "X-A"}]
    )
    def test_a_stored_secret_is_not_sent_further_by_someone_who_does_not_know_it(self, client, rows, change):
        self.sign_in(client, "full")
        assert "Enter the secret again" in self.edit(client, rows[0], **change).text
        assert (rows[0].kind, rows[0].hosts) == ("bearer", ["mes.test"])

    def test_a_bad_certificate_is_named_at_its_field(self, client, rows):
        self.sign_in(client, "full")
        response = self.edit(client, rows[0], kind="certificate", new_pem="not PEM")
        assert list(response.context["adminform"].form.errors) == ["new_pem"]

    def test_changing_one_needs_all_interfaces(self, client, rows):
        self.sign_in(client, "partial")
        assert self.edit(client, rows[0], name="renamed").status_code == 403
