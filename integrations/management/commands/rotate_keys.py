from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError
from django.db import connection
from filelock import FileLock

from audit.log import TERMINAL, record
from integrations import revision
from integrations.management.base import HubCommand
from integrations.secrecy import vault
from integrations.secrecy.rotation import rotate


class Command(HubCommand):
    help = "Make a new encryption key and encrypt every secret and encrypted message again under it."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--yes", action="store_true", help="PostgreSQL: every running process reads this keys folder."
        )

    def handle(self, yes: bool, **options: Any) -> None:
        if connection.vendor == "postgresql" and not yes:
            raise CommandError(
                f"A process with its own copy of {settings.CMS_KEYS_DIR} could no longer read any secret. "
                "If every running process shares this folder, run again with --yes."
            )
        with FileLock(settings.CMS_KEYS_DIR / "rotation.lock"):
            rotation = rotate()
        revision.bump()  # so that the scan for secrets learns the new key
        record(TERMINAL, "keys_rotated", detail=f"{rotation.rewritten} values")
        self.stdout.write(
            f"{rotation.rewritten} values are now encrypted with the first key in "
            f"{vault.ENCRYPTION_KEY_FILE}.\n"
            "Copy the keys folder again: backups made from now on do not open with the earlier copy."
        )
        if rotation.unreadable:
            places = ", ".join(f"{count} in {column}" for column, count in rotation.unreadable.items())
            raise CommandError(f"No key opens these values, which were left as they are: {places}.")
