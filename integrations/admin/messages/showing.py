"""Messages and their content, made ready for a template."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import msgspec
from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.db.models.functions import Substr

from integrations import exact_json
from integrations.access import scope
from integrations.contracts import FINISHED_BODY
from integrations.models import Message
from integrations.models.message import unseal

SEE_ENCRYPTED = "integrations.view_encrypted_content"
PREVIEW_CHARACTERS = 200
SHOWN_CHARACTERS = 100_000  # more would stall the browser; the whole is a download
_REORDERS_TEXT = re.compile("[\u202a-\u202e\u2066-\u2069]")  # would show an approver 052 as 250


@dataclass
class Content:
    part: str
    text: str
    is_cut: bool


def for_a_list(messages: QuerySet[Message]) -> QuerySet[Message]:
    """Leaves the long columns in the database."""
    rows = messages.select_related("definition__application").annotate(
        preview=Substr("payload", 1, PREVIEW_CHARACTERS)
    )
    return rows.only(
        *("uid", "origin", "tool", "caller_name", "encrypted", "status", "reason", "attempts", "created_at"),
        *("caller", "line", "has_turn", "definition__code", "definition__application__code"),
    )


def may_read(user: User, message: Message) -> bool:
    return not message.encrypted or message.definition.interface_id in scope.interfaces_for(
        user, SEE_ENCRYPTED
    )


def content(sealed: str, message: Message, part: str) -> Content | None:
    if not sealed:
        return None
    value = unseal(sealed, message.encrypted)
    if part == "prepared" and "place" in value:  # an approved request is kept with where it goes
        value = {"connection": value["place"]["url"], **value["request"]}
    text = readable(value)
    shown = _REORDERS_TEXT.sub(lambda found: f"\\u{ord(found[0]):04x}", text[:SHOWN_CHARACTERS])
    return Content(part, shown, len(text) > SHOWN_CHARACTERS)


def readable(value: Any) -> str:
    """A text body is set below the rest as it is, rather than as one escaped JSON string."""
    if isinstance(value, dict) and value.keys() == {FINISHED_BODY} and isinstance(value[FINISHED_BODY], str):
        return str(value[FINISHED_BODY])
    if isinstance(value, dict) and isinstance(body := value.get("body"), str) and body:
        rest = {key: each for key, each in value.items() if key != "body"}
        with suppress(msgspec.DecodeError, RecursionError):
            body = msgspec.json.format(body)  # JSON text gets its line breaks; no digit or key changes
        return f"{exact_json.pretty(rest)}\n\n{body}" if rest else body
    return exact_json.pretty(value)
