from typing import Any

from django.core.management.base import CommandError
from django.db import connection

from cms import server
from integrations.management.base import HubCommand
from integrations.pipeline import runtime


class Command(HubCommand):
    help = "Run one more queue process, beside `serve`. It needs PostgreSQL."

    def handle(self, *args: Any, **options: Any) -> None:
        if connection.vendor != "postgresql":
            raise CommandError(
                "A worker needs PostgreSQL (DATABASE_URL). With SQLite, `serve` runs the queue."
            )
        connection.close()
        running = runtime.running(server.engine_class())
        server.run_until_stopped(running, "The worker is running.")
