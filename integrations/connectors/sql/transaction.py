"""One transaction in a worker thread, which never commits once its caller has stopped waiting."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, Literal, TypeVar

import sqlalchemy
from sqlalchemy import Connection, CursorResult
from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from integrations.connectors.failures import Failure, Offline, Permanent, Temporary, Unknown
from integrations.connectors.sql.backends import Backend

T = TypeVar("T")
Stage = Literal["waiting", "connecting", "running", "committing"]
_BATCH = 500


class Transaction:
    connection: Connection

    def __init__(self, backend: Backend, read_only: bool, deadline: float) -> None:
        self.backend, self.read_only, self.deadline = backend, read_only, deadline
        self._stage: Stage = "waiting"
        self._abandoned = False
        self._driver_connection: Any = None
        self._lock = threading.Lock()

    def run(self, work: Callable[["Transaction"], T]) -> T:
        try:
            self._enter("connecting")
            self._begin()
            self._enter("running")
            result = work(self)
            if not self.read_only:
                self._enter("committing")
                self.connection.commit()
            return result
        except DBAPIError as error:
            raise self._failure(error) from None
        except (SQLAlchemyError, UnicodeError) as error:
            raise Permanent(f"It cannot be sent as it is: {getattr(error, 'orig', error)}") from None
        finally:
            self._release()

    def abandon(self) -> Failure:
        """Called from the event loop. Says how far it had come, and sees that it gets no further."""
        with self._lock:
            self._abandoned = True
            if self._driver_connection is not None:
                self.backend.interrupt(self._driver_connection)
            return self._cut_short("gave no answer in time")

    def execute(self, sql: str, values: dict[str, Any], lists: Sequence[str] = ()) -> CursorResult[Any]:
        self._enter("running")
        bind = self.backend.bound
        bound = {
            name: list(map(bind, each)) if name in lists else bind(each) for name, each in values.items()
        }
        # Streamed, so that a result over the cap is never held whole.
        options = {"stream_results": self.read_only}
        return self.connection.execute(_clause(sql, tuple(lists)), bound, execution_options=options)

    def rows(self, result: CursorResult[Any]) -> Iterator[Sequence[Any]]:
        while True:
            batch = result.fetchmany(_BATCH)
            yield from batch
            if len(batch) < _BATCH:
                return
            self._enter("running")

    def _enter(self, stage: Stage) -> None:
        with self._lock:
            if self._abandoned or time.monotonic() > self.deadline:
                raise self._cut_short("did not finish in time")
            self._stage = stage

    def _begin(self, may_be_stale: bool = True) -> None:
        self.connection = self.backend.engine.connect()
        with self._lock:
            self._driver_connection = self.connection.connection.driver_connection
        self._enter("connecting")
        try:
            self.backend.begin(self.connection, self.read_only, self.deadline)
        except DBAPIError as error:
            if not (may_be_stale and error.connection_invalidated):
                raise
            self._release()  # it closed while in the pool, and none of the operator's SQL has been sent
            self._enter("connecting")
            self._begin(may_be_stale=False)

    def _release(self) -> None:
        with self._lock:
            held, self._driver_connection = self._driver_connection, None
        if held is not None:
            with suppress(SQLAlchemyError):
                if self._abandoned:
                    self.connection.invalidate()
                self.connection.close()  # which rolls back

    def _failure(self, error: DBAPIError) -> Failure:
        reason = " ".join(str(error.orig).partition("\n")[0].split())
        if self._stage == "connecting" and not hasattr(error.orig, "sqlite_errorname"):
            return Offline(f"No connection to the database: {reason}")
        if error.connection_invalidated:
            return self._cut_short(f"broke off ({reason})")
        failure = self.backend.refusal(error)
        return Temporary(failure.detail) if self.read_only and isinstance(failure, Unknown) else failure

    def _cut_short(self, how: str) -> Failure:
        if self._stage == "waiting":
            return Temporary("Other statements kept every connection to the database busy.")
        if self._stage == "connecting":
            return Offline(f"The database {how}.")
        if self._stage == "committing":
            return Unknown(f"The database {how} during the commit.")
        if self.read_only or self.backend.rolls_back_all:
            return Temporary(f"The database {how}. Nothing was changed.")
        return Unknown(f"The database {how}.")


@lru_cache(maxsize=1024)
def _clause(sql: str, lists: tuple[str, ...]) -> sqlalchemy.TextClause:
    return sqlalchemy.text(sql).bindparams(*(sqlalchemy.bindparam(name, expanding=True) for name in lists))
