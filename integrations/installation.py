"""Brings a data folder and its database to a usable state, or says clearly why not."""

import os

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from integrations.models import Installation
from integrations.secrecy import vault

_SETUP_LOCK = 0x434D53


def prepare() -> None:
    """Safe to call from several processes at once."""
    try:
        connection.ensure_connection()
    except OperationalError as error:
        raise ImproperlyConfigured(f"The database cannot be opened: {error}") from None
    with FileLock(settings.CMS_DATA_DIR / "setup.lock"), connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("SELECT pg_advisory_lock(%s)", [_SETUP_LOCK])
        else:
            os.chmod(connection.settings_dict["NAME"], 0o600)
        try:
            executor = MigrationExecutor(connection)
            if executor.migration_plan(executor.loader.graph.leaf_nodes()):
                call_command("migrate", verbosity=0)
            _check_keys()
        finally:
            if connection.vendor == "postgresql":
                cursor.execute("SELECT pg_advisory_unlock(%s)", [_SETUP_LOCK])


def _check_keys() -> None:
    if proof := Installation.load().key_proof:
        advice = "Put back the keys folder that this database was created with."
        vault.check_proof(proof, settings.CMS_KEYS_DIR, advice)
    else:
        Installation.objects.update_or_create(id=1, defaults={"key_proof": vault.make_proof()})
