"""Times every admin screen on 2,000 tools and a million messages: python -m benchmarks.admin_screens

It runs Django's whole request stack in this process, on SQLite, with no network and no browser.
"""

import argparse
import os
import random
import statistics
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta

import django

LIMIT_MS = 300
RUNS = 5
APPLICATIONS = 20
DAYS = 30
# Status, reason, share. The newest messages are a backlog instead.
OUTCOMES = [
    ("done", "", 960),
    ("error", "rejected", 20),
    ("business_error", "", 15),
    ("cancelled", "expired", 4),
    ("error", "outcome_unknown", 1),
]


def configure(tools):
    from django.contrib.auth.models import User
    from django.db import transaction

    from integrations.models import Definition
    from tests import factories

    with transaction.atomic():
        links = [factories.connection(application=f"APP{number:02}") for number in range(APPLICATIONS)]
        for number in range(tools):
            make = factories.collector if number % 3 == 0 else factories.delivery
            make(links[number % APPLICATIONS], f"TOOL_{number:04}", tool=True)
        factories.api_key("agent")
        User.objects.create_superuser("root")
        one = Definition.objects.first().interface
        factories.user("bounded", ["view_message", "view_mcp_servers", "approve_message"], [one])


def messages(count, waiting, definitions):
    """Every tool is as busy as any other, which is the worst case for the charts."""
    from integrations.pipeline.rows import Row, new_uid, stamp

    chance, now = random.Random(1), time.time()
    for number in range(count):
        moment = now - DAYS * 86400 * (1 - number / count)
        definition, tool = chance.choice(definitions)
        status, reason, _ = chance.choices(OUTCOMES, [outcome[2] for outcome in OUTCOMES])[0]
        if number >= count - waiting:
            status, reason = "destination_offline", ""
        payload = f'{{"order":"WO-{number:07}","material":"000000000007511093","quantity":{number % 500}}}'
        origin, tool = ("mcp", tool) if number % 2 else ("rest", "")
        when = stamp(moment)
        known = (new_uid(moment), definition, origin, "credential:1", "agent", tool, False, payload, status)
        yield Row(*known, when, when, reason=reason, attempts=1)


def seed(count, waiting):
    from django.db import connection, transaction
    from msgspec.structs import astuple

    from integrations.models import Definition
    from integrations.pipeline.rows import Row

    rows = messages(count, waiting, list(Definition.objects.values_list("pk", "tool_name")))
    columns, failed = Row.__struct_fields__, "sum(status IN ('error', 'business_error'))"
    database = connection.connection
    database.execute("PRAGMA cache_size = -500000")
    with transaction.atomic():
        database.executemany(
            f"INSERT INTO integrations_message ({','.join(columns)}) VALUES ({','.join('?' * len(columns))})",
            map(astuple, rows),
        )
        for statement in (
            """integrations_attempt
            (message_id, number, started_at, finished_at, outcome, detail, request, reply)
            SELECT uid, 1, created_at, created_at, 'done', '', '{"method":"POST","body":' || payload || '}',
            '{"status":200,"body":{"document":"49' || id || '"}}' FROM integrations_message""",
            f"""integrations_traffic (hour, definition_id, messages, failures)
            SELECT substr(created_at, 1, 13) || ':00:00', definition_id, count(*), {failed}
            FROM integrations_message GROUP BY 1, 2""",
            f"""integrations_toolusage
            (definition_id, caller, caller_name, calls, failures, last_used_at, last_failed)
            SELECT definition_id, caller, caller_name, count(*), {failed}, max(created_at), 0
            FROM integrations_message NOT INDEXED WHERE tool != '' GROUP BY 1""",
            """audit_auditentry (at, actor, via, action, target_type, target_id, target, detail)
            SELECT created_at, 'root', 'admin', 'message_retried', 'integrations.Message', id, uid, ''
            FROM integrations_message WHERE id % 10 = 0""",
        ):
            database.execute(f"INSERT INTO {statement}")
    connection.close()


