"""What differs between databases. Everything here blocks, and runs in a worker thread."""

import math
import os
import socket
import sqlite3
import ssl
import time
from contextlib import suppress
from decimal import Decimal
from ipaddress import ip_address
from typing import Any

import sqlalchemy
from django.conf import settings
from sqlalchemy import Connection, Engine, event

from integrations import exact_json
from integrations.connectors import outbound
from integrations.connectors.base import Endpoint
from integrations.connectors.failures import Business, Failure, Offline, Permanent, Temporary, Unknown
from integrations.connectors.files.roots import OutsideRoots, confine
from integrations.connectors.sql.declarations import POOL_SIZE, backend_of, sqlite_path

# Known by a table and not by its address, which has many spellings.
_HUB_TABLE = "integrations_outboundcredential"
_OWN_DATABASE = "This is the hub's own database, which no Connection may use."


class Backend:
    """Any database that SQLAlchemy reaches, with a driver that the operator installed."""

    rolls_back_all = False  # here a procedure may commit by itself, or a table lack transactions

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self.url = sqlalchemy.make_url(endpoint.url)
        if login := endpoint.login:
            self.url = self.url.set(username=login.username, password=login.secret)
        try:
            self.engine = self.create_engine()
        except (ImportError, sqlalchemy.exc.NoSuchModuleError) as error:
            raise Offline(f"The driver for {self.url.drivername} is not installed: {error}.") from None

    def create_engine(self) -> Engine:
        engine = sqlalchemy.create_engine(self.url, pool_size=POOL_SIZE, pool_pre_ping=True)

        @event.listens_for(engine, "do_connect")
        def fence(*_: Any) -> None:
            outbound.resolve_blocking(self.url.host or "")

        return engine

    def begin(self, connection: Connection, read_only: bool, deadline: float) -> None:
        if read_only and connection.dialect.name != "mssql":  # which has no such thing
            connection.exec_driver_sql("set transaction read only")

    def interrupt(self, driver_connection: Any) -> None:
        """Frees a thread whose caller has stopped waiting. Runs on the event loop."""

    def bound(self, value: Any) -> Any:
        return exact_json.dumps(value) if isinstance(value, dict) else value

    def refusal(self, error: Any) -> Failure:
        """For an error that the database itself gave."""
        refused = isinstance(error, sqlalchemy.exc.IntegrityError | sqlalchemy.exc.DataError)
        faulty = isinstance(error, sqlalchemy.exc.ProgrammingError | sqlalchemy.exc.NotSupportedError)
        return (Permanent if refused or faulty else Unknown)(f"The database answered: {error.orig}")

    def oldest_open_transaction(self, connection: Connection) -> int:
        """Its number, where the database tells."""
        return 0

    def next_transaction(self, connection: Connection) -> int:
        return 0


def tls_options(addresses: list[str], given: dict[str, Any]) -> dict[str, Any]:
    """Verified TLS unless the address says otherwise. libpq's own default trusts any server."""
    if "sslmode" in given or all(ip_address(address).is_loopback for address in addresses):
        return given
    return {
        "sslmode": "verify-full",
        "sslrootcert": ssl.get_default_verify_paths().cafile or "system",
    } | given


