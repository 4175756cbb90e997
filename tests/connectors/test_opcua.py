import asyncio
from dataclasses import replace
from decimal import Decimal

import pytest
from asyncua import ua
from pydantic import ValidationError

from integrations.connectors.base import Endpoint, Login
from integrations.connectors.device import connector as device
from integrations.connectors.failures import Business, Offline, Permanent, Temporary, Unknown, Unsendable
from integrations.connectors.opcua import subscription
from integrations.connectors.opcua.connector import OpcUaConnector
from integrations.connectors.opcua.declarations import OpcUaSettings, Read, Write
from tests.connectors.device_servers import prepared
from tests.connectors.sinks import MemorySink, listening
from tests.connectors.suite import SECRET, ConnectorSuite, steps_of
from tests.connectors.ua_server import NAMESPACE, certificate
from tests.programs import eventually

LOGIN = Login("password", SECRET, "hub")
DOSE = {"object": "ns=2;s=Tank", "method": "ns=2;s=Dose", "arguments": [{"name": "litres"}]}


def new_connector(port, timeout=20, login=None, pem="", **settings):
    return OpcUaConnector(
        Endpoint(f"opc.tcp://127.0.0.1:{port}", timeout, OpcUaSettings(**settings), login, pem)
    )


def node(name, **fields):
    return {"name": name.lower(), "node": f"ns=2;s={name}"} | fields


def write(*nodes, preconditions=(), **arguments):
    return prepared(OpcUaConnector, {"nodes": nodes, "preconditions": preconditions}, arguments)


def read(*nodes):
    return prepared(OpcUaConnector, {"nodes": nodes}, collects=True)


@pytest.fixture(scope="module")
def client_pem():
    return certificate("urn:hub.example.com:cms")[0]


@pytest.fixture
async def send(tank):
    connector = new_connector(tank.port)
    yield lambda request: connector.send(request, "message")
    await connector.close()


class TestOpcUa(ConnectorSuite):
    timeouts = (Temporary,)  # the node's type is read first

    @pytest.fixture
    def server_port(self, tank):
        self.fingerprint = tank.fingerprint
        return tank.port

    def connector(self, port, timeout, secret):
        return new_connector(
            port, timeout, replace(LOGIN, secret=secret), server_fingerprint=self.fingerprint
        )

    def good_request(self, connector):
        return write(node("Count"), count=5)

    def refused_request(self, connector):
        return write(node("Serial"), serial=5)

    def assert_success(self, reply):
        assert reply.body == {"count": {"value": 5, "outcome": "written", "read_back": 5}}


async def test_a_reading_has_its_quality_and_time_and_a_bad_one_has_no_number(tank, send):
    tank.set("Level", 0.1)
    tank.set("Count", 9, "BadSensorFailure")
    tank.set("Total", 2**64 - 1, "UncertainLastUsableValue")
    by_uri = {"name": "level", "node": f"nsu={NAMESPACE};s=Level"}
    found = (await send(read(by_uri, node("Count"), node("Total"), node("Gone")))).body
    assert found["level"] == {"value": Decimal("0.1"), "quality": "Good", "time": "2027-01-02T03:04:05Z"}
    assert [(each["value"], each["quality"]) for each in found.values()][1:] == [
        (None, "BadSensorFailure"),
        (2**64 - 1, "UncertainLastUsableValue"),
        (None, "BadNodeIdUnknown"),
    ]


async def test_a_structure_is_read_as_plain_data(send):
    found = (await send(read({"name": "status", "node": "i=2256"}))).body["status"]["value"]
    assert found["State"] == 0 and found["CurrentTime"].endswith("Z")


async def test_a_read_of_nothing_that_exists_is_an_error(send):
    with pytest.raises(Permanent, match="BadNodeIdUnknown"):
        await send(read(node("Gone")))
    with pytest.raises(Permanent, match="no namespace urn:other"):
        await send(read({"name": "level", "node": "nsu=urn:other;s=Level"}))