def screens():
    """Each as (user, address): the menu, each list's first row, and the Messages screen's hard cases."""
    from django.contrib import admin
    from django.contrib.auth.models import User
    from django.test import RequestFactory
    from django.urls import reverse

    from cms.menu import menu_for
    from integrations.admin.base import ConfigAdmin
    from integrations.models import Message

    request = RequestFactory().get("/")
    request.user = User.objects.get(username="root")
    paths = [item["link"] for group in menu_for(request) for item in group["items"]]
    admin.autodiscover()
    for model, screen in admin.site._registry.items():
        if isinstance(screen, ConfigAdmin) and (row := model._default_manager.first()):
            paths += [screen.url("change", row.pk), screen.url("history", row.pk)]
    oldest, listed = Message.objects.earliest("pk"), reverse("admin:integrations_message_changelist")
    long_ago = f"{datetime.now(UTC) - timedelta(DAYS - 2):%Y-%m-%dT%H:%M}"
    queries = [
        *(
            f"status={status}"
            for status in ("done", "failed", "pending", "retrying", "outcome_unknown", "held")
        ),
        *("application=APP01", f"definition={oldest.definition_id}", "application=APP01&status=error"),
        *("origin=mcp", "origin=admin", "period=1h", "period=30d", f"until={long_ago}", "before=5000"),
        *("q=WO-0000007", "q=WO-0000007&replies=on", "q=WO-0000007&application=APP01"),
    ]
    paths += [f"{listed}?{query}" for query in queries]
    paths += [f"{listed}{oldest.uid}/change/", "/admin/?span=7d", "/admin/audit/auditentry/?action=sign_ins"]
    request.user = User.objects.get(username="bounded")
    bounded = [item["link"] for group in menu_for(request) for item in group["items"]]
    bounded.append(f"{listed}?status=failed")
    return [("root", path) for path in paths] + [("bounded", path) for path in bounded]


def measure(name, path):
    from django.contrib.auth.models import User
    from django.db import connection
    from django.test import Client
    from django.test.utils import CaptureQueriesContext

    client, times = Client(headers={"host": "localhost"}), []
    client.force_login(User.objects.get(username=name))
    with CaptureQueriesContext(connection) as queries:
        status = client.get(path, follow=True).status_code
    asked = len(queries)
    assert status == 200, f"{path} answered {status}"
    for _ in range(RUNS):
        began = time.perf_counter()
        client.get(path, follow=True)
        times.append((time.perf_counter() - began) * 1000)
    return statistics.median(times), asked


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=1_000_000)
    parser.add_argument("--waiting", type=int, default=20_000, help="how many of them are a backlog")
    parser.add_argument("--tools", type=int, default=2000)
    parser.add_argument("--keep", metavar="FOLDER", help="seed this folder once, and use it again")
    parser.add_argument("--only", default="", help="time only the addresses that contain this")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(CMS_DATA_DIR=options.keep or scratch, DJANGO_SETTINGS_MODULE="cms.settings")
        os.environ.update(DATABASE_URL="", REDIS_URL="", CMS_PUBLIC_URL="")
        django.setup()
        from integrations import installation
        from integrations.models import Application

        installation.prepare()
        if not Application.objects.exists():
            print(f"Seeding {options.tools:,} tools and {options.messages:,} messages…", file=sys.stderr)
            configure(options.tools)
            seed(options.messages, options.waiting)
        print(f"| Screen | User | Median of {RUNS}, ms | Queries |\n|---|---|--:|--:|")
        slowest = 0
        for name, path in screens():
            if options.only in path:
                milliseconds, queries = measure(name, path)
                slowest = max(slowest, milliseconds)
                print(f"| `{path}` | {name} | {milliseconds:.0f} | {queries} |", flush=True)
    print(f"\nThe slowest took {slowest:.0f} ms; the limit is {LIMIT_MS}.")
    return slowest >= LIMIT_MS


if __name__ == "__main__":
    sys.exit(main())
