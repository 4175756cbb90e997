from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from integrations import exact_json
from integrations.connectors.base import Endpoint, Job, Login
from integrations.connectors.failures import Unsendable
from integrations.connectors.listening import Item
from integrations.connectors.sparkplug.connector import Command, Follow, SparkplugConnector
from integrations.connectors.sparkplug.nodes import Nodes
from integrations.connectors.sparkplug.payload import Payload, command, read_value
from tests.connectors import sparkplug_samples as samples
from tests.connectors.sinks import MemorySink, listening
from tests.connectors.suite import SECRET, ConnectorSuite


def sparkplug(port, timeout=20, secret=SECRET):
    login = Login("password", secret, "hub")
    return SparkplugConnector(
        Endpoint(f"mqtt://127.0.0.1:{port}", timeout, SparkplugConnector.Settings(), login)
    )


def request(value=5, kind="Int16", **target):
    operation = Command(
        group="G", node="N", metrics=[{"name": "Set/Point", "type": kind, "argument": "a"}], **target
    )
    return SparkplugConnector.prepare(Job(operation, "application/json", {"a": value}), "", None)


def test_a_finished_body_gives_the_values_and_not_the_input_it_was_made_from():
    operation = Command(group="G", node="N", metrics=[{"name": "a", "type": "Int16"}])
    job = Job(operation, "application/json", {"a": 212}, body='{"a": 100}')
    assert values(SparkplugConnector.prepare(job, "", None)) == {"a": 100}


def values(content):
    return {metric["name"]: metric["value"] for metric in content["metrics"]}


def last_of(*messages):
    nodes = Nodes()
    return [nodes.read(f"spBv1.0/G/{kind}/N", payload) for kind, payload in messages][-1], nodes.rebirths


class TestSparkplug(ConnectorSuite):
    @pytest.fixture
    def server_port(self, broker):
        return broker.port

    def connector(self, port, timeout, secret):
        return sparkplug(port, timeout, secret)

    def good_request(self, connector):
        return request()

    def refused_request(self, connector):
        return request("x" * 2_000_000, "String")

    def assert_success(self, reply):
        assert reply.body == {"topic": "spBv1.0/G/NCMD/N"}


async def test_births_give_aliases_their_names_until_a_death(broker):
    sink = MemorySink()
    with broker.peer() as node:
        async with listening(sparkplug(broker.port), Follow(group="A"), sink) as until:
            node.say("spBv1.0/other/NBIRTH/N", samples.NBIRTH)
            node.say("spBv1.0/A/NBIRTH/N", samples.NBIRTH)
            node.say("spBv1.0/A/DBIRTH/N/D", samples.DBIRTH)
            node.say("spBv1.0/A/NDEATH/N", samples.OLD_NDEATH)
            node.say("spBv1.0/A/DDATA/N/D", samples.DDATA)
            node.say("spBv1.0/A/NDEATH/N", samples.NDEATH)
            node.say("spBv1.0/A/DDATA/N/D", samples.DDATA)
            await until(lambda: sink.problems)
    assert [each["type"] for each in sink.contents] == ["NBIRTH", "DBIRTH", "DDATA", "NDEATH"]
    assert values(sink.contents[1]) == {"Speed": Decimal("21.1")}
    when = "2027-01-01T00:00:00.000+00:00"
    assert sink.contents[2] == {
        "type": "DDATA",
        "group": "A",
        "node": "N",
        "device": "D",
        "timestamp": when,
        "metrics": [{"name": "Speed", "type": "Float", "value": Decimal("0.3"), "timestamp": when}],
    }


async def test_an_alias_with_no_birth_asks_for_one_and_invents_no_name(broker):
    sink = MemorySink()
    with broker.peer("spBv1.0/B/NCMD/#") as node:
        async with listening(sparkplug(broker.port), Follow(group="B", collect=["data"]), sink) as until:
            node.say("spBv1.0/B/NDATA/N", samples.NDATA_16_BITS)
            await until(node.heard.qsize)
            assert sink.contents == [] and "alias 1" in sink.problems[0].detail
            node.say("spBv1.0/B/NBIRTH/N", samples.NBIRTH)
            node.say("spBv1.0/B/NDATA/N", samples.NDATA_16_BITS)
            node.say("spBv1.0/B/NDATA/N", samples.NDATA_32_BITS)
            await until(lambda: len(sink.contents) == 2)
    assert [values(each) for each in sink.contents] == [{"Temperature": -87}] * 2
    asked = node.heard.get()
    (metric,) = Payload.FromString(asked.payload).metrics
    assert (asked.topic, metric.name, metric.boolean_value) == (
        "spBv1.0/B/NCMD/N",
        "Node Control/Rebirth",
        True,
    )


