import asyncio
import os
import sqlite3
from contextlib import closing
from dataclasses import replace
from decimal import Decimal
from urllib.parse import urlsplit

import psycopg
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from integrations import exact_json
from integrations.connectors.base import Endpoint, Login, Options
from integrations.connectors.failures import Business, Offline, Permanent, Temporary, Unknown, Unsendable
from integrations.connectors.sql import backends, polling, statements
from integrations.connectors.sql.connector import SqlConnector
from integrations.connectors.sql.declarations import Change, Query
from tests.connectors.device_servers import prepared
from tests.connectors.suite import SECRET, ConnectorSuite, Wire, steps_of
from tests.programs import soon

STOCK = """
drop table if exists stock;
create table stock (id integer primary key, material text not null, quantity numeric, changed timestamp);
insert into stock values (1, '007', 1.5, '2027-01-01 08:00:00'), (2, 'B', 20, '2027-01-01 08:00:00');
"""
ADD = "insert into stock values (:id, :material, :quantity, null)"
ENDLESS = "with recursive n(i) as (select 1 union all select i + 1 from n) select {} from n"


def new_connector(url, timeout=20, login=None):
    return SqlConnector(Endpoint(url, timeout, Options(), login))


def query(sql, arguments=None, **fields):
    return prepared(SqlConnector, {"query": sql} | fields, arguments, collects=True)


def change(sql, arguments=None, **fields):
    return prepared(SqlConnector, {"statement": sql} | fields, arguments)


class Database:
    def __init__(self, url, connect):
        self.url, self.connect, self.connector, self.state = url, connect, new_connector(url), {}
        self.run(STOCK)

    def run(self, script):
        with closing(self.connect()) as connection:
            getattr(connection, "executescript", connection.execute)(script)
            connection.commit()

    async def send(self, request):
        return (await self.connector.send(request, "message")).body

    async def ids(self):
        return [row["id"] for row in await self.send(query("select id from stock order by id"))]

    async def poll(self, **fields):
        request = query("select * from stock -- all", **{"cursor": "changed", "key": ["id"]} | fields)
        reply, state = await self.connector.send_with_state(request, "message", self.state)
        self.state = exact_json.load_stored(exact_json.dumps(state))
        return sorted(row["id"] for row in reply.body)


@pytest.fixture(scope="module")
def erp_url(postgres):
    url = postgres.new_database()
    with psycopg.connect(url) as connection:
        connection.execute(f"create role clerk superuser login password '{SECRET}'")
    return url


@pytest.fixture
async def erp(erp_url):
    database = Database(erp_url, lambda: psycopg.connect(erp_url))
    yield database
    await database.connector.close()


@pytest.fixture
async def lite(settings, tmp_path):
    settings.CMS_FILE_ROOTS = [tmp_path / "root"]
    (tmp_path / "root").mkdir()
    database = Database("sqlite:///stock.db", lambda: sqlite3.connect(tmp_path / "root/stock.db"))
    yield database
    await database.connector.close()


@pytest.fixture(params=["postgresql", "sqlite"])
def either(request, erp, lite):
    return erp if request.param == "postgresql" else lite


class TestSql(ConnectorSuite):
    timeouts = (Offline,)  # the transaction is begun first

    @pytest.fixture
    def server_port(self, postgres, erp):
        self.database = urlsplit(erp.url).path
        return postgres.port

    def connector(self, port, timeout, secret):
        return new_connector(
            f"postgresql://127.0.0.1:{port}{self.database}", timeout, Login("password", secret, "clerk")
        )

    def good_request(self, connector):
        return change("update stock set quantity = quantity + :more where id = 1", {"more": 1})

    def refused_request(self, connector):
        return change(ADD, {"id": 1, "material": "again", "quantity": 0})

    def assert_success(self, reply):
        assert reply.body == {"rows_changed": 1}


