from datetime import timedelta

import pytest
from django.utils import timezone

from integrations.models import Installation, Outage, ToolUsage, Traffic
from tests import factories
from tests.admin.suite import PageSuite
from tests.message_rows import message


def count(definition, hours_ago, messages, failures=0):
    hour = timezone.now().replace(minute=0, second=0, microsecond=0) - timedelta(hours=hours_ago)
    Traffic.objects.create(definition=definition, hour=hour, messages=messages, failures=failures)


class TestDashboard(PageSuite):
    url = "/admin/"
    permissions = ("view_message",)

    def make(self, interface, name):
        link = factories.connection(application=interface.application.code, writes_frozen=True)
        delivery = factories.delivery(link, name, tool=True)
        Outage.objects.create(connection=link, detail="Refused.")
        ToolUsage.objects.create(definition=delivery, calls=3, last_used_at=timezone.now())
        count(delivery, 1, 10, 2)
        message(delivery, "queued", reason="awaiting_approval")
        message(delivery, "error", reason="outcome_unknown")

    def test_without_permission_it_is_refused_and_not_in_the_menu(self, client, rows):
        """Everyone lands here, so it opens, with no figures."""
        self.sign_in(client, "no")
        response = client.get(self.url)
        assert "need a Role" in response.text
        assert "MINE" not in response.text

    def test_the_figures_count_only_the_users_interfaces(self, client, rows):
        self.sign_in(client, "partial")
        shown = client.get(self.url).context
        assert (shown["all_messages"].total, shown["failures"].total) == (10, 2)
        assert (shown["depth"], shown["approvals"], shown["unknown"]) == (1, 1, 1)


@pytest.mark.parametrize(("span", "last_bars", "total"), [("24h", [0, 0, 7], 12), ("7d", [5, 0, 7], 112)])
def test_traffic_falls_in_the_bar_of_its_hour(admin_client, span, last_bars, total):
    delivery = factories.delivery(factories.connection())
    for hours_ago, messages in [(0, 7), (13, 5), (30, 100), (200, 1000)]:
        count(delivery, hours_ago, messages)
    recent = message(delivery)
    chart = admin_client.get(f"/admin/?span={span}").context["all_messages"]
    assert ([bar.count for bar in chart.bars[-3:]], chart.total) == (last_bars, total)
    assert list(admin_client.get(chart.bars[-1].url).context["rows"]) == [recent]


def test_it_says_whether_the_queue_runs_and_what_to_do_first(admin_client):
    text = admin_client.get("/admin/").text
    assert "No process is running the queue" in text
    assert "Describe a system" in text
    Installation.objects.update_or_create(id=1, defaults={"queue_seen_at": timezone.now()})
    assert "No process is running the queue" not in admin_client.get("/admin/").text