class PostgreSQL(Backend):
    rolls_back_all = True
    # SQLSTATE classes: lost connection, deadlock, out of resources, timeout or shutdown, lock, I/O.
    _PASSING = ("08", "40", "53", "57", "55P03", "58")

    def create_engine(self) -> Engine:
        return sqlalchemy.create_engine(
            "postgresql+psycopg://", creator=self._connect, pool_size=POOL_SIZE, use_native_hstore=False
        )

    def _connect(self) -> Any:
        import psycopg
        from psycopg.types.json import set_json_loads
        from psycopg.types.string import TextLoader

        url, timeout = self.url, self.endpoint.timeout
        addresses = outbound.resolve_blocking(url.host or "")
        options: dict[str, Any] = {name.lower(): value for name, value in url.query.items()}
        options = tls_options(addresses, options)
        connection = psycopg.connect(
            host=",".join([url.host or ""] * len(addresses)),
            hostaddr=",".join(addresses),
            port=url.port or 5432,
            dbname=url.database,
            user=url.username,
            # Never the password that the hub's own account keeps in its environment or in ~/.pgpass.
            password=url.password or "",
            passfile=os.path.join(os.devnull, "none"),
            application_name="Integration CMS",
            client_encoding="utf8",
            connect_timeout=math.ceil(timeout),
            prepare_threshold=None,  # a prepared plan breaks when its table changes
            **options,
        )
        if connection.execute("select from pg_catalog.pg_class where relname = %s", [_HUB_TABLE]).rowcount:
            connection.close()
            raise Permanent(_OWN_DATABASE)
        connection.rollback()
        set_json_loads(exact_json.load_stored, connection)
        connection.adapters.register_loader("interval", TextLoader)  # a timedelta makes a month 30 days
        return connection

    def begin(self, connection: Connection, read_only: bool, deadline: float) -> None:
        milliseconds = max(1, int((deadline - time.monotonic()) * 1000))
        mode = "; set transaction read only" if read_only else ""
        connection.exec_driver_sql(f"set local statement_timeout = {milliseconds}{mode}")

    def interrupt(self, driver_connection: Any) -> None:
        with suppress(Exception), socket.socket(fileno=socket.dup(driver_connection.fileno())) as line:
            line.shutdown(socket.SHUT_RDWR)

    def refusal(self, error: Any) -> Failure:
        code, facts = error.orig.sqlstate or "", error.orig.diag
        text = " ".join(filter(None, (facts.message_primary or str(error.orig), facts.message_detail)))
        if code.startswith("P0"):  # RAISE EXCEPTION, in a procedure or a trigger
            return Business(text)
        kind = Temporary if code.startswith(self._PASSING) else Permanent
        return kind(f"The database answered {code}: {text}" if code else f"The driver refused it: {text}")

    def oldest_open_transaction(self, connection: Connection) -> int:
        return connection.exec_driver_sql("select txid_snapshot_xmin(txid_current_snapshot())").scalar_one()

    def next_transaction(self, connection: Connection) -> int:
        # A snapshot ends at the last finished transaction; age() counts those begun since.
        return connection.exec_driver_sql(
            "select last + age(mod(last, 4294967296)::text::xid) "
            "from txid_snapshot_xmax(txid_current_snapshot()) as last"
        ).scalar_one()


class SQLite(Backend):
    rolls_back_all = True

    def create_engine(self) -> Engine:
        # No pool: opening is cheap, and the file or a link to it may be replaced at any time.
        return sqlalchemy.create_engine("sqlite://", creator=self._connect, poolclass=sqlalchemy.NullPool)

    def _connect(self) -> sqlite3.Connection:
        try:
            path = confine(sqlite_path(self.endpoint.url))
        except OutsideRoots as error:
            raise Permanent(str(error)) from None
        if not path.is_file():
            raise Offline(f"There is no file {path}.")
        with suppress(OSError):  # a hard link passes `confine`
            if path.samefile(settings.DATABASES["default"]["NAME"]):
                raise Permanent(_OWN_DATABASE)
        connection = sqlite3.connect(
            f"{path.as_uri()}?mode=rw", self.endpoint.timeout, isolation_level=None, uri=True
        )
        connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)  # ATTACH would open any other file
        return connection

    def begin(self, connection: Connection, read_only: bool, deadline: float) -> None:
        driver_connection: Any = connection.connection.driver_connection
        driver_connection.set_progress_handler(lambda: time.monotonic() > deadline, 10_000)
        for command in (
            ["pragma query_only = 1"] if read_only else ["pragma foreign_keys = 1", "begin immediate"]
        ):
            connection.exec_driver_sql(command)

    def bound(self, value: Any) -> Any:
        """SQLite has only 64-bit numbers. What they would change goes as text."""
        if isinstance(value, Decimal):
            return float(value) if Decimal(repr(float(value))) == value else exact_json.number_text(value)
        if isinstance(value, list | dict) or (isinstance(value, int) and not -(2**63) <= value < 2**63):
            return exact_json.dumps(value)
        return value

    def refusal(self, error: Any) -> Failure:
        name = getattr(error.orig, "sqlite_errorname", "")
        if name == "SQLITE_CONSTRAINT_TRIGGER":
            return Business(str(error.orig))
        if name == "SQLITE_INTERRUPT":
            return Temporary("The statement ran past the timeout, and was cancelled.")
        passing = name.startswith(("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_FULL", "SQLITE_IOERR"))
        return (Temporary if passing else Permanent)(f"The database answered: {error.orig}")


def backend_for(endpoint: Endpoint) -> Backend:
    return {"postgresql": PostgreSQL, "sqlite": SQLite}.get(backend_of(endpoint.url), Backend)(endpoint)
