import pytest

from tests import factories
from tests.configuration.agent import Agent, engineer, switch_on


@pytest.fixture
def agent(hub):
    switch_on()
    return Agent(hub, engineer())


@pytest.fixture
def link(destination):
    return factories.connection(destination.url)
