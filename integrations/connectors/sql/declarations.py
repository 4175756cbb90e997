"""The address of a database, and the two operations."""

import re
from decimal import Decimal
from typing import Annotated, Self
from urllib.parse import parse_qsl, unquote, urlsplit

from pydantic import AfterValidator, Field, model_validator

from integrations.connectors.base import MULTILINE, Options
from integrations.connectors.files.roots import confine
from integrations.connectors.sql import statements

EXAMPLE_URL = "postgresql://db.example.com/erp"
BACKENDS = ("postgresql", "sqlite", "mysql", "mariadb", "mssql", "oracle")
POOL_SIZE = 8
_SQLITE = "sqlite:///"
# A driver's other options can name another host, a password or a file of the hub's.
_URL_OPTIONS = (
    "sslmode",
    "sslrootcert",
    "driver",
    "encrypt",
    "trustservercertificate",
    "service_name",
    "charset",
)


def backend_of(url: str) -> str:
    return url.partition(":")[0].partition("+")[0]


def sqlite_path(url: str) -> str:
    return unquote(url.removeprefix(_SQLITE))


def check_url(url: str) -> None:
    parts, backend = urlsplit(url), backend_of(url)
    if backend == "sqlite":
        if not url.startswith(_SQLITE) or not sqlite_path(url) or "?" in url:
            raise ValueError(
                "A SQLite address looks like sqlite:///stock.db or sqlite:////srv/plant/stock.db."
            )
        confine(sqlite_path(url))
        return
    if backend not in BACKENDS or not parts.hostname or parts.port == 0 or set("%,") & set(parts.hostname):
        raise ValueError(
            f"The address must look like {EXAMPLE_URL}, and start with one of: {', '.join(BACKENDS)}."
        )
    if parts.password is not None:
        raise ValueError("The address cannot hold a password: use an Outbound Credential.")
    if backend == "postgresql" and parts.scheme not in ("postgresql", "postgresql+psycopg"):
        raise ValueError("The driver for PostgreSQL is included: start with postgresql://.")
    for name, value in parse_qsl(parts.query, keep_blank_values=True):
        if name.lower() not in _URL_OPTIONS:
            raise ValueError(f"The address cannot have {name}. Its options are: {', '.join(_URL_OPTIONS)}.")
        # ODBC would load a `driver` that is a path, and read more options after a semicolon.
        if name != "sslrootcert" and not re.fullmatch(r"[\w .-]+", value):
            raise ValueError(f"The option {name} takes only letters, digits, spaces, dots and hyphens.")


class Operation(Options):
    optional: list[str] = Field(
        [], title="Optional parameters", description="These are NULL in a call that leaves them out."
    )

    @property
    def sql(self) -> str:
        raise NotImplementedError

    @model_validator(mode="after")
    def _optional_ones_are_used(self) -> Self:
        if unused := set(self.optional) - set(statements.parameters(self.sql)):
            raise ValueError(f"The SQL has no :{min(unused)}.")
        return self


class Query(Operation):
    query: Annotated[str, AfterValidator(statements.check_query)] = Field(
        title="Query", description="One SELECT. Write an argument as :name.", json_schema_extra=MULTILINE
    )
    max_rows: int = Field(
        1000,
        ge=1,
        le=100_000,
        title="Row cap",
        description="A longer result is an error. With a cursor, the rest waits for the next run.",
    )
    cursor: str = Field(
        "", title="Cursor column", description="A growing id or time. Each run then gives only new rows."
    )
    key: list[str] = Field(
        [],
        title="Key columns",
        description="They tell apart rows with the same cursor. Needed with a cursor.",
    )
    start_at: int | Decimal | str | None = Field(
        None, title="Start at", description="The lowest cursor value to collect. Changing it starts over."
    )
    late_seconds: int = Field(
        300,
        ge=0,
        le=7 * 86400,
        title="Wait for late rows (seconds)",
        description="How long after a newer row an older one may still appear.",
    )

    @property
    def sql(self) -> str:
        return self.query

    @model_validator(mode="after")
    def _cursor_is_complete(self) -> Self:
        if bool(self.cursor) != bool(self.key) or (self.start_at is not None and not self.cursor):
            raise ValueError("Polling needs both `cursor` and `key`, such as changed_at and [id].")
        if self.cursor and statements.parameters(self.query):
            raise ValueError(
                "A query with a cursor takes no :parameters. The hub adds the cursor's condition."
            )
        return self


class Change(Operation):
    statement: Annotated[str, AfterValidator(statements.check_statements)] = Field(
        title="Statement",
        description="Write an argument as :name. Several statements share one transaction.",
        json_schema_extra=MULTILINE,
    )
    expected_rows: int | None = Field(
        None,
        ge=0,
        title="Expected rows",
        description="If any other number of rows changes, all is rolled back as a Business Error.",
    )

    @property
    def sql(self) -> str:
        return self.statement
