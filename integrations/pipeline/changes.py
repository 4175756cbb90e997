"""What the journal can be asked to commit, and the statements that do it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from django.db import transaction

from integrations import revision
from integrations.models import Attempt, Message
from integrations.pipeline import lines
from integrations.pipeline.bulk import Database
from integrations.pipeline.rows import AttemptRow, Row, Stamp
from integrations.pipeline.usage import Tally, Use

_MESSAGES = Message._meta.db_table
_OUTCOME = (
    "status",
    "reason",
    "detail",
    "attempts",
    "updated_at",
    "expires_at",
    "line",
    "has_turn",
    "due_at",
)
_SETTLE = (
    f"UPDATE {{table}} SET deadline = NULL, {', '.join(f'{name} = new.{name}' for name in _OUTCOME)}, "
    "prepared = new.prepared FROM ({rows}) AS new "
    # Written so that no planner takes the index on status for the one on uid.
    "WHERE {table}.uid = new.uid AND {table}.claims = new.claims AND {table}.deadline IS NOT NULL"
)
_CLAIM = f"""UPDATE {_MESSAGES} SET status = 'processing', claims = claims + 1, attempts = attempts + 1,
    due_at = NULL, claimed_by = ?, updated_at = ?, deadline = ?
WHERE id = ANY_OF(
    SELECT id FROM {_MESSAGES} WHERE has_turn AND due_at IS NOT NULL AND definition_id = ? AND due_at <= ?
    ORDER BY due_at, id LIMIT ? UNLOCKED
) AND ({revision.SQL}) = ? RETURNING {", ".join(Row.__struct_fields__)}"""
_CLAIM_ON_SQLITE = _CLAIM.replace("= ANY_OF(", "IN (").replace("UNLOCKED", "")
# As an array, so that the rows are picked and locked exactly once.
_CLAIM_ON_POSTGRESQL = _CLAIM.replace("ANY_OF(", "ANY(ARRAY(").replace("UNLOCKED", "FOR UPDATE SKIP LOCKED)")


class ClaimLost(Exception):
    """Someone else settled the attempt after its deadline had passed."""


@dataclass(slots=True)
class Claim:
    """Asks for messages whose turn it is. It gets none if the configuration is past `revision`."""

    definition_ids: list[int]
    limit: int
    revision: int
    worker: str
    now: Stamp
    deadline: Stamp
    rows: list[Row] = field(default_factory=list)
    emptied: list[int] = field(default_factory=list)  # Definitions with nothing more to give


@dataclass(slots=True)
class Change:
    """Committed whole or not at all."""

    new: Sequence[Row] = ()
    settled: Row | None = None  # a claimed message, with its outcome
    left_line: str | None = None
    attempt: AttemptRow | None = None
    use: Use | None = None  # a call that made no message
    claim: Claim | None = None
    # Runs first in a transaction that no other change shares. It may write, or raise to refuse the change.
    guard: Callable[[], None] | None = None


def commit(changes: Sequence[Change]) -> None:
    new = [row for change in changes for row in change.new]
    settled = [change.settled for change in changes if change.settled]
    touched = {row.line for row in new if row.line} | {each.left_line for each in changes if each.left_line}
    with transaction.atomic():
        database, tally = Database(), Tally()
        database.reuse_plans()
        lines.lock(database, touched)
        for change in changes:
            if change.guard:
                change.guard()
                new = list(change.new)  # it may have dropped some
            if change.use:
                tally.add_use(change.use)
        for row in new:
            tally.add_message(row, is_new=True)
        for row in settled:
            tally.add_message(row, is_new=False)
        database.insert(_MESSAGES, new)
        database.insert(Attempt._meta.db_table, [change.attempt for change in changes if change.attempt])
        tally.write(database)
        columns = ("uid", "claims", "prepared", *_OUTCOME)
        if settled and database.write(_SETTLE, _MESSAGES, columns, settled) != len(settled):
            raise ClaimLost
        lines.promote(database, touched)
        for change in changes:
            if change.claim:
                _claim(database, change.claim)
        database.flush()


def _claim(database: Database, claim: Claim) -> None:
    sql = _CLAIM_ON_POSTGRESQL if database.is_postgresql else _CLAIM_ON_SQLITE
    claim.rows, claim.emptied = [], []
    for definition_id in claim.definition_ids:
        wanted = claim.limit - len(claim.rows)
        values = (claim.worker, claim.now, claim.deadline, definition_id, claim.now, wanted, claim.revision)
        found = database.execute(sql, values).fetchall()
        claim.rows += map(Row.of, found)
        if len(found) == wanted:
            return
        claim.emptied.append(definition_id)
