"""What a caller is told about a message: the same fields over MCP, REST and the terminal."""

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
    "marked_done": "A person marked it as done.",
}


@dataclass(slots=True)
class Receipt:
    row: Row
    route: Route
    reply: dict[str, Any] | None = None

    def fields(self) -> dict[str, Any]:
        row = self.row
        sentence = SENTENCES.get(row.reason) or SENTENCES[row.status]
        if row.detail and row.status != "done":
            sentence = f"{sentence[:-1]}: {row.detail}"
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

    @property
    def is_pending(self) -> bool:
        return self.row.status in PENDING


def read(catalogue: Catalogue, messages: QuerySet[Message], *, with_reply: bool) -> list[Receipt]:
    """Asks the database."""
    rows = [row for row in Row.read(messages) if row.definition_id in catalogue.routes]
    return [
        Receipt(row, catalogue.routes[row.definition_id], _reply(row) if with_reply else None) for row in rows
    ]


def _reply(row: Row) -> dict[str, Any] | None:
    if not row.reveals_reply or row.status in PENDING:
        return None
    last = Attempt.objects.filter(message_id=row.uid).order_by("-pk").values_list("reply", flat=True).first()
    return unseal(last or "", row.encrypted)


def _iso(moment: Stamp) -> str:
    return datetime.fromisoformat(moment).replace(tzinfo=UTC).isoformat(timespec="milliseconds")
