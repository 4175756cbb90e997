import pytest
from django.db import connections

from integrations.database import DatabaseThreads
from tests.programs import eventually


@pytest.mark.django_db(transaction=True)
async def test_closing_the_threads_closes_their_sessions():
    def connected():
        connections["default"].ensure_connection()
        return connections["default"]

    threads = DatabaseThreads(1, "test")
    session = await threads(connected)
    assert session.connection is not None
    threads.close()
    eventually(lambda: session.connection is None, seconds=5)
