import pytest

from integrations.models import OutboundCredential
from tests import factories
from tests.admin.browser import browser, page  # noqa: F401 - fixtures
from tests.ai.conftest import ai  # noqa: F401 - a fixture
from tests.mcp_client.provider import CLIENT_SECRET, running_provider
from tests.mcp_client.servers import running_warehouse


@pytest.fixture(scope="session")
def shared_warehouse():
    with running_warehouse() as warehouse:
        yield warehouse


@pytest.fixture
def warehouse(shared_warehouse):
    shared_warehouse.reset()
    return shared_warehouse


@pytest.fixture(scope="session")
def shared_provider():
    with running_provider() as provider:
        yield provider


@pytest.fixture
def provider(shared_provider, warehouse):
    shared_provider.reset()
    warehouse.provider, warehouse.accepts = shared_provider.url, shared_provider.accepts
    return shared_provider


@pytest.fixture
def link(warehouse, transactional_db):
    return factories.connection(warehouse.url, "WMS", "stores", "mcp")


@pytest.fixture
def oauth_link(link, warehouse, provider):
    hosts = [f"127.0.0.1:{each.port}" for each in (warehouse, provider)]
    client = OutboundCredential(
        name="wms", kind="oauth2_code", username="hub", secret=CLIENT_SECRET, hosts=hosts
    )
    link.credential = factories.saved(client)
    return factories.saved(link)
