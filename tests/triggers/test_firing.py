import asyncio
from datetime import timedelta

import pytest
from django.utils import timezone

from integrations.models import Message, Trigger, TriggerClock
from integrations.pipeline import runtime
from integrations.triggers import firing
from tests import factories
from tests.programs import eventually

YEARLY = {"cron": "0 0 1 1 *", "arguments": {"order": "A1"}}


@pytest.fixture
def link(hub, destination):
    return factories.connection(destination.url)


def trigger_on(definition, **fields):
    return factories.saved(Trigger(code="T", definition=definition, **YEARLY | fields))


def fall_due(seconds_ago=1):
    """Returns the clock once the run has been dealt with."""
    TriggerClock.objects.update(next_run_at=timezone.now() - timedelta(seconds=seconds_ago))
    return eventually(TriggerClock.objects.filter(next_run_at__gt=timezone.now()).first)


def test_an_interval_fires_again_and_again_with_its_arguments(link, destination):
    trigger_on(factories.collector(link), cron="", interval_seconds=1)
    eventually(lambda: len(destination.received) >= 2)
    assert destination.received[0].path == "/orders/A1"
    assert set(Message.objects.values_list("origin", "caller_name")) == {("trigger", "T")}


@pytest.mark.parametrize(("missed_runs", "messages", "because"), [("skip", 0, "missed"), ("run_once", 1, "")])
def test_runs_missed_while_down_follow_the_stated_choice(link, missed_runs, messages, because):
    trigger_on(factories.delivery(link), missed_runs=missed_runs)
    clock = fall_due(3 * 366 * 24 * 3600)
    assert (Message.objects.count(), clock.skipped_because) == (messages, because)


@pytest.mark.parametrize(("allow_overlap", "messages", "because"), [(False, 1, "overlap"), (True, 2, "")])
def test_no_run_overlaps_an_unsettled_one_unless_allowed(link, allow_overlap, messages, because):
    trigger_on(factories.delivery(link, requires_approval=True), allow_overlap=allow_overlap)
    fall_due()
    assert (fall_due().skipped_because, Message.objects.count()) == (because, messages)


def test_a_refused_run_says_why_and_the_schedule_goes_on(link):
    delivery = factories.delivery(link)
    trigger_on(delivery)
    delivery.parameters = [{"alias": "batch", "required": True}]
    factories.saved(delivery)
    clock = fall_due()
    assert (clock.skipped_because, "batch is required" in clock.skipped_detail) == ("refused", True)


def test_processes_that_race_for_a_run_store_one_message(transactional_db):
    trigger_on(factories.delivery(factories.connection()), allow_overlap=True)
    TriggerClock.objects.update(next_run_at=timezone.now())
    (due,) = firing.due_triggers()

    async def in_a_hub_of_its_own():
        async with runtime.running() as hub:
            await firing.fire_due(hub, due)

    async def race():
        await asyncio.gather(*(in_a_hub_of_its_own() for _ in range(4)))

    asyncio.run(race())
    assert (Message.objects.count(), TriggerClock.objects.get().skipped_at) == (1, None)
    assert not firing.due_triggers()
