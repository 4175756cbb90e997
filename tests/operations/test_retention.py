import pytest
from django.utils import timezone

from integrations.models import Attempt, Message, ToolUsage, Traffic
from integrations.models.message import PENDING
from integrations.pipeline import retention
from tests import factories
from tests.message_rows import attempt, message


@pytest.fixture
def delivery(db):
    return factories.delivery(factories.connection())


@pytest.mark.parametrize(
    ("status", "days"), [("done", 30), ("error", 90), ("business_error", 90), ("cancelled", 90)]
)
def test_a_settled_message_goes_with_its_attempts_once_its_period_is_over(delivery, status, days):
    young, old = (message(delivery, status, days_old=days + offset) for offset in (-1, 1))
    attempt(young), attempt(old)
    assert retention.purge() == 1
    assert list(Message.objects.all()) == [young]
    assert [each.message_id for each in Attempt.objects.all()] == [young.uid]


def test_each_interface_has_its_own_periods(delivery):
    brief = factories.delivery(delivery.connection, "LOG", within="LOGS")
    brief.interface.retention_days, brief.interface.failed_retention_days = 5, 2
    factories.saved(brief.interface)
    kept = [message(delivery, days_old=6), message(brief, days_old=3)]
    message(brief, days_old=6), message(brief, "error", days_old=3)
    retention.purge()
    assert list(Message.objects.order_by("pk")) == kept


def test_what_is_pending_held_or_lately_settled_stays_however_old(delivery):
    for status in PENDING:
        message(delivery, status, days_old=999)
    message(delivery, "error", days_old=999, line="A1", has_turn=True)
    message(delivery, days_old=999, updated_at=timezone.now())
    assert retention.purge() == 0


def test_a_resend_is_kept_for_as_long_as_the_unknown_outcome_it_settled(delivery):
    for status, reason in [("error", "outcome_unknown"), ("error", "rejected")]:
        original = message(delivery, status, reason=reason, days_old=40)
        message(delivery, parent_uid=original.uid, origin="admin", days_old=40, detail=reason)
    assert retention.purge() == 1
    assert Message.objects.get(status="done").detail == "outcome_unknown"


def test_counters_outlive_their_messages(delivery):
    old = message(delivery, days_old=999)
    ToolUsage.objects.create(definition=delivery, calls=1, last_used_at=old.created_at)
    Traffic.objects.create(definition=delivery, messages=1, hour=old.created_at)
    assert retention.purge() == 1
    assert (ToolUsage.objects.get().calls, Traffic.objects.get().messages) == (1, 1)


def test_a_run_that_is_out_of_time_stops_after_one_batch_and_the_next_goes_on(delivery, monkeypatch):
    moment = message(delivery, days_old=99).created_at
    for _ in range(9):
        message(delivery, created_at=moment, updated_at=moment)
    monkeypatch.setattr(retention, "BATCH", 3)
    with monkeypatch.context() as hurried:
        hurried.setattr(retention, "RUN_SECONDS", 0)
        assert retention.purge() == 3
    assert retention.purge() == 7
