"""Writes many rows with one statement, on either database.

Each statement gives up the interpreter lock and must win it back from the event loop, so a
statement a row (which is what `executemany` is) would take many times longer.
"""

import time
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain
from operator import attrgetter
from typing import Any

import msgspec
from django.db import connection

_SQLITE_ROWS = 64  # SQLite compiles one statement for each number of rows
_REPLAN_SECONDS = 1  # a plan made for an empty table must not outlive it by long


class Database:
    """The calling thread's connection, without Django's cursor, which rewrites each statement's text."""

    def __init__(self) -> None:
        self.is_postgresql = connection.vendor == "postgresql"
        self._raw = connection.connection
        self._as_django_errors = connection.wrap_database_errors
        self._held: list[tuple[str, Sequence[Any]]] = []

    def execute(self, sql: str, values: Sequence[Any] = ()) -> Any:
        """Values are marked with `?`."""
        with self._as_django_errors:
            if not self.is_postgresql:
                return self._raw.execute(sql, values)
            from psycopg import Cursor  # Django's kind writes the values into the text, so no plan is kept

            self.flush()
            return Cursor(self._raw).execute(sql.replace("?", "%s"), values)

    def reuse_plans(self) -> None:
        """For the journal, whose statements PostgreSQL would else parse and plan at every commit."""
        if self.is_postgresql and time.monotonic() > getattr(self._raw, "replan_at", 0):
            self._raw.prepare_threshold, self._raw.replan_at = 0, time.monotonic() + _REPLAN_SECONDS
            self._held.append(("DISCARD PLANS; SET plan_cache_mode = force_generic_plan", ()))

    def write(self, template: str, table: str, columns: tuple[str, ...], rows: Sequence[Any]) -> int:
        """`{rows}` in the template selects the `columns` of `rows`. Returns how many rows it changed."""
        return sum(self.execute(*each).rowcount for each in self._statements(template, table, columns, rows))

    def insert(self, table: str, rows: Sequence[msgspec.Struct], on_conflict: str = "") -> None:
        """On PostgreSQL the inserts share one round trip, before the next statement or at `flush`."""
        if not rows:
            return
        template = f"INSERT INTO {{table}} ({{columns}}) {{values}} {on_conflict}"
        if self.is_postgresql:
            self._held += self._statements(template, table, rows[0].__struct_fields__, rows)
        else:
            self.write(template, table, rows[0].__struct_fields__, rows)

    def flush(self) -> None:
        if self._held:
            statements, self._held = self._held, []
            script = ";".join(sql for sql, _ in statements).replace("?", "%s")
            with self._as_django_errors:
                self._raw.execute(script, [value for _, given in statements for value in given])

    def _statements(
        self, template: str, table: str, columns: tuple[str, ...], rows: Sequence[Any]
    ) -> Iterator[tuple[str, list[Any]]]:
        if self.is_postgresql:
            if columns != rows[0].__struct_fields__:
                rows = [{name: getattr(row, name) for name in columns} for row in rows]
            yield _statement(template, table, columns, None), [msgspec.json.encode(rows).decode()]
            return
        values_of = attrgetter(*columns) if len(columns) > 1 else lambda row: (getattr(row, columns[0]),)
        for start in range(0, len(rows), _SQLITE_ROWS):
            part = rows[start : start + _SQLITE_ROWS]
            yield (
                _statement(template, table, columns, len(part)),
                [*chain.from_iterable(map(values_of, part))],
            )


@lru_cache(maxsize=1024)
def _statement(template: str, table: str, columns: tuple[str, ...], sqlite_rows: int | None) -> str:
    names = ", ".join(columns)
    if sqlite_rows is None:
        values = rows = f"SELECT {names} FROM json_populate_recordset(NULL::{table}, ?::json)"
    else:
        values = "VALUES " + ", ".join([f"({', '.join('?' * len(columns))})"] * sqlite_rows)
        named = ", ".join(f"column{number} AS {name}" for number, name in enumerate(columns, 1))
        rows = f"SELECT {named} FROM ({values})"
    return template.format(table=table, columns=names, values=values, rows=rows)
