"""Checks that must see the stored messages. Each runs in the transaction that adds the next one."""

import math
from datetime import timedelta

from django.utils import timezone

from integrations.access.limits import WINDOW_SECONDS
from integrations.models import Message
from integrations.models.message import FAILED
from integrations.pipeline import lines
from integrations.pipeline.bulk import Database
from integrations.pipeline.refusals import Refused
from integrations.pipeline.rows import Row

LINE_BUSY = "earlier_message_waiting"


def over_limit(tool: str, per_minute: int, seconds: int) -> Refused:
    message = f"Too many calls: {tool} allows {per_minute} a minute. Wait {seconds} seconds, then call again."
    return Refused("rate_limited", message, seconds)


def within_last_minute(row: Row, per_minute: int) -> None:
    """Fixed windows allow a double burst at their edge, and start anew with the process."""
    lines.lock(Database(), [f"limit {row.definition_id} {row.caller}"])
    since = timezone.now() - timedelta(seconds=WINDOW_SECONDS)
    recent = Message.objects.filter(definition=row.definition_id, created_at__gt=since)
    # Excluded rather than matched, so that the planner keeps to the index on the Definition and the time.
    calls = recent.exclude(caller__lt=row.caller).exclude(caller__gt=row.caller).exclude(tool="")
    times = calls.exclude(origin="forward").order_by("-created_at").values_list("created_at", flat=True)
    for oldest in times[per_minute - 1 : per_minute]:
        raise over_limit(row.tool, per_minute, math.ceil((oldest - since).total_seconds()))


def line_is_free(row: Row) -> None:
    """A synchronous Delivery cannot wait in the queue, and must not overtake what does."""
    in_line = Message.objects.filter(line__range=(row.line, row.line)).order_by("line", "pk")  # see lines.py
    if first := in_line.values_list("status", flat=True).first():
        cause = f"an earlier message that this one must follow is still {first}"
        raise Refused(LINE_BUSY, f"Nothing was sent: {cause}. Try again later.", 5)


def take_over_turn(row: Row, original: Row) -> None:
    """A resent message stands where the failure that it replaces was holding the line."""
    line = [original.line or ""]
    lines.lock(database := Database(), line)
    held = Message.objects.filter(uid=original.uid, status__in=FAILED, has_turn=True)
    was_held = held.update(line=None, has_turn=False)
    if row.line == original.line:
        row.has_turn = bool(was_held)
    else:
        lines.promote(database, line)
