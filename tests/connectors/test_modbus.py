import asyncio
from decimal import Decimal
from ipaddress import ip_network

import pytest

from integrations.connectors.base import Endpoint
from integrations.connectors.device import connector as device
from integrations.connectors.failures import Business, Offline, Permanent, Temporary, Unknown
from integrations.connectors.modbus import link
from integrations.connectors.modbus.connector import ModbusConnector, ModbusSettings
from tests.connectors.device_servers import prepared
from tests.connectors.plc import SIZE
from tests.connectors.suite import ConnectorSuite, Wire, steps_of
from tests.programs import soon

CELSIUS = {"name": "celsius", "address": 100, "type": "int16", "scale": 0.1}
MODE = {"name": "mode", "address": 10, "type": "uint16"}


def new_connector(port, timeout=20, **settings):
    return ModbusConnector(Endpoint(f"tcp://127.0.0.1:{port}", timeout, ModbusSettings(**settings)))


def write(*points, preconditions=(), **arguments):
    return prepared(ModbusConnector, {"points": points, "preconditions": preconditions}, arguments)


def read(*points):
    return prepared(ModbusConnector, {"points": points}, collects=True)


@pytest.fixture
async def send(plc):
    connector = new_connector(plc.port)
    yield lambda request: connector.send(request, "message")
    await connector.close()


class TestModbus(ConnectorSuite):
    checks_secret = False

    @pytest.fixture
    def server_port(self, plc):
        return plc.port

    def connector(self, port, timeout, secret):
        return new_connector(port, timeout)

    def good_request(self, connector):
        return write(CELSIUS, celsius=180)

    def refused_request(self, connector):
        return write(CELSIUS | {"address": 9000}, celsius=180)

    def assert_success(self, reply):
        assert reply.body == {"celsius": {"value": 180, "outcome": "written", "read_back": 180}}


async def test_all_four_tables_are_read(plc, send):
    plc.set(20, [0x9BD4, 0x436E, 0b100])
    plc.set(20, [0xFF85], "input")
    plc.set(7, [True], "coil")
    plc.set(7, [False, True], "discrete")
    reply = await send(
        read(
            {"name": "flow", "address": 20, "type": "float32", "order": "CDAB"},
            {"name": "cold", "table": "input", "address": 20, "type": "int16", "scale": 0.1},
            {"name": "fan", "table": "coil", "address": 7},
            {"name": "door", "table": "discrete", "address": 7},
            {"name": "lid", "table": "discrete", "address": 8},
            {"name": "alarm", "address": 22, "bit": 2},
        )
    )
    assert round(reply.body.pop("flow"), 2) == Decimal("238.61")
    assert reply.body == {"cold": Decimal("-12.3"), "fan": True, "door": False, "lid": True, "alarm": True}
    assert sorted(plc.requests) == [(1, 7), (2, 7), (3, 20), (4, 20)]


async def test_a_long_read_is_cut_between_values_and_never_spans_a_gap(plc, send):
    plc.set(0, list(range(SIZE)))
    addresses = [*range(0, 200, 2), 250]
    reply = await send(read(*({"name": str(at), "address": at, "type": "uint32"} for at in addresses)))
    assert reply.body == {str(at): at * 65536 + at + 1 for at in addresses}
    assert plc.requests == [(3, 0), (3, 124), (3, 250)]


async def test_a_scaled_and_a_negative_value_reach_their_registers(plc, send):
    await send(
        write(CELSIUS, {"name": "trim", "address": 101, "type": "int16"}, celsius=Decimal("5.1"), trim=-123)
    )
    assert plc.get(100, 2) == [51, 0xFF85]


@pytest.mark.parametrize(
    ("fields", "function"),
    [
        ({"type": "int16"}, 6),
        ({"type": "int16", "function": 16}, 16),
        ({"type": "float64"}, 16),
        ({"table": "coil"}, 5),
        ({"table": "coil", "function": 15}, 15),
    ],
)
async def test_the_function_code_can_be_chosen(plc, send, fields, function):
    plc.set(40, [False], "coil")
    reply = await send(write({"name": "v", "address": 40} | fields, v=1))
    assert plc.writes == [(function, 40)]
    assert reply.body["v"]["read_back"] == 1


@pytest.mark.parametrize(
    ("fault", "timeout", "cause"), [("silence", 1, "no answer"), ("hang up", 60, "hung up")]
)
async def test_a_write_with_no_answer_is_unknown_and_sent_once(plc, fault, timeout, cause):
    connector = new_connector(plc.port, timeout)
    plc.faults[100] = fault
    with pytest.raises(Unknown, match=cause):
        await asyncio.wait_for(connector.send(write(CELSIUS, celsius=30), "message"), 30)
    assert (await connector.send(read(CELSIUS), "message")).body == {"celsius": 30}
    assert plc.writes == [(6, 100)]
    await connector.close()


@pytest.mark.parametrize(
    ("code", "kind"),
    [
        (1, Permanent),
        (2, Permanent),
        (3, Permanent),
        (4, Unknown),
        (5, Unknown),
        (6, Temporary),
        (10, Offline),
        (11, Unknown),
    ],
)
async def test_each_exception_code_is_its_kind_of_failure(plc, send, code, kind):
    plc.faults[100] = code
    with pytest.raises(kind, match=f"celsius: .* exception {code}:"):
        await send(write(CELSIUS, celsius=30))


