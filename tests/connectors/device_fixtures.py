"""One server of each kind for the whole run, put back as it was for each test."""

import pytest

from tests.connectors.device_servers import in_background


@pytest.fixture(scope="session")
def shared_plc():
    from tests.connectors.plc import Plc

    with in_background(Plc()) as server:
        yield server


@pytest.fixture
def plc(shared_plc):
    shared_plc.reset()
    shared_plc.set(0, [0] * 300)
    return shared_plc


@pytest.fixture(scope="session")
def shared_tank():
    from tests.connectors.ua_server import UaServer

    with in_background(UaServer()) as server:
        yield server


@pytest.fixture
def tank(shared_tank):
    shared_tank.do(shared_tank.reset())
    return shared_tank
