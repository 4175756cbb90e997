"""A cheap reset after each test that commits.

Django's own truncates every table, and then builds the permissions and Roles again, row by row.
"""

import pytest
from django.db import connection, transaction
from django.test import TransactionTestCase

_UNCHANGING = {"django_content_type", "auth_permission"}


@pytest.fixture(scope="session")
def django_db_setup(django_db_setup, django_db_blocker):
    with django_db_blocker.unblock(), connection.cursor() as cursor:
        names = set(connection.introspection.django_table_names(only_existing=True)) - _UNCHANGING
        migrated = {table: _rows(cursor, table) for table in map(connection.ops.quote_name, names)}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(TransactionTestCase, "_fixture_teardown", lambda case: _restore(migrated))
        yield


def _rows(cursor, table):
    cursor.execute(f"SELECT * FROM {table}")
    return cursor.fetchall()


def _restore(tables):
    with transaction.atomic(), connection.cursor() as cursor:  # foreign keys are checked at the commit
        for table, rows in tables.items():
            cursor.execute(f"DELETE FROM {table}")
            if rows:
                cursor.executemany(f"INSERT INTO {table} VALUES ({', '.join(['%s'] * len(rows[0]))})", rows)