async def test_arguments_stay_data(either):
    text = "x'; drop table stock; -- :id %s"
    await either.send(change(ADD, {"id": 3, "material": text, "quantity": Decimal("0.1")}))
    sql = "select quantity, ' :no; 100%' as note from stock where material = :material"
    assert await either.send(query(sql, {"material": text})) == [
        {"quantity": Decimal("0.1"), "note": " :no; 100%"}
    ]


async def test_a_list_follows_in_and_an_optional_parameter_is_null(either):
    sql = "select id from stock where id in :ids and quantity >= coalesce(:least, 0)"
    assert await either.send(query(sql, {"ids": [1, 9]}, optional=["least"])) == [{"id": 1}]
    assert await either.send(query(sql, {"ids": [1, 2], "least": Decimal("1.6")})) == [{"id": 2}]
    with pytest.raises(Unsendable, match="must be a list"):
        query(sql, {"ids": 1, "least": 0})
    with pytest.raises(ValueError, match="least must be a parameter"):
        SqlConnector.check_operation(Query(query=sql), {"ids"}, "")


async def test_digits_and_dates_are_not_changed(erp, monkeypatch):
    monkeypatch.setenv("PGTZ", "America/Sao_Paulo")
    given = {"long": Decimal("1234567891011.1213141"), "big": 7615917337495251231, "day": "1975-05-11"}
    sql = """select :long::numeric long, :big::bigint big, :day::date as day,
        timestamp '2027-03-28 02:30' naive, timestamptz '2027-01-01 12:00Z' aware,
        '{"n": 0.12345678901234567890}'::jsonb doc, interval '1 month' span"""
    (row,) = await erp.send(query(sql, given))
    assert row == given | {
        "naive": "2027-03-28T02:30:00",
        "aware": "2027-01-01T09:00:00-03:00",
        "doc": {"n": Decimal("0.12345678901234567890")},
        "span": "1 mon",
    }


@pytest.mark.parametrize(
    "sql",
    [
        "delete from stock",
        "select 1; select 2",
        "with d as (delete from stock returning *) select * from d",
        "-- no",
    ],
)
def test_a_collector_that_would_write_is_refused_when_saved(sql):
    with pytest.raises(ValidationError, match="A Collector"):
        Query(query=sql)


def test_a_delivery_cannot_end_its_own_transaction():
    with pytest.raises(ValidationError, match="Leave out COMMIT"):
        Change(statement="delete from stock; commit")


async def test_the_database_itself_keeps_a_collector_from_writing(erp, lite):
    erp.run("create or replace function wipe() returns int language sql as 'delete from stock returning 1'")
    for sql in ("select wipe()", "select set_config('transaction_read_only', 'off', true), wipe()"):
        with pytest.raises(Permanent, match="answered 25"):
            await erp.send(query(sql))
    with pytest.raises(Permanent, match="readonly"):
        await lite.send(query("select 1") | {"query": "delete from stock returning id"})
    assert await erp.ids() == await lite.ids() == [1, 2]


async def test_a_result_over_the_cap_is_an_error_and_is_never_read_whole(either):
    assert len(await either.send(query("select * from stock", max_rows=2))) == 2
    with pytest.raises(Permanent, match="cap of 1000 rows"):
        await either.send(query(ENDLESS.format("i")))


async def test_a_result_too_large_for_a_message_is_an_error(erp):
    with pytest.raises(Permanent, match="cap of 10 MB"):
        await erp.send(query("select repeat('x', 4000000) from generate_series(1, 3)"))


async def test_two_columns_of_one_name_are_an_error(either):
    with pytest.raises(Permanent, match="2 columns named id"):
        await either.send(query("select id, material as id from stock"))


async def test_a_slow_statement_is_cancelled_and_changes_nothing(either):
    hurried = new_connector(either.url)
    await steps_of(hurried)
    hurried.endpoint = replace(hurried.endpoint, timeout=0.5)
    with pytest.raises(Temporary):
        await hurried.send(change(f"delete from stock; {ENDLESS.format('count(*)')}"), "message")
    await hurried.close()
    assert await either.send(change("update stock set quantity = 0")) == {"rows_changed": 2}


