import pytest

from tests.ai.scripted import scripted_ai


@pytest.fixture
def ai(db):
    with scripted_ai() as server:
        server.configure()
        yield server
