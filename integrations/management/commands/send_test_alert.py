from typing import Any

from django.core.management.base import CommandError

from integrations.alerts import channels
from integrations.alerts.news import Alert
from integrations.management.base import HubCommand


class Command(HubCommand):
    help = "Send a test alert by each configured channel."

    def handle(self, **options: Any) -> None:
        if not (configured := channels.configured()):
            raise CommandError("No alerts are configured. Set CMS_ALERT_EMAILS or CMS_ALERT_WEBHOOK.")
        failures = []
        for channel, send in configured.items():
            try:
                send([Alert("test", "This is a test alert. Nothing is wrong.")])
                self.stdout.write(f"Sent by {channel}.")
            except channels.Undelivered as error:
                failures.append(f"Not sent by {channel}: {error}")
        if failures:
            raise CommandError("\n".join(failures))
