import sqlite3
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError
from django.db import connection

from audit.log import TERMINAL, record
from integrations.management.base import HubCommand
from integrations.secrecy import vault
from integrations.secrecy.key_files import copy_keys
from integrations.storage import embedded


class Command(HubCommand):
    help = "Copy the embedded database to a new file, while the hub runs. The keys are kept apart."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="Must not exist yet.")
        parser.add_argument("--keys", type=Path, metavar="FOLDER", help="Also copy the keys to this folder.")

    def handle(self, file: Path, keys: Path | None, **options: Any) -> None:
        if connection.vendor != "sqlite":
            raise CommandError(f"Back up PostgreSQL with pg_dump, and copy {settings.CMS_KEYS_DIR}.")
        if file.exists():
            raise CommandError(f"{file} exists already. Name a new file.")
        try:
            if keys:
                _refuse_to_overwrite_other_keys(keys)
            file.parent.mkdir(parents=True, exist_ok=True)
            embedded.snapshot(embedded.DATABASE, file)
            if keys:  # afterwards, so that they include a key rotated in meanwhile
                copy_keys(settings.CMS_KEYS_DIR, keys)
        except (OSError, sqlite3.Error) as error:
            raise CommandError(f"The backup failed: {error}") from None
        record(TERMINAL, "backed_up", detail=f"{file.name}, with the keys" if keys else file.name)
        self.stdout.write(f"Backed up to {file} ({file.stat().st_size / 1e6:.1f} MB).")
        self.stdout.write(
            f"It opens only with the keys, now copied to {keys}. Keep them apart from it."
            if keys
            else f"It opens only with the keys in {settings.CMS_KEYS_DIR}, which it does not hold. "
            "Keep a copy of that folder in another place (--keys FOLDER makes one)."
        )


def _refuse_to_overwrite_other_keys(folder: Path) -> None:
    there = {key for file in folder.glob("*.key") for key in file.read_text().split()}
    if not there <= set(vault.key_material()):
        raise CommandError(f"{folder} holds keys that this hub does not have. Name another folder.")
