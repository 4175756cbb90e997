import sqlite3
from contextlib import closing
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError
from django.db import connection

from audit.log import TERMINAL, record
from integrations import installation
from integrations.management.base import HubCommand
from integrations.secrecy import vault
from integrations.storage import embedded
from integrations.storage.embedded import DATABASE
from integrations.storage.moving import copy_everything


class Command(HubCommand):
    help = "Move the stopped hub's SQLite database into the empty PostgreSQL database at DATABASE_URL."
    prepares_installation = False  # that would make new keys where the old ones are missing

    def handle(self, **options: Any) -> None:
        if connection.vendor != "postgresql":
            raise CommandError("Set DATABASE_URL to the new, empty PostgreSQL database, then run this again.")
        if not DATABASE.exists():
            raise CommandError(f"There is nothing to move: {DATABASE} does not exist.")
        with embedded.hub_stopped("before moving its database"):
            try:
                with closing(embedded.connect(DATABASE)) as source:
                    source.executescript("PRAGMA locking_mode=EXCLUSIVE; BEGIN EXCLUSIVE")  # commands too
                    _check(source)
                    installation.prepare()
                    copy_everything(source, self._report)
            except sqlite3.DatabaseError as error:
                raise CommandError(f"Nothing was moved: {DATABASE} cannot be read ({error}).") from None
            # Or a start without DATABASE_URL would send the waiting messages a second time.
            kept = DATABASE.rename(DATABASE.with_name("moved-to-postgres.sqlite3"))
        record(TERMINAL, "moved_to_postgres")
        self.stdout.write(f"Moved. Start the hub with this DATABASE_URL. The old database is kept as {kept}.")

    def _report(self, table: str, rows: int) -> None:
        if rows:
            self.stdout.write(f"{rows:>12,}  {table}")


def _check(source: sqlite3.Connection) -> None:
    vault.check_proof(embedded.key_proof(source), settings.CMS_KEYS_DIR, "Put its keys folder back first.")
    applied, known = embedded.migrations(source), embedded.known_migrations()
    apps = {app for app, _ in applied}  # PostgreSQL has the queue engine's tables besides
    if applied != {(app, name) for app, name in known if app in apps}:
        raise CommandError("Another release wrote the SQLite database. Start this release on it once first.")
