"""Expiry, freezing, revoking and approval: what keeps a stale or unwanted write from a machine."""

import time
from datetime import timedelta

import pytest
from django.core.exceptions import PermissionDenied, ValidationError
from django.utils import timezone

from audit.log import TERMINAL, Actor
from audit.models import AuditEntry
from integrations import editing
from integrations.models import Message
from integrations.pipeline import actions, changes, journal, withdrawal
from tests import factories
from tests.hub import reaches


@pytest.fixture
def operator(link):
    return Actor(factories.user("operator", ["operate_message", "approve_message"]), "admin")


def change(instance, **fields):
    for name, value in fields.items():
        setattr(instance, name, value)
    return factories.saved(instance)


def ask(hub, key, order="A", tool="create_order"):
    return Message.objects.get(uid=hub.call(key, tool, {"order": order})["message_id"])


def test_an_equipment_write_expires_while_it_waits(hub, destination, link, key):
    factories.delivery(link, tool=True, equipment_write=True)
    change(link.application, offline=True)
    stale, fresh = ask(hub, key, "stale"), ask(hub, key, "fresh")
    assert stale.expires_at - stale.created_at == timedelta(seconds=120)
    Message.objects.filter(pk=stale.pk).update(expires_at=timezone.now())
    change(link.application, offline=False)
    assert reaches(stale.uid, "cancelled").reason == "expired"
    reaches(fresh.uid)
    assert [each.json for each in destination.received] == [{"order": "fresh"}]


def test_a_write_that_expires_while_its_claim_commits_is_not_sent(hub, destination, link, key, monkeypatch):
    def slow_disk(batch):
        changes.commit(batch)
        if any(each.claim and each.claim.rows for each in batch):
            time.sleep(0.6)

    monkeypatch.setattr(journal, "commit", slow_disk)
    factories.delivery(link, tool=True, equipment_write=True, expires_after_seconds=0.5)
    assert reaches(ask(hub, key).uid, "cancelled", "done").reason == "expired"
    assert not destination.received


def test_a_forwarded_write_expires_from_the_start_of_its_chain(hub, destination, link, key):
    oven = factories.delivery(link, parameters=None, equipment_write=True, expires_after_seconds=0.01)
    factories.collector(link, tool=True, forward_to=[oven.pk], expires_after_seconds=300)
    destination.answers({"filler": list(range(200_000))})
    parent = ask(hub, key, tool="get_order")
    child = reaches(Message.objects.get(parent_uid=parent.uid).uid, "cancelled")
    assert (child.reason, child.chain_started_at, len(destination.received)) == (
        "expired",
        parent.created_at,
        1,
    )


@pytest.mark.parametrize("heard", [True, False], ids=["at once", "at the last look"])
@pytest.mark.parametrize("reason", ["credential_revoked", "tool_switched_off", "writes_frozen"])
def test_waiting_equipment_writes_are_withdrawn(hub, destination, link, key, reason, heard, monkeypatch):
    oven = factories.delivery(link, tool=True, equipment_write=True)
    note = factories.delivery(link, "NOTE", tool=True)
    change(link.application, offline=True)
    write, ordinary = ask(hub, key), ask(hub, key, "note", "note")
    if not heard:  # as if the message had been stored just after the change
        monkeypatch.setattr(withdrawal, "_cancel", lambda *args: None)
    if reason == "credential_revoked":
        editing.revoke(TERMINAL, key)
    elif reason == "tool_switched_off":
        editing.switch_tool(TERMINAL, oven, False)
        editing.switch_tool(TERMINAL, note, False)
    else:
        change(link, writes_frozen=True)
        assert hub.call(key, "note", {"order": "B"})["error"] == "writes_frozen"
    assert (Message.objects.get(pk=write.pk).status == "cancelled") is heard
    change(link.application, offline=False)
    assert reaches(write.uid, "cancelled").reason == reason
    reaches(ordinary.uid, "cancelled" if reason == "writes_frozen" else "done")
    assert {each.json["order"] for each in destination.received} <= {"note"}


