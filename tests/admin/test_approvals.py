from datetime import timedelta

import pytest
from django.utils import timezone

from audit.models import AuditEntry
from integrations.models import Message
from integrations.models.message import seal
from tests import factories
from tests.admin.suite import PageSuite
from tests.hub import reaches
from tests.message_rows import message

URL = "/admin/approvals/"


def waiting(delivery, encrypted=False, **fields):
    prepared = seal({"request": {"body": "SETPOINT"}, "place": {"url": "http://oven"}}, encrypted)
    fields = {"reason": "awaiting_approval", "expires_at": timezone.now() + timedelta(hours=1)} | fields
    return message(delivery, "queued", prepared=prepared, encrypted=encrypted, **fields)


def decide(client, uid, verdict="approve", **data):
    return client.post(URL, {"message": uid, "verdict": verdict} | data, follow=True)


class TestApprovals(PageSuite):
    url = URL
    permissions = ("approve_message",)

    def make(self, interface, name):
        link = factories.connection(application=interface.application.code)
        return waiting(factories.delivery(link, name, requires_approval=True))

    @pytest.mark.parametrize(("reach", "status"), [("no", 403), ("partial", 404)])
    def test_nobody_decides_outside_their_interfaces(self, client, rows, reach, status):
        self.sign_in(client, reach)
        assert decide(client, rows[1].uid).status_code == status
        assert Message.objects.get(pk=rows[1].pk).reason == "awaiting_approval"


def test_nobody_approves_their_own_request_what_they_cannot_read_or_what_timed_out(client, db):
    delivery = factories.delivery(factories.connection(), requires_approval=True)
    client.force_login(ana := factories.user("ana", ["approve_message"]))
    refused = {
        "other than the requester": waiting(delivery, caller=f"credential:{factories.mcp_token(ana).pk}"),
        "permission to view it": waiting(delivery, encrypted=True),
        "no longer waiting": waiting(delivery, expires_at=timezone.now()),
    }
    text = client.get(URL).text
    assert 'value="approve"' not in text
    assert text.count("SETPOINT") == 1
    for why, each in refused.items():
        assert why in decide(client, each.uid).text
    assert {each.reason for each in Message.objects.all()} == {"awaiting_approval"}


def test_what_is_approved_is_sent_and_what_is_denied_is_not(client, hub, destination):
    factories.delivery(factories.connection(destination.url), requires_approval=True, tool=True)
    key = factories.api_key("planner")
    denied, approved = (hub.call(key, "create_order", {"order": n})["message_id"] for n in ("A1", "A2"))
    client.force_login(factories.user("ana", ["approve_message"]))
    text = client.get(URL).text
    assert "From an agent: tool create_order, credential planner" in text
    assert f"{destination.url}/orders" in text

    decide(client, denied, "deny", why="Wrong line.")
    assert "Nothing waits for approval" in decide(client, approved).text

    reaches(approved)
    assert [each.json for each in destination.received] == [{"order": "A2"}]
    assert reaches(denied, "cancelled").detail == "Wrong line."
    assert AuditEntry.objects.filter(actor="ana", action__startswith="message_").count() == 2