async def test_a_failed_precondition_gives_the_value_read(plc, send):
    request = write(CELSIUS, preconditions=[MODE | {"equals": 2}], celsius=30)
    plc.set(10, [1])
    with pytest.raises(Business, match="mode is 1, and must be 2") as caught:
        await send(request)
    assert caught.value.reply.body == {"mode": {"read": 1}}
    assert plc.writes == []
    plc.set(10, [2])
    await send(request)
    assert plc.get(100) == [300]


@pytest.mark.parametrize(
    ("met", "unmet"),
    [
        ({"equals": "5"}, {"equals": "Remote"}),
        ({"one_of": [4, 5]}, {"one_of": [4]}),
        ({"min": 5}, {"min": 6}),
        ({"max": 5}, {"max": 0}),
    ],
)
async def test_each_kind_of_precondition_can_pass_and_fail(plc, send, met, unmet):
    plc.set(10, [5])
    await send(write(CELSIUS, preconditions=[MODE | met], celsius=30))
    with pytest.raises(Business, match="mode is 5"):
        await send(write(CELSIUS, preconditions=[MODE | unmet], celsius=30))


async def test_a_precondition_that_cannot_be_read_stops_the_write(plc, send):
    plc.read_fault = 4
    with pytest.raises(Temporary):
        await send(write(CELSIUS, preconditions=[MODE | {"equals": 0}], celsius=30))
    assert plc.writes == []


async def test_writes_from_two_connectors_do_not_come_between_a_check_and_its_write(plc):
    """Each step is allowed from 0, and none from any other's value."""
    connectors = [new_connector(plc.port), new_connector(plc.port)]
    requests = [write(CELSIUS | {"max_step": 10}, celsius=value) for value in (10, -10)]
    sends = [connectors[n % 2].send(requests[n % 2], "message") for n in range(8)]
    outcomes = await asyncio.gather(*sends, return_exceptions=True)
    refused = [each for each in outcomes if isinstance(each, Business)]
    assert len(refused) == len(plc.writes) == 4
    assert all("may move by at most 10" in each.detail for each in refused)
    for connector in connectors:
        await connector.close()


async def test_a_write_that_never_gets_its_turn_is_not_sent(plc):
    stuck, waiting = new_connector(plc.port, 60), new_connector(plc.port, 0.2)
    plc.faults[100] = "silence"
    first = asyncio.create_task(stuck.send(write(CELSIUS, celsius=30), "message"))
    await soon(lambda: plc.writes)
    with pytest.raises(Temporary, match="busy"):
        await waiting.send(write(MODE, mode=1), "message")
    assert plc.writes == [(6, 100)]
    first.cancel()
    await asyncio.wait([first])
    await stuck.send(write(MODE, mode=1), "message")
    await stuck.close()
    await waiting.close()


@pytest.mark.parametrize(("code", "kind"), [(6, Temporary), (10, Temporary), (2, Permanent), (4, Unknown)])
async def test_a_partly_applied_batch_leaves_only_the_rest(plc, send, code, kind):
    plc.faults[100] = code
    start = {"name": "start", "address": 11, "type": "uint16", "value": 1}
    with pytest.raises(kind, match="Already written: mode") as caught:
        await send(write(MODE, CELSIUS, start, mode=2, celsius=30))
    assert caught.value.reply.body["start"]["outcome"] == "not sent"
    plc.reset()
    await send(caught.value.remaining)
    assert plc.writes == [(6, 100), (6, 11)]


async def test_a_value_that_the_device_does_not_keep_is_not_done(plc, send, monkeypatch):
    monkeypatch.setattr(device, "SETTLE_SECONDS", 0.1)
    plc.faults[100] = "ignore"
    with pytest.raises(Business, match=r"celsius holds 0\.0, not 30\.0"):
        await send(write(CELSIUS, celsius=30))
    assert plc.writes == [(6, 100)]
    assert (await send(write(CELSIUS | {"read_back": False}, celsius=30))).body["celsius"][
        "outcome"
    ] == "written"


async def test_a_failed_read_back_never_passes_for_a_write_not_sent(plc, send):
    plc.read_fault = 10
    with pytest.raises(Unknown, match="accepted the write"):
        await send(write(CELSIUS, celsius=30))


async def test_a_connection_that_was_quiet_is_replaced_before_a_write(plc, monkeypatch):
    wire = Wire(plc.port)
    await wire.plug()
    connector = new_connector(wire.port)
    await connector.send(read(CELSIUS), "message")
    monkeypatch.setattr(link, "QUIET_SECONDS", 0)
    await connector.send(write(CELSIUS | {"read_back": False}, celsius=30), "message")
    assert wire.connections == 2
    await connector.close()
    await wire.unplug()


async def test_the_check_takes_a_refusal_for_an_answer_and_notices_a_wrong_unit(plc):
    right, wrong = new_connector(plc.port, test_address=9000), new_connector(plc.port, unit=7)
    assert await steps_of(right) == ["connect", "read a register"]
    with pytest.raises(Offline):
        await steps_of(wrong)
    await right.close()
    await wrong.close()


async def test_the_fence_applies(plc, send, settings):
    settings.CMS_ALLOWED_NETWORKS = [ip_network("10.0.0.0/8")]
    with pytest.raises(Offline, match="CMS_ALLOWED_NETWORKS"):
        await send(read(CELSIUS))
    assert plc.requests == []