def test_what_was_approved_is_what_is_sent(hub, destination, link, key, operator):
    delivery = factories.delivery(link, tool=True, requires_approval=True, equipment_write=True)
    result = hub.call(key, "create_order", {"order": "A"})
    assert (result["status"], result["reason"], result["isError"]) == ("queued", "awaiting_approval", False)
    change(delivery, operation={"method": "POST", "path": "/elsewhere"})
    message = Message.objects.get()
    actions.approve(operator, message)
    reaches(message.uid)
    assert [each.path for each in destination.received] == ["/orders"]
    assert AuditEntry.objects.get(action="message_approved").actor == "operator"
    with pytest.raises(ValidationError):
        actions.approve(operator, message)


def test_an_approval_does_not_follow_its_connection_to_another_address(hub, destination, link, key, operator):
    factories.delivery(link, tool=True, requires_approval=True)
    message = ask(hub, key)
    change(link, url=f"{destination.url}/other")
    actions.approve(operator, message)
    assert (reaches(message.uid, "cancelled").reason, destination.received) == ("connection_changed", [])


def test_only_someone_else_with_the_permission_decides_and_only_in_time(hub, destination, link, operator):
    factories.delivery(link, tool=True, requires_approval=True)
    requester = factories.user("ana", ["use_mcp_tools", "approve_message"])
    token = factories.mcp_token(requester)
    denied, late = ask(hub, token), ask(hub, token)
    for person in (requester, factories.user("bystander", ["view_message"])):
        with pytest.raises(PermissionDenied):
            actions.approve(Actor(person, "admin"), denied)
    actions.deny(operator, denied, "Not now.")
    Message.objects.filter(pk=late.pk).update(expires_at=timezone.now())
    with pytest.raises(ValidationError):
        actions.approve(operator, late)
    reasons = [reaches(each.uid, "cancelled").reason for each in (denied, late)]
    assert (reasons, destination.received) == (["approval_denied", "approval_timed_out"], [])


def test_a_forwarded_message_waits_for_approval_too_and_the_caller_is_told(hub, link, key):
    oven = factories.delivery(link, parameters=None, requires_approval=True)
    factories.collector(link, tool=True, forward_to=[oven.pk])
    assert "1 awaiting approval" in hub.call(key, "get_order", {"order": "A"})["situacao"]
    assert Message.objects.get(origin="forward").due_at is None


def test_retrying_what_newer_messages_have_passed_warns_first(hub, destination, link, key, operator):
    factories.delivery(link, tool=True, ordering="key", ordering_key="input.order")
    destination.answers({}, 400)
    passed, alone = (reaches(ask(hub, key, order).uid, "error") for order in "AB")
    destination.answers({})
    reaches(ask(hub, key, "A").uid)
    actions.retry(operator, alone)
    for act in (actions.retry, actions.resend):
        with pytest.raises(ValidationError) as warning:
            act(operator, passed)
        assert warning.value.code == actions.OVERTAKEN
    actions.retry(operator, passed, confirmed=True)
    assert [reaches(each.uid).attempts for each in (alone, passed)] == [2, 2]


@pytest.mark.parametrize("act", ["resend", "retry", "mark_done", "cancel"])
def test_a_person_settles_a_failure_that_holds_its_line(hub, destination, link, key, operator, act):
    factories.delivery(link, tool=True, hold_on_failure=True)
    destination.answers({}, 500)
    held = reaches(ask(hub, key, "first").uid, "error")
    destination.answers({})
    behind = ask(hub, key, "second")
    getattr(actions, act)(operator, held, *([{"order": "corrected"}] if act == "resend" else []))
    reaches(behind.uid)
    again = {"resend": ["corrected"], "retry": ["first"]}.get(act, [])
    assert [each.json["order"] for each in destination.received] == ["first", *again, "second"]
    assert Message.objects.get(pk=held.pk).input == {"order": "first"}
