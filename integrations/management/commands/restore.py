import sqlite3
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.exceptions import ImproperlyConfigured
from django.core.management.base import CommandError
from django.db import connection

from integrations.management.base import HubCommand
from integrations.storage.restoring import restore


class Command(HubCommand):
    help = "Replace the embedded database with a backup. The database it replaces is kept."
    prepares_installation = False  # what is there may be damaged, or have lost its keys

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument(
            "--keys", type=Path, metavar="FOLDER", help="The backup's keys, if this data folder lacks them."
        )
        parser.add_argument(
            "--resume",
            action="store_true",
            help="Send the backup's waiting messages at once. Only if the hub has not run since the backup.",
        )

    def handle(self, file: Path, keys: Path | None, resume: bool, **options: Any) -> None:
        if connection.vendor != "sqlite":
            raise CommandError("Restore PostgreSQL with pg_restore, and put the keys folder back.")
        if not file.is_file():
            raise CommandError(f"There is no file {file}.")
        try:
            restored = restore(file, keys, hold=not resume)
        except ImproperlyConfigured as error:
            raise CommandError(str(error)) from None
        except (OSError, sqlite3.Error) as error:
            raise CommandError(f"The restore failed: {error}") from None
        self.stdout.write(f"Restored {file}.")
        if restored.set_aside:
            self.stdout.write(f"What it replaced is in {restored.set_aside}.")
        if restored.held:
            self.stdout.write(
                f"Set offline: {', '.join(restored.held)}. Their waiting messages may have been sent since "
                "the backup. Cancel those that were, under Messages, then clear Offline on each Application."
            )
