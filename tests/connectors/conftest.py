import pytest

pytest.register_assert_rewrite("tests.connectors.suite")


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    from tests.connectors.mosquitto import running_broker  # it imports the suite

    with running_broker(tmp_path_factory.mktemp("mosquitto")) as broker:
        yield broker