@pytest.mark.parametrize(
    ("name", "value", "stored"),
    [
        ("Count", 5, ua.Variant(5, ua.VariantType.Int16)),
        ("Count", Decimal("5.0"), ua.Variant(5, ua.VariantType.Int16)),
        ("Level", Decimal("0.1"), ua.Variant(0.10000000149011612, ua.VariantType.Float)),
        ("Total", 7615917337495251231, ua.Variant(7615917337495251231, ua.VariantType.UInt64)),
        ("Pump", True, ua.Variant(True)),
        ("Mode", "007", ua.Variant("007")),
        ("Recipe", [1, Decimal("2.5")], ua.Variant([1.0, 2.5])),
        ("Due", "2027-03-01T08:00:00-03:00", ua.Variant(ua.DateTime.fromisoformat("2027-03-01T11:00:00Z"))),
    ],
)
async def test_a_value_is_written_alone_and_in_the_nodes_type(tank, send, name, value, stored):
    await send(write(node(name), **{name.lower(): value}))
    assert tank.get(name) == stored


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("Count", Decimal("5.5")),
        ("Count", 70000),
        ("Count", True),
        ("Pump", 2),
        ("Due", "2027-03-01T08:00:00"),
    ],
)
async def test_a_value_that_does_not_fit_stops_the_whole_write(tank, send, name, value):
    with pytest.raises(Permanent, match=f"Nothing was written. {name.lower()}: "):
        await send(write(node("Level"), node(name), level=1, **{name.lower(): value}))
    assert tank.writes == []


@pytest.mark.parametrize("value", [Decimal("5.5"), 70000])
def test_a_declared_type_refuses_without_the_network(value):
    with pytest.raises(Unsendable, match="-32768 to 32767"):
        write(node("Count", type="Int16"), count=value)


async def test_a_declared_type_must_be_the_servers(send):
    with pytest.raises(Permanent, match="says Int32, but the server says Int16"):
        await send(write(node("Count", type="Int32"), count=5))


@pytest.mark.parametrize(
    ("status", "kind"),
    [("BadOutOfRange", Permanent), ("BadOutOfService", Temporary), ("BadTimeout", Unknown)],
)
async def test_a_batch_that_answers_good_and_bad_leaves_only_the_bad(tank, send, status, kind):
    tank.faults["Level"] = status
    with pytest.raises(kind, match=f"level: .*{status}") as caught:
        await send(write(node("Count"), node("Level"), count=1, level=2))
    report = caught.value.reply.body
    assert report["count"]["outcome"] == "written" != report["level"]["outcome"]
    tank.faults.clear()
    await send(caught.value.remaining)
    assert tank.writes == ["Count", "Level", "Level"]


async def test_a_write_with_no_answer_is_unknown_and_sent_once(tank):
    connector = new_connector(tank.port)
    await connector.send(write(node("Level"), level=1), "message")
    connector.endpoint = replace(connector.endpoint, timeout=1)
    tank.faults["Pump"] = "silence"
    with pytest.raises(Unknown, match="no answer"):
        await connector.send(write(node("Pump"), pump=False), "message")
    await connector.close()
    assert tank.writes == ["Level", "Pump"]


async def test_an_error_that_ends_the_channel_leaves_a_waiting_write_unknown(tank):
    connector = new_connector(tank.port)
    tank.faults["Pump"] = "silence"
    sending = asyncio.create_task(connector.send(write(node("Pump"), pump=False), "message"))
    await asyncio.to_thread(eventually, lambda: tank.writes)
    too_busy = ua.ErrorMessage(ua.StatusCode("BadTcpServerTooBusy"), "")
    protocol = (await connector.session(0)).client.uaclient.protocol
    protocol.data_received(ua.ua_binary.uatcp_to_binary(ua.MessageType.Error, too_busy))
    with pytest.raises(Unknown, match="BadTcpServerTooBusy"):
        await sending
    await connector.close()