async def test_a_list_of_rows_is_written_whole_or_not_at_all(either):
    rows = [{"id": each, "material": "M", "quantity": 1} for each in (3, 4, 1)]
    with pytest.raises(Permanent, match=r"(?i)unique"):
        await either.send(change(ADD, rows))
    assert await either.ids() == [1, 2]
    reply = await either.send(change(f"{ADD} returning id", rows[:2]))
    assert reply == {"rows_changed": 2, "rows": [{"id": 3}, {"id": 4}]}


async def test_an_unexpected_number_of_rows_is_rolled_back(either):
    with pytest.raises(Business, match="2 rows, not 1"):
        await either.send(change("delete from stock", expected_rows=1))
    assert await either.ids() == [1, 2]


async def test_a_procedure_can_answer_and_refuse(erp):
    erp.run(
        """create or replace procedure take(wanted numeric, inout rest numeric) language plpgsql as $$ begin
        update stock set quantity = quantity - wanted where id = 2 returning quantity into rest;
        if rest < 0 then raise 'Not enough stock.'; end if; end $$"""
    )
    with pytest.raises(Business, match=r"^Not enough stock\.$"):
        await erp.send(change("call take(:wanted, null)", {"wanted": 21}))
    assert (await erp.send(change("call take(:wanted, null)", {"wanted": 5})))["rows"] == [{"rest": 15}]


async def test_a_connection_lost_during_the_commit_is_unknown(erp, postgres):
    erp.run(
        """create or replace function linger() returns trigger language plpgsql as
        'begin perform pg_advisory_xact_lock(1); return null; end';
        create constraint trigger slow after delete on stock initially deferred
        for each row execute function linger()"""
    )
    wire = Wire(postgres.port)
    await wire.plug()
    connector = new_connector(erp.url.replace(str(postgres.port), str(wire.port)))
    with erp.connect() as holder:
        holder.execute("select pg_advisory_xact_lock(1)")
        sending = asyncio.create_task(connector.send(change("delete from stock"), "message"))
        await soon(lambda: holder.execute("select from pg_locks where not granted").rowcount)
        await wire.unplug()
        with pytest.raises(Unknown, match="during the commit"):
            await sending
    await connector.close()


async def test_polled_rows_that_share_a_time_come_once_each(either):
    either.run("insert into stock values (3, 'C', 1, '2027-01-01 08:00:00')")
    pages = [await either.poll(max_rows=2, late_seconds=0) for _ in range(3)]
    assert sorted(pages[0] + pages[1]) == [1, 2, 3] and pages[2] == []
    either.run("insert into stock values (0, 'D', 1, '2027-01-01 08:00:00')")
    assert await either.poll(late_seconds=0) == [0]
    either.run("update stock set changed = '2027-01-01 09:00:00' where id = 1")
    assert [await either.poll(late_seconds=0) for _ in range(3)] == [[1], [], []]


async def test_a_row_that_appears_late_is_collected(either):
    assert [await either.poll(), await either.poll()] == [[1, 2], []]
    either.run("insert into stock values (3, 'C', 1, '2027-01-01 07:59:00')")
    assert [await either.poll(), await either.poll()] == [[3], []]


async def test_postgresql_waits_for_an_open_transaction_however_late(erp):
    with erp.connect() as slow:
        slow.execute("insert into stock values (3, 'C', 1, '2027-01-01 07:00:00')")
        assert [await erp.poll(late_seconds=0) for _ in range(3)] == [[1, 2], [], []]
    assert [await erp.poll(late_seconds=0) for _ in range(2)] == [[3], []]


async def test_a_backlog_comes_in_pages_and_settled_rows_are_forgotten(either, monkeypatch):
    monkeypatch.setattr(polling, "MAX_REMEMBERED", 40)
    either.run("insert into stock values " + ",".join(f"({n}, 'M', 1, null)" for n in range(3, 101)))
    collected = []
    while page := await either.poll(cursor="id", start_at=2, max_rows=10, late_seconds=0):
        collected += page
    assert collected == list(range(2, 101))


