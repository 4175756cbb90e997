"""Messages in any state, stored directly, for tests of what only reads or deletes them."""

from datetime import timedelta
from uuid import uuid4

from django.utils import timezone

from integrations.models import Attempt, Message
from integrations.models.message import seal


def message(definition, status="done", *, content=None, days_old=0, encrypted=False, **fields):
    moment = timezone.now() - timedelta(days_old)
    defaults = {
        "uid": str(uuid4()),
        "origin": "rest",
        "caller": "terminal",
        "caller_name": "terminal",
        "payload": seal({"order": "A1"} if content is None else content, encrypted),
        "created_at": moment,
        "updated_at": moment,
    }
    return Message.objects.create(
        definition=definition, status=status, encrypted=encrypted, **defaults | fields
    )


def attempt(tried, request=None, reply=None, outcome="done", **fields):
    return Attempt.objects.create(
        message=tried,
        number=tried.tries.count() + 1,
        started_at=tried.created_at,
        finished_at=tried.created_at + timedelta(milliseconds=12),
        outcome=outcome,
        request=seal(request or {"method": "POST"}, tried.encrypted),
        reply=seal(reply or {"status": 200, "body": "ok"}, tried.encrypted),
        **fields,
    )
