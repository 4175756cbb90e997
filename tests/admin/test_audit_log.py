import pytest

from audit.log import TERMINAL, Actor, record
from audit.models import AuditEntry
from tests import factories
from tests.admin.suite import PageSuite

URL = "/admin/audit/auditentry/"


class TestAuditLog(PageSuite):
    url = URL
    permissions = ("view_auditentry",)

    def make(self, interface, name):
        by = "partial" if name == "NEAR_ROW" else "someone"
        return AuditEntry.objects.create(actor=by, via="admin", action="changed", target=name)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("action=exposure", ["tool_switched_off", "tool_exposed"]),
        ("action=tool_exposed", ["tool_exposed"]),
        ("actor=ANA", ["tool_exposed"]),
        ("q=llama", ["ai_suggested"]),
        ("until=2020-01-01T00:00", []),
    ],
)
def test_it_is_filtered(admin_client, query, expected):
    record(Actor(factories.user("ana"), "admin"), "tool_exposed")
    record(TERMINAL, "tool_switched_off")
    record(TERMINAL, "ai_suggested", detail="llama: Opens an order.")
    assert [row[0].action for row in admin_client.get(f"{URL}?{query}").context["rows"]] == expected


def test_not_even_an_administrator_changes_an_entry(admin_client):
    entry = record(TERMINAL, "changed", detail="<b>text</b>")
    for path in (f"{entry.pk}/change/", f"{entry.pk}/delete/", "add/"):
        assert admin_client.post(URL + path, {"post": "yes", "action": "x"}).status_code in (403, 404)
    admin_client.post(URL, {"action": "delete_selected", "_selected_action": entry.pk, "post": "yes"})
    assert AuditEntry.objects.get(pk=entry.pk).action == "changed"
    assert "&lt;b&gt;text" in admin_client.get(URL).text
