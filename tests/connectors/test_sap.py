import asyncio
from decimal import Decimal

import pytest

from integrations.connectors.base import Login
from integrations.connectors.failures import Business, Permanent, Unknown
from integrations.connectors.sap.connector import SapConnector
from tests.connectors.sap_simulator import Sap
from tests.connectors.suite import SECRET, ConnectorSuite
from tests.connectors.web import call, new_connector, prepared, serving

MATERIAL = "000000000007511093"
POST = {"function": "BAPI_GOODSMVT_CREATE"}
system = Sap()


@pytest.fixture(scope="module")
def server_port():
    with serving(system.__call__) as port:
        yield port


@pytest.fixture(autouse=True)
def fresh_system():
    system.reset()


def connect(port, timeout=20, secret=SECRET):
    return new_connector(
        "sap", f"http://127.0.0.1:{port}/zhub", Login("password", secret, "hub"), timeout, client=100
    )


@pytest.fixture
async def sap(server_port):
    connector = connect(server_port)
    yield connector
    await connector.close()


def movement(*message_types):
    return {"GOODSMVT_ITEM": [{"MATERIAL": MATERIAL, "BATCH": kind} for kind in message_types or [None]]}


class TestSap(ConnectorSuite):
    connector = staticmethod(connect)

    def good_request(self, connector):
        return prepared(connector, POST, movement())

    def refused_request(self, connector):
        return prepared(connector, POST, movement("E"))

    def assert_success(self, reply):
        assert reply.body["MATERIALDOCUMENT"] in system.saved


async def test_a_document_is_done_only_after_a_commit_in_the_same_session(sap):
    item = {"MATERIAL": MATERIAL, "ENTRY_QNT": Decimal("1234567891011.121")}
    result = (await call(sap, POST, {"GOODSMVT_ITEM": [item]})).body
    assert system.saved == {
        result["MATERIALDOCUMENT"]: [{"MATERIAL": MATERIAL, "ENTRY_QNT": "1234567891011.121"}]
    }
    assert (result["GOODSMVT_ITEM"], result["RETURN"]) == ([item], [])
    assert system.calls == ["BAPI_GOODSMVT_CREATE", "BAPI_TRANSACTION_COMMIT"]
    assert not system.sessions


@pytest.mark.parametrize("kind", ["E", "A"])
async def test_an_error_row_rolls_back_and_gives_saps_text(sap, kind):
    with pytest.raises(Business, match=f"^Message of type {kind}$"):
        await call(sap, POST, movement("W", kind))
    assert system.calls == ["BAPI_GOODSMVT_CREATE", "BAPI_TRANSACTION_ROLLBACK"]
    assert not system.saved and not system.sessions


async def test_warnings_pass(sap):
    result = (await call(sap, POST, movement("W", "I", "S"))).body
    assert [row["TYPE"] for row in result["RETURN"]] == ["W", "I", "S"]
    assert result["MATERIALDOCUMENT"] in system.saved


async def test_a_dump_is_rolled_back_and_never_committed(sap):
    with pytest.raises(Unknown, match="Runtime error"):
        await call(sap, POST, movement("DUMP"))
    assert system.calls == ["BAPI_GOODSMVT_CREATE", "BAPI_TRANSACTION_ROLLBACK"]


async def test_racing_messages_never_share_a_session(sap):
    calls = (call(sap, POST, movement("E" if index % 2 else "S")) for index in range(20))
    outcomes = await asyncio.gather(*calls, return_exceptions=True)
    assert all(isinstance(outcome, Business) for outcome in outcomes[1::2])
    assert set(system.saved) == {reply.body["MATERIALDOCUMENT"] for reply in outcomes[::2]}


async def test_a_stateless_service_is_never_reported_as_done(sap):
    system.stateful = False
    with pytest.raises(Permanent, match="session-oriented"):
        await call(sap, POST, movement())


@pytest.mark.parametrize(
    ("trouble", "kind", "words"),
    [
        ("hang up", Unknown, "did not confirm the commit"),
        ("session expired", Unknown, "another session"),
        ("update fails", Business, "Update was terminated"),
    ],
)
async def test_trouble_at_the_commit_is_not_done(sap, trouble, kind, words):
    system.at_commit = trouble
    with pytest.raises(kind, match=words) as caught:
        await call(sap, POST, movement())
    assert ("MATERIALDOCUMENT" in caught.value.reply.body) == (kind is Unknown)  # for a person to look up


async def test_a_service_without_the_commit_is_refused_before_the_call(sap):
    system.functions.remove("BAPI_TRANSACTION_COMMIT")
    with pytest.raises(Permanent, match="no operation BAPI_TRANSACTION_COMMIT"):
        await call(sap, POST, movement())
    assert not system.calls


async def test_a_collector_keeps_the_zeros_and_never_commits(sap):
    read = {"function": "BAPI_MATERIAL_GET_DETAIL"}
    assert (await call(sap, read, {"MATERIAL": MATERIAL}, collector=True)).body["MATERIAL"] == MATERIAL
    with pytest.raises(Business, match="does not exist"):
        await call(sap, read, {"MATERIAL": "7511093"}, collector=True)
    assert set(system.calls) == {"BAPI_MATERIAL_GET_DETAIL"}


def test_a_bapi_with_commit_is_an_equipment_write():
    assert SapConnector.traits(SapConnector.DeliveryOperation(**POST)).equipment_write
    assert not SapConnector.traits(SapConnector.DeliveryOperation(**POST, commit=False)).equipment_write