async def test_a_key_that_does_not_tell_rows_apart_is_an_error(either):
    with pytest.raises(Permanent, match="same cursor and `key`"):
        await either.poll(key=["changed"])


@pytest.mark.django_db
async def test_the_hubs_own_database_is_refused_under_any_name(lite, settings):
    own = settings.DATABASES["default"]
    if "sqlite" in own["ENGINE"]:
        os.link(own["NAME"], settings.CMS_FILE_ROOTS[0] / "twin.db")
        with pytest.raises(ValueError, match="CMS_FILE_ROOTS"):
            SqlConnector.check_url(f"sqlite:///{own['NAME']}")
        connector = new_connector("sqlite:///twin.db")
    else:
        login = Login("password", own["PASSWORD"], own["USER"])
        connector = new_connector(f"postgresql://localhost:{own['PORT'] or 5432}/{own['NAME']}", login=login)
    with pytest.raises(Permanent, match="hub's own database"):
        await connector.send(query("select * from auth_user"), "message")
    await connector.close()


async def test_sqlite_reaches_no_file_outside_the_roots(lite, tmp_path):
    outside = tmp_path / "outside.db"
    with pytest.raises(Permanent, match="attached"):
        await lite.send(change("attach :path as other", {"path": str(outside)}))
    assert not outside.exists()
    (tmp_path / "root/stock.db").rename(outside)
    with pytest.raises(Offline, match="no file"):
        await lite.ids()
    (tmp_path / "root/stock.db").symlink_to(outside)
    with pytest.raises(Permanent, match="CMS_FILE_ROOTS"):
        await lite.ids()


async def test_the_hubs_own_password_is_never_lent(erp, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", SECRET)
    connector = new_connector(erp.url.replace("postgres@", "clerk@"))
    with pytest.raises(Offline, match="no password"):
        await steps_of(connector)
    await connector.close()


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://u:p@db/x",
        "postgresql://db/x?host=other",
        "postgresql:///x",
        "duckdb://db/x",
        "sqlite://",
        "mssql+pyodbc://db/x?driver=/tmp/any.so",
    ],
)
def test_an_address_cannot_hold_a_password_or_name_another_host(url):
    with pytest.raises(ValueError):
        SqlConnector.check_url(url)


async def test_another_database_is_served_by_sqlalchemy_alone(erp, monkeypatch):
    """PostgreSQL stands in for it, without the code that is its own."""
    monkeypatch.setattr(backends, "PostgreSQL", backends.Backend)
    await erp.send(change(ADD, {"id": 3, "material": "C", "quantity": 1}))
    assert type(erp.connector._backend) is backends.Backend
    assert await erp.poll(cursor="id") == [1, 2, 3]
    with pytest.raises(Permanent, match="unique"):
        await erp.send(change(ADD, {"id": 3, "material": "C", "quantity": 1}))
    read_only = await erp.send(query("select current_setting('transaction_read_only') as mode"))
    assert read_only == [{"mode": "on"}]


async def test_a_missing_driver_is_named():
    with pytest.raises(Offline, match=r"mysql\+absent is not installed"):
        await steps_of(new_connector("mysql+absent://127.0.0.1/erp"))


@given(st.text(":;'\"\\-/*$%ab \n"))
def test_nothing_in_a_string_is_a_parameter_or_ends_a_statement(text):
    sql = "select '{}', :real".format(text.replace("'", "''"))
    assert len(statements.split(sql)) == 1 and statements.parameters(sql) == ["real"]


def test_postgresql_is_verified_unless_it_is_local_or_the_address_says_otherwise():
    assert backends.tls_options(["127.0.0.1", "192.0.2.1"], {})["sslmode"] == "verify-full"
    assert backends.tls_options(["192.0.2.1"], {"sslmode": "disable"}) == {"sslmode": "disable"}
    assert backends.tls_options(["127.0.0.1"], {}) == {}
