"""Polling by cursor, with no row missed and none repeated.

"Greater than the last value" misses rows that share that value or commit late. So each run reads
again from a floor that trails behind, and leaves out the rows it remembers. The floor rises to a
value once `late_seconds` have passed since it was seen and, on PostgreSQL, once every transaction
that was open then has ended.
"""

import time
from collections.abc import Callable
from datetime import UTC, date, datetime
from decimal import Decimal
from hashlib import blake2b
from typing import TYPE_CHECKING, Any

from integrations import exact_json
from integrations.connectors.base import Request
from integrations.connectors.failures import Permanent, Reply
from integrations.connectors.listening import State
from integrations.connectors.sql.rows import Page, plain
from integrations.connectors.sql.statements import split

if TYPE_CHECKING:
    from integrations.connectors.sql.transaction import Transaction

MAX_REMEMBERED = 200_000
_READERS: dict[str, Callable[[str], Any]] = {
    "int": int,
    "float": float,
    "Decimal": Decimal,
    "str": str,
    "date": date.fromisoformat,
    "datetime": datetime.fromisoformat,
}


def poll(transaction: "Transaction", request: Request, state: State) -> tuple[Reply, State]:
    origin = [request["cursor"], request["key"], request["start_at"]]
    if state.get("origin") != origin:
        state = {"floor": None, "batches": []}
    floor = _restored(state["floor"]) if state["floor"] else None
    started, oldest_open = time.time(), transaction.backend.oldest_open_transaction(transaction.connection)
    seen = {digest for batch in state["batches"] for digest in batch["rows"].split()}

    scan = _Scan(request, seen)
    scan.run(transaction, request["start_at"] if floor is None else floor)

    batches = list(state["batches"])
    for batch in batches:
        top = _restored(batch["top"])
        settled = (
            started - batch["at"] >= request["late_seconds"] and oldest_open >= batch["next_transaction"]
        )
        if settled and scan.covered(top) and (floor is None or top > floor):
            floor = top
    batches = [batch for batch in batches if floor is None or _restored(batch["top"]) >= floor]
    if scan.fresh:
        if sum(batch["rows"].count(" ") + 1 for batch in batches) + len(scan.fresh) > MAX_REMEMBERED:
            raise Permanent(
                f"More than {MAX_REMEMBERED} rows share a cursor value or are waiting out late_seconds. "
                "None is lost. End any long transaction, lower late_seconds, or use a finer cursor."
            )
        following = transaction.backend.next_transaction(transaction.connection)
        newest = {"at": int(time.time()), "next_transaction": following, "top": _stored(scan.top)}
        batches.append(newest | {"rows": " ".join(scan.fresh)})
    stored_floor = None if floor is None else _stored(floor)
    return Reply(scan.page.rows), {"origin": origin, "floor": stored_floor, "batches": batches}


class _Scan:
    page: Page

    def __init__(self, request: Request, seen: set[str]) -> None:
        self.request, self.seen = request, seen
        self.fresh: list[str] = []
        self.top: Any = None  # the cursor of the last fresh row
        self.stopped_at: Any = None  # the cursor of the first row left for the next run

    def covered(self, value: Any) -> bool:
        """Whether every row below this value has been collected."""
        return self.stopped_at is None or value <= self.stopped_at

    def run(self, transaction: "Transaction", lowest: Any) -> None:
        request = self.request
        column = transaction.connection.dialect.identifier_preparer.quote(request["cursor"]).replace(
            ":", "\\:"
        )
        condition, values = ("is not null", {}) if lowest is None else (">= :lowest", {"lowest": lowest})
        query = split(request["query"])[0].text
        sql = f"select * from ({query}) polled where polled.{column} {condition} order by polled.{column}"
        with transaction.execute(sql, values) as result:
            self.page = Page(result.keys(), request["max_rows"])
            places = [self._place(name) for name in (request["cursor"], *request["key"])]
            met = set()
            for row in transaction.rows(result):
                identity = exact_json.encode(
                    [_stored(row[places[0]]), *(plain(row[at]) for at in places[1:])]
                )
                digest = blake2b(identity, digest_size=8).hexdigest()
                if digest in met:
                    raise Permanent(f"Two rows have the same cursor and `key` ({', '.join(request['key'])}).")
                met.add(digest)
                if digest in self.seen:
                    continue
                if not self.page.add(row):
                    if not self.fresh:
                        raise self.page.overflow()
                    self.stopped_at = row[places[0]]
                    return
                self.fresh.append(digest)
                self.top = row[places[0]]

    def _place(self, name: str) -> int:
        if name not in self.page.columns:
            raise Permanent(f"The result has no column {name}. It has: {', '.join(self.page.columns)}.")
        return self.page.columns.index(name)


def _stored(value: Any) -> list[str]:
    kind = type(value).__name__
    if kind not in _READERS:
        raise Permanent(f"A cursor must be a number, a date, a time stamp or text, not {kind}.")
    if isinstance(value, datetime) and value.tzinfo:
        value = value.astimezone(UTC)  # the same row, whatever zone the session has
    return [kind, str(value)]


def _restored(stored: list[str]) -> Any:
    return _READERS[stored[0]](stored[1])
