import pytest

from tests.mcp_client.servers import running_warehouse


@pytest.fixture(scope="session")
def shared_warehouse():
    with running_warehouse() as warehouse:
        yield warehouse


@pytest.fixture
def warehouse(shared_warehouse):
    shared_warehouse.reset()
    return shared_warehouse