async def test_a_second_subscription_records_the_gap(broker):
    sink = MemorySink()
    for expected in ([], ["gap"]):
        async with listening(sparkplug(broker.port), Follow(group="C"), sink):
            assert [each.reason for each in sink.problems] == expected


async def test_a_device_command_has_qos_0_and_is_never_retained(broker):
    connector = sparkplug(broker.port)
    with broker.peer("spBv1.0/G/DCMD/#") as device:
        await connector.send(request(-87, device="D"), "message-1")
        heard = device.heard.get(timeout=20)
    await connector.close()
    assert (heard.topic, heard.qos, heard.retain) == ("spBv1.0/G/DCMD/N/D", 0, False)
    assert Payload.FromString(heard.payload).metrics[0].int_value == 4294967209


def test_a_command_has_the_bytes_of_an_independent_encoder():
    metrics = [("Setpoint", "Float", Decimal("180.5")), ("Run", "Boolean", True), ("Offset", "Int32", -5)]
    listed = [dict(zip(("name", "type", "value"), each, strict=True)) for each in metrics]
    assert command(listed, samples.MILLISECONDS) == samples.COMMAND


@pytest.mark.parametrize(
    "value, kind",
    [
        (40000, "Int16"),
        (-1, "UInt8"),
        (Decimal("5.5"), "Int32"),
        (10**39, "Float"),
        (Decimal("1e399"), "Double"),
        (True, "Int8"),
        (1, "Boolean"),
        ("2027-01-01T00:00", "DateTime"),
        (None, "String"),
    ],
)
def test_a_value_that_does_not_fit_is_refused_before_the_network(value, kind):
    with pytest.raises(Unsendable):
        request(value, kind)


def test_every_type_is_read():
    (birth,), _ = last_of(("NBIRTH", samples.EVERY_TYPE))
    assert values(birth.content) == {
        "Int8": -128,
        "Int32": -1,
        "Int64": -7615917337495251231,
        "UInt32": 2**32 - 1,
        "UInt64": 2**64 - 1,
        "Double": Decimal("0.1"),
        "Boolean": True,
        "String": "007",
        "Bytes": "AP8=",
        "Null": None,
        "DateTime": "2027-01-01T00:00:00.000+00:00",
        "Int16Array": [-30000, 5],
        "StringArray": ["a", "", "é"],
        "FloatArray": [Decimal("1.23"), None],
        "BooleanArray": [False, False, True, True, False, True, False, False, True],
    }


def test_data_sets_and_templates_are_read():
    (birth,), _ = last_of(("NBIRTH", samples.NESTED_BIRTH))
    assert values(birth.content)["Batches"] == [{"id": "01", "offset": -1}]
    (data,), _ = last_of(("NBIRTH", samples.NESTED_BIRTH), ("NDATA", samples.NESTED_DATA))
    assert values({"metrics": values(data.content)["Motor"]}) == {"Torque": -1}


def test_a_value_of_bad_quality_is_null():
    (data,), _ = last_of(("NBIRTH", samples.NBIRTH), ("NDATA", samples.NDATA_BAD_QUALITY))
    assert data.content["metrics"][0].items() >= {"value": None, "quality": 0}.items()


def test_a_skipped_number_is_a_gap_and_one_rebirth_is_asked_for():
    found, rebirths = last_of(("NBIRTH", samples.NBIRTH), *[("NDATA", samples.NDATA_32_BITS)] * 2)
    assert "number 2 where 3 was due" in found[0].detail
    assert rebirths == [("G", "N")]


@given(st.integers(0, len(samples.EVERY_TYPE)), st.binary(min_size=1, max_size=3))
def test_a_damaged_payload_is_data_or_a_problem_and_never_a_crash(at, noise):
    found, _ = last_of(("NBIRTH", samples.EVERY_TYPE[:at] + noise + samples.EVERY_TYPE[at + len(noise) :]))
    assert found and all(exact_json.dumps(each.content) for each in found if isinstance(each, Item))


@given(st.sampled_from([8, 16, 32, 64]), st.data())
def test_any_integer_survives_the_wire(bits, data):
    value, kind = data.draw(st.integers(-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)), f"Int{bits}"
    (metric,) = Payload.FromString(command([{"name": "a", "type": kind, "value": value}], 1)).metrics
    assert read_value(metric, kind) == value
