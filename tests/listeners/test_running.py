"""Listeners in a serving hub."""

import pytest
from django.urls import reverse

from integrations.models import CollectorState, Message, Outage, OutboundCredential
from integrations.pipeline import collector_state
from tests import factories
from tests.connectors.mosquitto import running_broker
from tests.connectors.suite import SECRET
from tests.hub import reaches
from tests.programs import eventually


@pytest.fixture
def broker(tmp_path):
    with running_broker(tmp_path) as broker:
        yield broker


@pytest.fixture
def link(broker, transactional_db):
    login = OutboundCredential(
        name="login", kind="password", username="hub", secret=SECRET, hosts=["127.0.0.1"]
    )
    return factories.connection(broker.url, code="broker", kind="mqtt", credential=factories.saved(login))


@pytest.fixture
def share(settings, tmp_path, transactional_db):
    settings.CMS_FILE_ROOTS = [tmp_path]
    return factories.connection("file:.", code="share", kind="file")


def subscriber(link, operation=None, **fields):
    operation = {"topics": ["plant/a"], "payload_only": True} | (operation or {})
    return factories.collector(link, "IN", operation=operation, parameters=None, **fields)


def watcher(share, operation=None, **fields):
    operation = {"settle_seconds": 0.05, "poll_seconds": 0.05} | (operation or {})
    return factories.collector(share, "IN", operation=operation, parameters=None, **fields)


def listening_since(earlier=None):
    times = CollectorState.objects.filter(listening_since__isnull=False).exclude(listening_since=earlier)
    return eventually(times.values_list("listening_since", flat=True).first)


def collected(count):
    messages = Message.objects.filter(definition__code="IN").order_by("pk")
    eventually(lambda: messages.count() >= count)
    return list(messages)


def test_messages_are_judged_split_and_forwarded_once(link, broker, hub, destination):
    out = factories.delivery(factories.connection(destination.url))
    rules = [{"when": "response.body.id == 2", "message": "'a test run'"}]
    subscriber(
        link, {"unique_by": "payload.id"}, forward_to=[out.pk], split="content.rows", business_errors=rules
    )
    listening_since()
    with broker.peer() as peer:
        for number in (1, 1, 2):
            peer.say("plant/a", f'{{"id": {number}, "rows": [{{"order": "A"}}, {{"order": "{SECRET}"}}]}}')
        peer.say("plant/a", "ON")
        peer.say("plant/a", '{"id": 3}')
        messages = collected(4)
    outcomes = [(each.status, each.reason) for each in messages]
    assert outcomes == [("done", ""), ("business_error", ""), ("error", "bad_input"), ("error", "unsendable")]
    assert (messages[0].origin, messages[0].detail, messages[2].input["text"]) == (
        "listener",
        "plant/a",
        "ON",
    )
    eventually(lambda: len(destination.received) == 2)
    assert Message.objects.filter(definition=out, parent_uid=messages[0].uid).count() == 2
    assert not Message.objects.filter(payload__contains=SECRET).exists()


def test_it_follows_the_configuration_without_a_restart(link, broker, hub):
    collector = subscriber(link)
    first = listening_since()
    collector.operation["topics"] = ["plant/b"]
    factories.saved(collector)
    listening_since(first)
    with broker.peer() as peer:
        peer.say("plant/a", "1")
        peer.say("plant/b", "2")
        assert [each.input for each in collected(1)] == [2]
        collector.active = False
        factories.saved(collector)
        eventually(CollectorState.objects.filter(listening_since=None).exists)
        peer.say("plant/b", "3")
        collector.active = True
        factories.saved(collector)
        assert [each.input for each in collected(2)] == [2, 3]


def test_a_lost_broker_shows_as_offline_and_a_publish_waits_for_it(link, broker, hub):
    subscriber(link)
    factories.delivery(link, "OUT", operation={"topic": "plant/out"})
    key, first = factories.api_key(), listening_since()
    broker.stop()
    eventually(Outage.objects.filter(connection=link, ended_at=None).exists)
    assert "broker" in CollectorState.objects.get(offline_since__isnull=False).offline_detail
    uid = hub.deliver(key, "OUT", {"order": "1"}).json["message_id"]
    reaches(uid, "destination_offline")
    broker.start()
    listening_since(first)
    assert reaches(uid).attempts == 1
    assert [each.reason for each in collected(1)] == ["gap"]
    assert not Outage.objects.filter(ended_at=None).exists()


def test_a_listener_that_cannot_start_says_so_once_and_holds_no_delivery(share, hub, tmp_path, admin_client):
    (tmp_path / "in").touch()
    collector = watcher(share, {"folder": "in"})
    eventually(lambda: collector_state.read(collector.pk).version >= 3)
    assert [each.reason for each in collected(1)] == ["not_listening"]
    assert not Outage.objects.exists()
    page = reverse("admin:integrations_collector_change", args=[collector.pk])
    eventually(lambda: "cannot be watched: Not a directory" in admin_client.get(page).text)
    (tmp_path / "in").unlink()
    listening_since()
    assert "Listening since" in admin_client.get(page).text
    assert "Listening" in admin_client.get(reverse("admin:integrations_collector_changelist")).text


def test_encrypted_content_is_in_no_plain_column(share, hub, tmp_path):
    (tmp_path / "a.csv").write_text("name,age\nMarisa,Marisa\nMarisa,5\n")
    watcher(
        share, {"bad_rows": "skip", "columns": [{"name": "age", "type": "integer"}]}, encrypt_content=True
    )
    bad, good = collected(2)
    assert "line 2: `Marisa` in age" in bad.input["detail"] and good.input == {"name": "Marisa", "age": 5}
    assert "Marisa" not in repr(list(Message.objects.values()))


def test_a_file_dropped_twice_leaves_one_cancelled_message(share, hub, tmp_path):
    for name in ("a.csv", "b.csv"):
        (tmp_path / name).write_text("order\n01\n")
    watcher(share)
    assert [(each.status, each.reason) for each in collected(2)] == [("done", ""), ("cancelled", "duplicate")]


def test_a_stalled_listener_cannot_commit_after_its_successor(share):
    stalled = collector_state.read(watcher(share).pk)
    stalled.followed_by({"records": 1}).store()
    with pytest.raises(collector_state.Superseded):
        stalled.followed_by({"records": 2}).store()
