"""What the queue does again and again must not read the backlog, whatever the planner knows of it."""

import re
import time
from contextlib import contextmanager
from datetime import timedelta

import pytest
from django.db import connection
from django.db.models import Q
from django.utils import timezone

from integrations import revision
from integrations.database import BY_INDEX_ONLY
from integrations.models import Message
from integrations.pipeline import guards, lane, outages, recovery, states, withdrawal
from integrations.pipeline.changes import Change, Claim, commit
from integrations.pipeline.refusals import Refused
from integrations.pipeline.rows import Row, stamp
from tests import factories
from tests.message_rows import message

HALF = 10_000
STEPS_A_ROW = 3  # the fewest that SQLite's machine takes to pass over one


@contextmanager
def rows_read(results, name):
    if connection.vendor == "sqlite":
        steps = []
        connection.connection.set_progress_handler(lambda: steps.append(None), 100)
        yield
        connection.connection.set_progress_handler(None, 0)
        results[name] = len(steps) * 100 // STEPS_A_ROW
        return
    counter = "select seq_tup_read + idx_tup_fetch from pg_stat_xact_user_tables where relname = %s"
    before = run(counter, Message._meta.db_table)
    yield
    results[name] = run(counter, Message._meta.db_table) - before


@contextmanager
def by_index_only():
    """As on the threads of the journal and of the periodic jobs."""
    if connection.vendor == "postgresql":
        run(BY_INDEX_ONLY)
    yield
    if connection.vendor == "postgresql":
        run(re.sub(r"SET (\w+) = off", r"RESET \1", BY_INDEX_ONLY))


def run(sql, *values):
    with connection.cursor() as cursor:
        cursor.execute(sql, values)
        return cursor.fetchone()[0] if cursor.description else None


def add_copies(template, count, lines=1):
    """Of a stored message, dealt out to the lines if it has one."""
    table = Message._meta.db_table
    varied = {"uid": "uid || n", "line": f"line || (n %% {lines})"}
    run(
        f"WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {count}) "
        f"INSERT INTO {table} ({', '.join(Row.__struct_fields__)}) "
        f"SELECT {', '.join(varied.get(name, name) for name in Row.__struct_fields__)} "
        f"FROM numbers, {table} WHERE id = %s",
        template.pk,
    )
    template.delete()


def half_drained_backlog(delivery, lines, analysed):
    def analyse(moment):
        if analysed == moment:
            run(f"ANALYZE {Message._meta.db_table}")

    add_copies(message(delivery, uid="old"), HALF // 10)
    analyse("before the backlog")
    times = {"due_at": timezone.now(), "expires_at": timezone.now() + timedelta(hours=1)}
    add_copies(message(delivery, "queued", uid="new", line="line", **times), 2 * HALF, lines)
    analyse("at its peak")
    ids = list(Message.objects.filter(status="queued").order_by("pk").values_list("pk", flat=True))
    Message.objects.filter(pk__lt=ids[HALF]).update(status="done", line=None, due_at=None, expires_at=None)
    Message.objects.filter(pk__in=ids[HALF : HALF + lines]).update(has_turn=True)
    Message.objects.filter(pk=ids[-1]).update(expires_at=timezone.now())
    analyse("now")


# The hub never analyses SQLite. PostgreSQL does so by itself, at moments of its own.
MOMENTS = ["never", *["before the backlog", "at its peak", "now"] * (connection.vendor == "postgresql")]


@pytest.mark.parametrize("analysed", MOMENTS)
@pytest.mark.parametrize("lines", [1, 50])
def test_no_step_of_the_queue_reads_the_backlog(db, monkeypatch, lines, analysed):
    link = factories.connection()
    delivery = factories.delivery(link)
    factories.delivery(link, "IDLE")
    half_drained_backlog(delivery, lines, analysed)
    read, now = {}, time.time()

    with rows_read(read, "look"):
        assert len(lane.next_due()) == 1
    with rows_read(read, "expire"), by_index_only():
        withdrawal.expire()
    assert Message.objects.filter(reason="expired").count() == 1
    with rows_read(read, "mark waiting"), by_index_only():
        outages.mark_waiting()
    with rows_read(read, "claim"), by_index_only():
        claim = Claim([delivery.pk], 4, revision.read(), "me", stamp(now + 60), stamp(now - 1))
        commit([Change(claim=claim)])
    with rows_read(read, "sweep"):
        assert len(recovery.claimed(Q(deadline__lt=timezone.now()))) == min(lines, 4)
    row = claim.rows[0]
    with rows_read(read, "renew"):
        assert recovery.renew("me", [row.uid]) == {row.uid}
    with rows_read(read, "settle and promote"), by_index_only():
        change = Change(settled=row, left_line=row.line)
        states.finish(row, "done")
        commit([change])
    assert Message.objects.filter(has_turn=True).count() == lines
    row.uid, row.line = "one more", "line0"
    with rows_read(read, "join a line"), by_index_only():
        commit([Change(new=[row])])
    with rows_read(read, "ask whether a line is free"), by_index_only(), pytest.raises(Refused):
        guards.line_is_free(row)
    first = Message.objects.filter(pk=Message.objects.get(has_turn=True, line="line0").pk)
    with rows_read(read, "cancel the first of a line"):
        assert withdrawal.release(first, "cancelled", "by_person") == 1
    monkeypatch.setattr(outages, "BATCH", 10)
    outages.begin(link.pk, "refused")
    with rows_read(read, "mark waiting in an outage"), by_index_only():
        outages.mark_waiting()
    assert Message.objects.filter(status="destination_offline").count() == 10

    assert {name: count for name, count in read.items() if count > HALF // 4} == {}
