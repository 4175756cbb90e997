"""Holds the producers' receipts, the destination's ledger and the hub's database against each other."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from benchmarks.crash.destination import APPLY_THEN_FAIL, DOWN, FAULTS, HANG, Applied
from benchmarks.crash.producers import CONCURRENCY, IDEMPOTENT, delivery_of

Attempt = tuple[str, int]  # a message id, and the attempt's number


class Line(NamedTuple):
    label: str
    count: int
    holds: bool | None = None  # None: nothing is required of it


@dataclass
class Evidence:
    wanted: int
    accepted: dict[tuple[int, int], str]
    repeats: int
    applied: list[Applied]
    faults: Counter[str]
    stored: dict[str, tuple[str, str]]  # status and reason, by message id
    abandoned: set[Attempt]  # those that the hub found with no outcome
    at_kills: list[set[Attempt]]  # what each killed process had in flight
    at_database_restarts: list[set[Attempt]]
    redis_restarts: int


def lines(evidence: Evidence) -> Iterator[Line]:
    accepted, stored = evidence.accepted, evidence.stored
    statuses = Counter(stored[each][0] for each in accepted.values() if each in stored)
    yield Line("Accepted", len(accepted), len(accepted) == evidence.wanted)
    for label, status in (
        ("Done", "done"),
        ("Failed, as outcome unknown", "error"),
        ("Cancelled", "cancelled"),
    ):
        yield Line(label, statuses[status])
    settled = statuses["done"] + statuses["error"] + statuses["cancelled"]
    yield _none("Accepted, less done, failed and cancelled", len(accepted) - settled)
    faults = evidence.faults
    doubts = len(evidence.abandoned) + faults[HANG] + faults[APPLY_THEN_FAIL] + faults[DOWN] * CONCURRENCY
    yield _none("Failed, beyond what the faults explain", max(statuses["error"] - doubts, 0))
    yield from _deliveries(evidence)
    yield _none("Stored twice for one call", len(stored.keys() - accepted.values()))
    yield from _kills(evidence)
    yield Line("PostgreSQL crashed", len(evidence.at_database_restarts))
    yield Line("Redis was killed", evidence.redis_restarts)
    for fault in FAULTS:
        yield Line(f"The destination {fault}", faults[fault], faults[fault] > 0)
    yield Line("Calls that a producer had to repeat", evidence.repeats)


def _deliveries(evidence: Evidence) -> Iterator[Line]:
    times = Counter((each.key, each.number) for each in evidence.applied)
    lost = 0
    for (key, number), message_id in evidence.accepted.items():
        ending = evidence.stored.get(message_id)
        in_doubt = ending == ("error", "outcome_unknown") and delivery_of(number) != IDEMPOTENT
        lost += not (ending and (times[key, number] or in_doubt or ending == ("cancelled", "expired")))
    yield _none("Lost", lost)

    newest: dict[int, int] = {}
    late = 0
    for each in evidence.applied:
        late += each.number < newest.get(each.key, 0)
        newest[each.key] = max(each.number, newest.get(each.key, 0))
    yield _none("Out of order within a key", late)

    again: Counter[bool] = Counter()
    for (_, number), count in times.items():
        again[delivery_of(number) == IDEMPOTENT] += count - 1
    yield _none("Duplicates, not idempotent", again[False])
    yield Line("Sent again, idempotent", again[True])
    endings = [evidence.stored.get(each.message_id, ("", ""))[0] for each in evidence.applied]
    yield _none("Applied, but called cancelled", endings.count("cancelled"))
    strangers = sum(evidence.accepted.get(each[:2]) != each.message_id for each in evidence.applied)
    yield _none("Applied under another message id", strangers)


def _kills(evidence: Evidence) -> Iterator[Line]:
    kills, abandoned = evidence.at_kills, evidence.abandoned
    yield Line("Kills", len(kills))
    yield Line("Sends in flight at the kills", sum(map(len, kills)), any(kills))
    most = max(map(len, kills), default=0)
    yield Line(f"Most at one kill (the concurrency is {CONCURRENCY})", most, most <= CONCURRENCY)
    yield Line("Attempts that the kills left unknown", sum(len(each & abandoned) for each in kills))
    beyond = abandoned.difference(*kills, *evidence.at_database_restarts)
    yield _none("Left unknown, though not in flight", len(beyond))


def _none(label: str, count: int) -> Line:
    return Line(label, count, count == 0)


def broken(evidence: Evidence) -> list[str]:
    return [line.label for line in lines(evidence) if line.holds is False]


def table(runs: dict[str, Evidence]) -> str:
    rows = [["", *runs], ["---", *["---:"] * len(runs)]]
    for across in zip(*map(lines, runs.values()), strict=True):
        marks = [{True: " ✓", False: " FAILED", None: ""}[line.holds] for line in across]
        rows.append([across[0].label, *(f"{a.count:,}{b}" for a, b in zip(across, marks, strict=True))])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
