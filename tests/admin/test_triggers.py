import re

import pytest
from django.urls import reverse

from audit.models import AuditEntry
from integrations.models import Message, Trigger
from tests import factories
from tests.admin.suite import ScreenSuite

RIGHTS = ["view_trigger", "add_trigger", "change_trigger", "change_delivery"]


def trigger_on(definition, code="T"):
    fields = {"cron": "30 6 1 1 *", "time_zone": "Europe/Berlin", "arguments": {"order": "A1"}}
    return factories.saved(Trigger(code=code, definition=definition, **fields))


def run_now(client, trigger):
    url = reverse("admin:integrations_trigger_action", args=[trigger.pk, "run_now"])
    return client.post(url, follow=True).text


class TestTriggers(ScreenSuite):
    model = Trigger
    also_needs = ("change_delivery",)

    def make(self, interface, name):
        link = factories.connection(application=interface.application.code)
        return trigger_on(factories.delivery(link), name)


@pytest.mark.django_db
def test_the_form_names_faults_and_then_shows_the_next_five_runs(client):
    delivery = factories.delivery(factories.connection())
    client.force_login(factories.user("ana", RIGHTS))
    form = {"code": "T", "definition": delivery.pk, "cron": "30 6 1 1 *", "time_zone": "Europe/Berlin"}
    form |= {"missed_runs": "skip", "active": "on", "_continue": "1"}

    def add(arguments, **changes):
        url = reverse("admin:integrations_trigger_add")
        return client.post(url, form | {"arguments": arguments} | changes, follow=True).text

    assert "This is not JSON" in add("{oops")
    assert "order is required" in add("")
    assert "This field is required" in add('{"order": "A1"}', definition="")
    assert len(re.findall(r"<li>\d{4}-01-01 06:30:00 CET</li>", add('{"order": "A1"}'))) == 5
    assert "already used" in add('{"order": "A1"}')


def test_run_now_fires_it_and_the_result_is_shown(client, hub, destination):
    trigger = trigger_on(factories.delivery(factories.connection(destination.url), mode="sync"))
    due = Trigger.objects.get().clock.next_run_at
    client.force_login(factories.user("ana", RIGHTS))
    text = run_now(client, trigger)
    assert destination.received[0].json == {"order": "A1"}
    assert "It ran: Done." in text and Message.objects.get().uid in text
    assert AuditEntry.objects.get(action="trigger_run").actor == "ana"
    assert Trigger.objects.get().clock.next_run_at == due


def test_run_now_respects_the_overlap_setting(client, hub):
    trigger = trigger_on(factories.delivery(factories.connection(), requires_approval=True))
    client.force_login(factories.user("ana", RIGHTS))
    run_now(client, trigger)
    assert "not settled yet" in run_now(client, trigger)
    assert Message.objects.count() == 1


@pytest.mark.django_db
def test_run_now_is_no_way_into_another_interface(client):
    far = factories.delivery(factories.connection(application="OVEN"))
    collector = factories.collector(factories.connection(), forward_to=[far.pk])
    trigger = trigger_on(collector)
    client.force_login(factories.user("ana", [*RIGHTS, "change_collector"], [collector.interface]))
    assert "your Role must allow" in run_now(client, trigger)
    assert not Message.objects.exists()