async def test_a_value_that_the_server_does_not_keep_is_not_done(tank, send, monkeypatch):
    monkeypatch.setattr(device, "SETTLE_SECONDS", 0.1)
    tank.faults["Count"] = "ignore"
    with pytest.raises(Business, match="count holds 0, not 5"):
        await send(write(node("Count"), count=5))


@pytest.mark.parametrize(
    ("value", "status", "told"),
    [
        ("Local", "Good", 'mode is "Local", and must be "Remote"'),
        ("Remote", "Uncertain", "mode is not reliable"),
    ],
)
async def test_a_precondition_needs_the_right_value_of_good_quality(tank, send, value, status, told):
    remote = [node("Mode", equals="Remote")]
    tank.set("Mode", value, status)
    with pytest.raises(Business, match=told):
        await send(write(node("Count"), preconditions=remote, count=5))
    with pytest.raises(Business, match=told):
        await send(prepared(OpcUaConnector, DOSE | {"preconditions": remote}, {"litres": 3}))
    assert tank.writes == tank.doses == []


async def test_writes_at_once_cannot_add_up_past_the_largest_step(tank, send):
    sends = [send(write(node("Count", max_step=10), count=value)) for value in (10, -10)]
    _, second = await asyncio.gather(*sends, return_exceptions=True)
    assert "count is 10, and may move by at most 10" in second.detail


async def test_a_method_gets_its_arguments_in_their_types(tank, send):
    reply = await send(prepared(OpcUaConnector, DOSE, {"litres": 3}))
    assert reply.body == {"outputs": [1]}
    with pytest.raises(Permanent, match="0 to 65535"):
        await send(prepared(OpcUaConnector, DOSE, {"litres": -3}))
    with pytest.raises(Business, match="BadInvalidState"):
        await send(prepared(OpcUaConnector, DOSE, {"litres": 0}))
    with pytest.raises(Permanent, match="takes 1 arguments"):
        await send(prepared(OpcUaConnector, DOSE | {"arguments": []}))
    assert tank.doses == [ua.Variant(3, ua.VariantType.UInt16)]


@pytest.mark.parametrize(
    "operation",
    [{}, {"nodes": [node("Count")]} | DOSE, {"method": "i=1"}, {"nodes": [node("Count", node="Tank.Count")]}],
)
def test_an_operation_that_cannot_work_is_refused_when_saved(operation):
    with pytest.raises(ValidationError):
        Write.model_validate(operation)


@pytest.mark.parametrize(
    ("settings", "mode"),
    [
        ({}, "SignAndEncrypt"),
        ({"security": "sign"}, "Sign"),
        ({"policy": "Aes256Sha256RsaPss"}, "SignAndEncrypt"),
    ],
)
async def test_a_certificate_and_a_password_secure_the_session(tank, client_pem, settings, mode):
    connector = new_connector(
        tank.port, 20, LOGIN, client_pem, server_fingerprint=tank.fingerprint, **settings
    )
    await connector.send(write(node("Count"), count=5), "message")
    assert (await connector.session(0)).client.security_policy.Mode.name == mode
    assert tank.sign_ins[-1] == "hub"
    await connector.close()


@pytest.mark.parametrize("has_certificate", [True, False])
async def test_an_unknown_server_gets_no_password(tank, client_pem, has_certificate):
    connector = new_connector(tank.port, 20, LOGIN, client_pem * has_certificate, server_fingerprint="0" * 64)
    with pytest.raises(Offline, match=f"not trusted.*{tank.fingerprint}"):
        await steps_of(connector)
    assert "hub" not in tank.sign_ins


async def test_a_password_goes_unprotected_only_if_allowed(tank, monkeypatch):
    for offer in tank.server.iserver.endpoints:
        for token in offer.UserIdentityTokens:
            monkeypatch.setattr(token, "SecurityPolicyUri", None)
    with pytest.raises(Offline, match="unprotected"):
        await steps_of(new_connector(tank.port, 20, LOGIN, server_fingerprint=tank.fingerprint))
    assert "hub" not in tank.sign_ins
    await steps_of(new_connector(tank.port, 20, LOGIN, allow_plain_password=True))
    assert "hub" in tank.sign_ins


