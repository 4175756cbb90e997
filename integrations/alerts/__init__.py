"""Tells operators what needs them. Each run sends at most one e-mail and one webhook, with all the news."""

import logging

from django.db import transaction
from django.utils import timezone

from integrations.alerts import channels, news
from integrations.models import SentAlert

logger = logging.getLogger("cms.alerts")


def send_due() -> None:
    for channel, send in channels.configured().items():
        told = {each.topic: each for each in SentAlert.objects.filter(channel=channel)}
        now = timezone.now()
        if not (alerts := news.since(told, now)):
            continue
        try:
            send(alerts)
        except channels.Undelivered as error:
            logger.warning("An alert by %s failed, and will be tried again: %s", channel, error)
            continue
        with transaction.atomic():
            for alert in alerts:
                SentAlert.objects.update_or_create(
                    channel=channel, topic=alert.topic, defaults={"state": alert.state, "sent_at": now}
                )
            SentAlert.objects.filter(state=news.ENDED, sent_at__lt=now - 2 * news.RECENT).delete()
