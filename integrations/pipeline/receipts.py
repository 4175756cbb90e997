"""What a caller is told about a message: the same fields over MCP, REST and the terminal."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from django.db.models import QuerySet

from integrations.catalogue import Catalogue, Route
from integrations.models import Attempt, Message
from integrations.models.message import PENDING, unseal
from integrations.pipeline.rows import Row, Stamp

SENTENCES = {
    "queued": "Stored, and waiting to be sent.",
    "processing": "Being sent now; ask for its status later instead of calling again.",
    "done": "Done.",
    "retrying": "It failed for now, and the hub will try again by itself.",
    "error": "It failed.",
    "business_error": "Refused.",
    "cancelled": "Cancelled; it will not be sent.",
    "source_offline": "The source is offline; it will run by itself when that is back.",
    "destination_offline": "The destination is offline; it will be sent when that is back.",
    # Reasons:
    "awaiting_approval": "Stored, and waiting for a person to approve it.",
    "rejected": "Rejected.",
    "attempts_exhausted": "It was not taken, and the hub will not try again.",
    "unreachable": "Nothing was sent.",
    "unsendable": "Nothing was sent.",
    "outcome_unknown": "It may or may not have been applied; check before repeating it.",
    "expired": "It expired while it waited, and will not be sent.",
    "approval_denied": "A person denied it, so it was not sent.",
    "approval_timed_out": "Nobody approved it in time, so it was not sent.",
    "writes_frozen": "Cancelled, because writes to this system were frozen.",
    "credential_revoked": "Cancelled, because its credential was revoked.",
    "tool_switched_off": "Cancelled, because its tool was switched off.",
    "connection_changed": "Cancelled, because its Connection changed after it was put up for approval.",
    "bad_input": "What arrived could not be read.",
    "gap": "Something from the source may be missing.",
    "duplicate": "It was collected before.",
    "not_listening": "The listener cannot start.",
    "marked_done": "A person marked it as done.",
}


@dataclass(slots=True)
class Receipt:
    row: Row
    route: Route
    reply: dict[str, Any] | None = None
    forwarded: Sequence[Row | Message] = ()

    def fields(self) -> dict[str, Any]:
        row = self.row
        sentence = SENTENCES.get(row.reason) or SENTENCES[row.status]
        if row.detail and row.status != "done":
            sentence = f"{sentence[:-1]}: {row.detail}"
        elif self.forwarded:
            counts = Counter((each.reason or each.status).replace("_", " ") for each in self.forwarded)
            sentence = f"Collected and forwarded: {', '.join(f'{n} {state}' for state, n in counts.items())}."
        fields = {"message_id": row.uid, "status": row.status, "situacao": sentence}
        if row.reason:
            fields["reason"] = row.reason
        if self.reply and row.reveals_reply and not row.encrypted:
            if self.route.is_delivery:
                return {**fields, "response": self.reply}
            if row.status == "done" and self.route.definition.returns_content:
                return {**fields, "content": self.reply["body"]}
        return fields

    def fields_with_history(self) -> dict[str, Any]:
        row = self.row
        history = {
            "attempts": row.attempts,
            "created_at": _iso(row.created_at),
            "updated_at": _iso(row.updated_at),
        }
        for name, moment in (("next_attempt_at", row.due_at), ("expires_at", row.expires_at)):
            if moment and (row.status == "retrying" or name == "expires_at"):
                history[name] = _iso(moment)
        return self.fields() | history


def read(catalogue: Catalogue, messages: QuerySet[Message], in_full: bool) -> list[Receipt]:
    """Asks the database. `in_full` adds the reply and the forwarded messages."""
    rows = [row for row in Row.read(messages) if row.definition_id in catalogue.routes]
    found = [Receipt(row, catalogue.routes[row.definition_id]) for row in rows]
    for receipt in found:
        row = receipt.row
        if in_full and row.reveals_reply and row.status not in PENDING:
            replies = Attempt.objects.filter(message_id=row.uid).values_list("reply", flat=True)
            receipt.reply = unseal(replies.order_by("pk").last() or "", row.encrypted)
        if in_full and not receipt.route.is_delivery:
            children = Message.objects.filter(parent_uid=row.uid, origin="forward")
            receipt.forwarded = list(children.only("status", "reason"))
    return found


def _iso(moment: Stamp) -> str:
    return datetime.fromisoformat(moment).replace(tzinfo=UTC).isoformat(timespec="milliseconds")