async def test_security_never_falls_back_to_none(tank):
    with pytest.raises(Offline, match="needs a client certificate"):
        await steps_of(new_connector(tank.port, security="encrypt"))


def trigger(*nodes, **fields):
    return Read(nodes=nodes, subscribe=True, interval_ms=20, **fields)


def values(sink):
    return [each["value"] for each in sink.contents]


async def test_a_trigger_gives_each_change_in_order(tank):
    sink = MemorySink()
    async with listening(new_connector(tank.port), trigger(node("Count")), sink) as until:
        for value in range(1, 30):
            tank.set("Count", value)
        tank.set("Count", 30, "BadSensorFailure")
        await until(lambda: len(sink.contents) == 31)
    assert values(sink) == [*range(30), None]
    assert sink.contents[-1]["name"] == "count" and sink.contents[-1]["quality"] == "BadSensorFailure"
    assert sink.problems == []


async def test_a_deadband_leaves_out_small_changes(tank):
    sink = MemorySink()
    async with listening(new_connector(tank.port), trigger(node("Count"), deadband=5), sink) as until:
        tank.set("Count", 1)
        tank.set("Count", 20)
        await until(lambda: 20 in values(sink))
    assert values(sink) == [0, 20]


async def test_a_dropped_subscription_is_noticed_and_its_gap_recorded(tank, monkeypatch):
    monkeypatch.setattr(subscription, "KEEP_ALIVE_MS", 100)
    sink, operation = MemorySink(), trigger(node("Mode"), node("Count"))
    monkeypatch.setattr(subscription, "SLACK_SECONDS", 1)
    async with listening(new_connector(tank.port), operation, sink) as until:
        await until(lambda: len(sink.contents) == 2)
        tank.drop_subscriptions()
        tank.set("Count", 4)
        with pytest.raises(Offline, match="subscription"):
            await until(lambda: False)
    async with listening(new_connector(tank.port), operation, sink) as until:
        await until(lambda: 4 in values(sink))
    assert values(sink) == ["Remote", 0, 4]
    (gap,) = sink.problems
    assert gap.reason == "gap" and "may have been missed" in gap.detail and "subscription" in gap.detail


async def test_a_lost_notification_and_an_overflow_are_gaps(tank, monkeypatch):
    async def put(queue, message):
        for each in message.NotificationMessage.NotificationData or []:
            data = each.MonitoredItems[0].Value
            if data.Value.Value == 1:
                return dropped.append(message)
            data.StatusCode = ua.StatusCode(0x0480 if data.Value.Value == 2 else 0)
        queue.put_nowait(message)

    sink, dropped = MemorySink(), []
    monkeypatch.setattr(subscription, "Queue", type("Lossy", (asyncio.Queue,), {"put": put}))
    async with listening(new_connector(tank.port), trigger(node("Count")), sink) as until:
        await until(lambda: sink.contents)
        tank.set("Count", 1)
        await until(lambda: dropped)
        tank.set("Count", 2)
        await until(lambda: 2 in values(sink))
    lost, overflow = sink.problems
    assert "lost on their way" in lost.detail and "too fast" in overflow.detail
    assert sink.contents[-1]["quality"] == "Good"


async def test_a_trigger_on_a_missing_node_says_which(tank):
    connector = new_connector(tank.port)
    with pytest.raises(Permanent, match=r"gone .*BadNodeIdUnknown"):
        await connector.listen(trigger(node("Count"), node("Gone")), MemorySink())
    await connector.close()


async def test_browsing_shows_types_values_and_what_can_be_written(tank):
    connector = new_connector(tank.port)
    rows, more = await connector.browse("ns=2;s=Tank")
    await connector.close()
    by_name = {row["name"]: row for row in rows}
    assert not more and by_name["Dose"]["kind"] == "method"
    assert [by_name["Serial"][key] for key in ("node", "type", "value", "writable")] == [
        "ns=2;s=Serial",
        "Int32",
        7,
        False,
    ]
    assert by_name["Count"]["writable"]
