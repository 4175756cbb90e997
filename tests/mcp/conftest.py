import pytest

from tests import factories


@pytest.fixture
def link(hub, destination):
    return factories.connection(destination.url)


@pytest.fixture
def key(link):
    return factories.api_key()
