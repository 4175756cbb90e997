import json
from datetime import timedelta
from email import message_from_bytes, policy
from io import StringIO

import pytest
from aiohttp import web
from aiosmtpd.controller import Controller
from django.core.management import CommandError, call_command
from django.db.models import F
from django.utils import timezone

from integrations import alerts
from integrations.models import Message, Outage, SentAlert
from tests import factories
from tests.connectors.web import serving
from tests.message_rows import message
from tests.programs import free_port


class Inbox:
    """What a real SMTP server and a real HTTP server were sent."""

    def __init__(self):
        self.mails, self.posts, self.status = [], [], 204

    async def handle_DATA(self, server, session, envelope):
        self.mails.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"

    async def handle_post(self, request):
        if self.status == 204:
            self.posts.append(await request.json())
        return web.Response(status=self.status)

    def news(self):
        """The events of the one webhook that a run sends."""
        self.posts.clear()
        alerts.send_due()
        assert len(self.posts) <= 1
        return [alert["event"] for post in self.posts for alert in post["alerts"]]


@pytest.fixture
def inbox(settings, db):
    inbox = Inbox()
    smtp = Controller(inbox, hostname="127.0.0.1", port=free_port())
    smtp.start()
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", smtp.port
    settings.CMS_ALERT_EMAILS, settings.CMS_PUBLIC_URL = ["shift@example.com"], "https://hub.example.com"
    with serving(inbox.handle_post) as port:
        settings.CMS_ALERT_WEBHOOK = f"http://127.0.0.1:{port}/hooks/secret-path"
        yield inbox
    smtp.stop()


@pytest.fixture
def delivery(db):
    return factories.delivery(factories.connection())


def let_pass(**time):
    SentAlert.objects.update(sent_at=F("sent_at") - timedelta(**time))


def test_an_outage_is_announced_once_when_it_starts_and_once_when_it_ends(inbox, delivery):
    assert inbox.news() == []
    Outage.objects.create(connection=delivery.connection)
    assert [inbox.news(), inbox.news()] == [["outage_started"], []]
    let_pass(days=3)
    assert inbox.news() == []
    Outage.objects.update(ended_at=timezone.now())
    assert [inbox.news(), inbox.news()] == [["outage_ended"], []]
    assert [mail["To"] for mail in inbox.mails] == ["shift@example.com"] * 2
    assert "MES/api is offline" in inbox.mails[0]["Subject"]
    assert "MES/api is back" in inbox.mails[1].get_content()


@pytest.mark.parametrize(
    ("status", "reason"), [("error", "outcome_unknown"), ("queued", "awaiting_approval")]
)
def test_many_messages_make_one_alert_and_later_ones_wait_for_the_quiet_time(inbox, delivery, status, reason):
    for _ in range(20):
        message(delivery, status, reason=reason)
    assert inbox.news() == [reason]
    assert "20 of MES/CREATE_ORDER" in inbox.posts[0]["text"]
    message(delivery, status, reason=reason)
    assert inbox.news() == []
    let_pass(minutes=16)
    assert inbox.news() == [reason]
    assert ": 1 of MES/CREATE_ORDER" in inbox.posts[0]["text"]
    let_pass(minutes=16)
    assert inbox.news() == []


def test_an_old_backlog_is_announced_until_it_has_caught_up(inbox, delivery):
    def oldest_waited(minutes):
        Message.objects.update(created_at=timezone.now() - timedelta(minutes=minutes))
        return inbox.news()

    message(delivery, "destination_offline")
    heard = [oldest_waited(minutes) for minutes in (29, 31, 29, 31, 1, 1)]
    assert heard == [[], ["backlog_started"], [], [], ["backlog_ended"], []]


def test_an_alert_links_to_its_screen_and_holds_no_content(inbox, delivery, admin_client):
    Outage.objects.create(connection=delivery.connection, detail="PRIVATE")
    for status, reason in [("error", "outcome_unknown"), ("queued", "awaiting_approval")]:
        message(delivery, status, reason=reason, content="PRIVATE", detail="PRIVATE", days_old=1)
    assert len(inbox.news()) == 4
    (mail,) = inbox.mails
    assert "PRIVATE" not in json.dumps(inbox.posts) + mail.get_content()
    for alert in inbox.posts[0]["alerts"]:
        assert admin_client.get(alert["url"].removeprefix("https://hub.example.com")).status_code == 200


def test_a_failing_channel_is_tried_again_without_repeating_the_other(inbox, delivery, caplog):
    Outage.objects.create(connection=delivery.connection)
    inbox.status = 500
    assert inbox.news() == []
    assert "answered 500" in caplog.text
    assert "secret-path" not in caplog.text
    inbox.status = 204
    assert inbox.news() == ["outage_started"]
    assert len(inbox.mails) == 1


@pytest.mark.django_db(transaction=True)
def test_the_test_alert_says_which_channel_failed(inbox, settings):
    settings.CMS_ALERT_WEBHOOK = f"http://127.0.0.1:{free_port()}/secret-path"
    with pytest.raises(CommandError, match="Not sent by webhook") as failure:
        call_command("send_test_alert", stdout=StringIO())
    assert "secret-path" not in str(failure.value)
    assert "test alert" in inbox.mails[0]["Subject"]
