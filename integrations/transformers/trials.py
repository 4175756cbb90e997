"""Tries a Transformer on a sample, or on stored messages. Nothing is saved or sent."""

import difflib
import time
from dataclasses import dataclass, field
from typing import Any

from asgiref.sync import async_to_sync

from integrations import exact_json
from integrations.models import Definition, Message
from integrations.transformers.kinds import Body, Transformer, TransformerError
from integrations.transformers.steps import seen_as_input

REPLAYED = 20
REPLAY_SECONDS = 10
SHOWN_CHARACTERS = 20_000
_COMPARED_LINES = 2000  # difflib takes time with the square of this


@dataclass(frozen=True)
class Outcome:
    text: str
    failed: bool = False


@dataclass
class Replay:
    same: int = 0
    hidden: int = 0  # encrypted, for someone who may not see that
    untried: int = 0
    opened: list[Message] = field(default_factory=list)  # encrypted, and read
    differences: list[tuple[Message, Outcome, list[str]]] = field(default_factory=list)


def outcome_of(
    transformer: Transformer | None, given: Any, body: str | None = None, content_type: str = ""
) -> Outcome:
    if not transformer:
        return Outcome(exact_json.pretty(given) if body is None else body)
    try:
        result = async_to_sync(transformer.apply)(seen_as_input(given, body, content_type))
    except TransformerError as error:
        return Outcome(str(error), failed=True)
    return Outcome(str(result) if isinstance(result, Body) else exact_json.pretty(result))


def replay(saved: Definition, edited: Transformer | None, may_see_encrypted: bool) -> Replay:
    found, current, contract = Replay(), saved.own_transformer(), saved.contract
    give_up_at = time.monotonic() + REPLAY_SECONDS
    latest = Message.objects.filter(definition=saved).order_by("-created_at").values_list("pk", flat=True)
    for pk in latest[:REPLAYED]:  # one at a time, since each may be large
        if time.monotonic() > give_up_at or not (message := Message.objects.filter(pk=pk).first()):
            found.untried += 1
            continue
        if message.encrypted and not may_see_encrypted:
            found.hidden += 1
            continue
        given, content_type = message.input, saved.content_type
        body, message.payload, message.prepared = contract.finished_body_in(given), "", ""
        if message.encrypted:
            found.opened.append(message)
        before, after = (outcome_of(each, given, body, content_type) for each in (current, edited))
        if before == after:
            found.same += 1
        else:
            found.differences.append((message, after, _changed_lines(before.text, after.text)))
    return found


def _changed_lines(before: str, after: str) -> list[str]:
    old, new = before.split("\n"), after.split("\n")
    first = next((n for n, pair in enumerate(zip(old, new, strict=False)) if pair[0] != pair[1]), None)
    start = max((min(len(old), len(new)) if first is None else first) - 3, 0)
    window = slice(start, start + _COMPARED_LINES)
    lines = list(difflib.unified_diff(old[window], new[window], lineterm=""))[3:]
    return [line[:1000] for line in lines[:200]] + ["…"] * (len(lines) > 200)
