import asyncio
from collections.abc import Callable
from urllib.parse import urlsplit

from django.conf import settings
from django.core.mail import send_mail

from integrations import exact_json
from integrations.alerts.news import Alert
from integrations.connectors.failures import Failure
from integrations.connectors.outbound import http as outbound_http

TIMEOUT_SECONDS = 10
SUBJECT_LENGTH = 120


class Undelivered(Exception):
    pass


def configured() -> dict[str, Callable[[list[Alert]], None]]:
    channels = {"e-mail": (settings.CMS_ALERT_EMAILS, _mail), "webhook": (settings.CMS_ALERT_WEBHOOK, _post)}
    return {name: send for name, (address, send) in channels.items() if address}


def _mail(alerts: list[Alert]) -> None:
    subject = alerts[0].text[:SUBJECT_LENGTH] + (f" (and {len(alerts) - 1} more)" if alerts[1:] else "")
    try:
        send_mail(f"[Integration CMS] {subject}", _as_text(alerts), None, settings.CMS_ALERT_EMAILS)
    except OSError as error:  # smtplib's errors among them
        raise Undelivered(f"{settings.EMAIL_HOST}: {error}") from None


def _post(alerts: list[Alert]) -> None:
    events = [{"event": alert.event, "text": alert.text, "url": _link(alert)} for alert in alerts]
    url, body = settings.CMS_ALERT_WEBHOOK, exact_json.encode({"text": _as_text(alerts), "alerts": events})
    headers = {"Content-Type": "application/json"}
    try:
        reply = asyncio.run(
            outbound_http.fetch("POST", url, timeout=TIMEOUT_SECONDS, headers=headers, body=body)
        )
    except Failure as failure:
        raise Undelivered(failure.detail) from None
    if not 200 <= reply.status < 300:  # the host alone: a webhook's path is its secret
        raise Undelivered(f"{urlsplit(url).hostname} answered {reply.status}.")


def _as_text(alerts: list[Alert]) -> str:
    return "\n\n".join(f"{alert.text}\n{_link(alert) or ''}".strip() for alert in alerts)


def _link(alert: Alert) -> str | None:
    return settings.CMS_PUBLIC_URL + alert.path if settings.CMS_PUBLIC_URL else None
