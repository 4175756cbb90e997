"""The moves of a message between statuses, and what each kind of failure leads to."""

import random

from integrations.catalogue import Route
from integrations.connectors.failures import Business, Failure, Offline, Temporary, Unknown, Unsendable
from integrations.models.message import FAILED, OUTCOME_UNKNOWN
from integrations.pipeline.preparation import RuleFailed
from integrations.pipeline.rows import Row, stamp

LEASE_SECONDS = 15  # renewed for as long as the process lives and the send lasts
MAX_RETRY_AFTER_SECONDS = 24 * 3600
MAX_DETAIL = 1000
SEALED_CAUSE = "The cause is stored with the encrypted content."

_KINDS = (Offline, Temporary, Business, Unknown, Unsendable)


def start(row: Row, worker: str, now: float) -> None:
    """For a message that its own process sends at once: stored already claimed."""
    row.status, row.attempts, row.claims, row.has_turn = "processing", 1, 1, True
    row.claimed_by, row.deadline = worker, stamp(now + LEASE_SECONDS)


def finish(row: Row, status: str, reason: str = "", detail: str = "", *, hold: bool = False) -> None:
    row.status, row.reason, row.detail = status, reason, detail
    row.due_at = row.expires_at = None
    if not (hold and status in FAILED and row.line):
        row.line, row.has_turn = None, False


def offline_status(route: Route) -> str:
    return "destination_offline" if route.is_delivery else "source_offline"


def outcome_of(failure: Failure | None) -> str:
    if failure is None:
        return "done"
    return next((kind.__name__.lower() for kind in _KINDS if isinstance(failure, kind)), "permanent")


def fail(row: Row, route: Route, failure: Failure, detail: str, now: float) -> None:
    hold = route.definition.hold_on_failure
    unknown = isinstance(failure, Unknown)
    if isinstance(failure, Business):
        finish(row, "business_error", "", detail, hold=hold)
    elif isinstance(failure, Offline) and not row.tried_once:
        row.attempts -= 1
        _wait(row, offline_status(route), detail, now)
    elif isinstance(failure, Temporary) or (unknown and route.is_idempotent):
        tried = row.attempts - row.attempts_forgiven
        if not row.tried_once and tried < route.definition.retry_attempts:
            _wait(row, "retrying", detail, now + _delay(route, tried, failure.retry_after))
        else:
            finish(row, "error", OUTCOME_UNKNOWN if unknown else "attempts_exhausted", detail, hold=hold)
    else:
        finish(row, "error", _final_reason(failure), detail, hold=hold)


def _wait(row: Row, status: str, detail: str, until: float) -> None:
    row.status, row.reason, row.detail, row.due_at = status, "", detail, stamp(until)


def _final_reason(failure: Failure) -> str:
    for kind, reason in (
        (Unknown, OUTCOME_UNKNOWN),
        (Offline, "unreachable"),
        (RuleFailed, "rule_failed"),
        (Unsendable, "unsendable"),
    ):
        if isinstance(failure, kind):
            return reason
    return "rejected"


def _delay(route: Route, tried: int, retry_after: float | None) -> float:
    definition = route.definition
    doubled = definition.retry_first_delay_seconds * 2 ** min(tried - 1, 40)
    backoff = min(doubled * random.uniform(1, 1.25), definition.retry_max_delay_seconds)
    return max(backoff, min(retry_after or 0, MAX_RETRY_AFTER_SECONDS))


def storable(detail: str, row: Row, failure: Failure) -> str:
    """A failure's text for a plain column. Only an outage's says nothing of the content."""
    if row.encrypted and not isinstance(failure, Offline):
        return SEALED_CAUSE
    return detail.replace("\0", "")[:MAX_DETAIL]
