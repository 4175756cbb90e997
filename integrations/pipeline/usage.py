"""The counters that one commit adds to."""

import msgspec

from integrations.models import ToolUsage, Traffic
from integrations.models.message import FAILED
from integrations.pipeline.bulk import Database
from integrations.pipeline.rows import Row, Stamp

_USAGE, _TRAFFIC = ToolUsage._meta.db_table, Traffic._meta.db_table
_IS_LATER = f"excluded.last_used_at >= {_USAGE}.last_used_at"
_ADD_USAGE = f"""ON CONFLICT (definition_id, caller) DO UPDATE SET caller_name = excluded.caller_name,
    calls = {_USAGE}.calls + excluded.calls, failures = {_USAGE}.failures + excluded.failures,
    last_failed = CASE WHEN {_IS_LATER} THEN excluded.last_failed ELSE {_USAGE}.last_failed END,
    last_used_at = CASE WHEN {_IS_LATER} THEN excluded.last_used_at ELSE {_USAGE}.last_used_at END"""
_ADD_TRAFFIC = f"""ON CONFLICT (hour, definition_id) DO UPDATE SET
    messages = {_TRAFFIC}.messages + excluded.messages, failures = {_TRAFFIC}.failures + excluded.failures"""


class Use(msgspec.Struct, gc=False):
    definition_id: int
    caller: str
    caller_name: str
    last_used_at: Stamp
    last_failed: bool
    calls: int
    failures: int


class _Hour(msgspec.Struct, gc=False):
    hour: Stamp
    definition_id: int
    messages: int = 0
    failures: int = 0


class Tally:
    def __init__(self) -> None:
        self._uses: dict[tuple[int, str], Use] = {}
        self._hours: dict[tuple[str, int], _Hour] = {}

    def add_message(self, row: Row, is_new: bool) -> None:
        failed = row.status in FAILED and not row.attempts_forgiven  # a person's Retry is no new failure
        if not (is_new or failed):
            return
        key = (row.updated_at[:13], row.definition_id)
        if (hour := self._hours.get(key)) is None:
            hour = self._hours[key] = _Hour(key[0] + ":00:00", row.definition_id)
        hour.messages += is_new
        hour.failures += failed
        if row.tool and row.origin != "forward":
            self.add_use(
                Use(row.definition_id, row.caller, row.caller_name, row.created_at, failed, +is_new, +failed)
            )

    def add_use(self, use: Use) -> None:
        if (total := self._uses.get((use.definition_id, use.caller))) is None:
            self._uses[use.definition_id, use.caller] = msgspec.structs.replace(use)
            return
        total.calls += use.calls
        total.failures += use.failures
        if use.last_used_at >= total.last_used_at:
            total.last_used_at, total.last_failed = use.last_used_at, use.last_failed

    def write(self, database: Database) -> None:
        """In one order everywhere, so that two processes cannot deadlock."""
        database.insert(_USAGE, [self._uses[key] for key in sorted(self._uses)], _ADD_USAGE)
        database.insert(_TRAFFIC, [self._hours[key] for key in sorted(self._hours)], _ADD_TRAFFIC)
