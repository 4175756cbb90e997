import asyncio
import time
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, TypeVar

from integrations.connectors.base import Connector, Endpoint, Job, Request, Traits
from integrations.connectors.failures import Business, Reply, Unsendable
from integrations.connectors.listening import State
from integrations.connectors.named_values import check_given, input_of, value_named
from integrations.connectors.sql import declarations, statements
from integrations.connectors.sql.declarations import Change, Operation, Query
from integrations.connectors.sql.polling import poll
from integrations.connectors.sql.rows import Page

if TYPE_CHECKING:
    from integrations.connectors.sql.backends import Backend
    from integrations.connectors.sql.transaction import Transaction

T = TypeVar("T")
MAX_RETURNED_ROWS = 10_000
_GRACE_SECONDS = 0.25  # the database's own timeout says more than the hub's, so it gets to speak first


class SqlConnector(Connector):
    label = "SQL"
    schemes = declarations.BACKENDS
    example_url = declarations.EXAMPLE_URL
    login_kinds = ("password",)
    DeliveryOperation = Change
    CollectorOperation = Query

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        self._backend: Backend | None = None
        self._loading = asyncio.Lock()
        # Its own threads, one a connection, so that a slow database holds up nothing else.
        self._threads = ThreadPoolExecutor(declarations.POOL_SIZE, thread_name_prefix="sql")

    @classmethod
    def check_url(cls, url: str) -> None:
        declarations.check_url(url)

    @classmethod
    def check_operation(cls, operation: Operation, always_given: set[str] | None, content_type: str) -> None:
        needed = (name for name in statements.parameters(operation.sql) if name not in operation.optional)
        check_given(needed, always_given, "be listed under `optional`")

    @classmethod
    def traits(cls, operation: Operation) -> Traits:
        if isinstance(operation, Query):
            return Traits(idempotent=True, read_only=True, keeps_state=bool(operation.cursor))
        return Traits()

    @classmethod
    def prepare(cls, job: Job, url: str, settings: Any) -> Request:
        operation, given = job.operation, input_of(job)
        if isinstance(operation, Change):
            runs = [_values(operation, each) for each in (given if isinstance(given, list) else [given])]
            return {
                "statement": operation.statement,
                "values": runs,
                "expected_rows": operation.expected_rows,
            }
        if operation.cursor:
            return operation.model_dump(exclude={"optional"})
        return {"query": operation.query, "values": _values(operation, given), "max_rows": operation.max_rows}

    async def send(self, request: Request, message_id: str) -> Reply:
        work = _query if "query" in request else _change
        return await self._in_transaction(lambda transaction: work(transaction, request), work is _query)

    async def send_with_state(self, request: Request, message_id: str, state: State) -> tuple[Reply, State]:
        return await self._in_transaction(lambda transaction: poll(transaction, request, state), True)

    async def check(self) -> AsyncIterator[str]:
        yield "load the driver"
        await self._loaded()
        yield "connect and sign in"
        await self._in_transaction(lambda transaction: None, True)

    async def close(self) -> None:
        if self._backend:
            await asyncio.to_thread(self._backend.engine.dispose)
        self._threads.shutdown(wait=False)

    async def _loaded(self) -> "Backend":
        async with self._loading:
            self._backend = self._backend or await asyncio.to_thread(_load, self.endpoint)
            return self._backend

    async def _in_transaction(self, work: Callable[["Transaction"], T], read_only: bool) -> T:
        backend = self._backend or await self._loaded()
        from integrations.connectors.sql.transaction import Transaction

        transaction = Transaction(backend, read_only, time.monotonic() + self.endpoint.timeout)
        try:
            async with asyncio.timeout(self.endpoint.timeout + _GRACE_SECONDS):
                return await asyncio.get_running_loop().run_in_executor(self._threads, transaction.run, work)
        except TimeoutError:
            raise transaction.abandon() from None
        except asyncio.CancelledError:
            transaction.abandon()
            raise


def _load(endpoint: Endpoint) -> "Backend":
    from integrations.connectors.sql.backends import backend_for

    return backend_for(endpoint)


def _values(operation: Operation, given: Any) -> dict[str, Any]:
    if isinstance(given, dict):
        given = dict.fromkeys(operation.optional) | given
    values = {name: value_named(name, given) for name in statements.parameters(operation.sql)}
    for statement in statements.split(operation.sql):
        for name in statement.lists:
            if not isinstance(values[name], list):
                raise Unsendable(f"{name} follows IN, so it must be a list.")
    return values


def _query(transaction: "Transaction", request: Request) -> Reply:
    (query,) = statements.split(request["query"])
    with transaction.execute(query.text, request["values"], query.lists) as result:
        page = Page(result.keys(), request["max_rows"])
        page.add_all(transaction.rows(result))
    return Reply(page.rows)


def _change(transaction: "Transaction", request: Request) -> Reply:
    """The reply holds the rows of the last statement, such as a RETURNING's or a procedure's."""
    parts, expected = statements.split(request["statement"]), request["expected_rows"]
    total, page = 0, None
    for values in request["values"]:
        changed = 0
        for part in parts:
            with transaction.execute(
                part.text, {name: values[name] for name in part.parameters}, part.lists
            ) as result:
                count = result.rowcount
                if result.returns_rows:
                    returned = result.all()
                    count = len(returned) if part.changes_rows else 0
                    if part is parts[-1]:
                        page = page or Page(result.keys(), MAX_RETURNED_ROWS)
                        page.add_all(returned)
                changed += max(count, 0)
        if expected not in (None, changed):
            raise Business(f"It would change {changed} rows, not {expected}, so nothing was changed.")
        total += changed
    return Reply({"rows_changed": total} | ({"rows": page.rows} if page else {}))
