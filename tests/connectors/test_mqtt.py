import asyncio
from decimal import Decimal
from ipaddress import ip_network
from uuid import uuid4

import pytest
from pydantic import ValidationError

from integrations.connectors.base import Endpoint, Job, Login
from integrations.connectors.failures import Offline, Permanent, Unknown, Unsendable
from integrations.connectors.mqtt.connector import MqttConnector
from integrations.connectors.mqtt.options import Publish, Subscribe
from tests.connectors.mosquitto import running_broker
from tests.connectors.sinks import MemorySink, listening
from tests.connectors.suite import SECRET, ConnectorSuite, steps_of


@pytest.fixture
def topic():
    return f"plant/{uuid4().hex}"


@pytest.fixture
def peer(broker, topic):
    with broker.peer(f"{topic}/#") as peer:
        yield peer


def mqtt(url, timeout=20, secret=SECRET, certificate="", **settings):
    login = Login("password", secret, "hub")
    return MqttConnector(Endpoint(url, timeout, MqttConnector.Settings(**settings), login, certificate))


def request(arguments=None, content_type="application/json", **operation):
    return MqttConnector.prepare(Job(Publish(**operation), content_type, arguments or {}), "", None)


async def publish(connector, *arguments, **operation):
    try:
        return await connector.send(request(*arguments, **operation), "message-1")
    finally:
        await connector.close()


def subscribed(broker, sink, *topics, version="5", **operation):
    return listening(
        mqtt(broker.url, version=version), Subscribe(topics=topics, payload_only=True, **operation), sink
    )


class TestMqtt(ConnectorSuite):
    @pytest.fixture
    def server_port(self, broker):
        return broker.port

    def connector(self, port, timeout, secret):
        return mqtt(f"mqtt://127.0.0.1:{port}", timeout, secret)

    def good_request(self, connector):
        return request(topic="plant/suite")

    def refused_request(self, connector):
        return request(topic="office/suite")

    def assert_success(self, reply):
        assert reply.body == {"topic": "plant/suite", "qos": 1}

    @pytest.mark.parametrize("qos", [0, 1, 2])
    async def test_it_is_not_done_until_the_broker_answers_and_is_never_sent_again(
        self, connect, wire, peer, topic, qos
    ):
        connector = connect()
        await self.send_good(connector)
        wire.stalled = True
        sending = asyncio.create_task(connector.send(request({"n": 1}, topic=topic, qos=qos), "message-1"))
        await asyncio.sleep(0.1)
        assert not sending.done()
        await wire.unplug()
        await self.failure_of(sending, Unknown)
        wire.stalled = False
        await wire.plug()
        await connector.send(request({"n": 2}, topic=topic), "message-2")
        heard = list(iter(lambda: peer.heard.get(timeout=20).payload, b'{"n":2}'))
        assert heard in ([], [b'{"n":1}'])


@pytest.mark.parametrize("version", ["5", "3.1.1"])
@pytest.mark.parametrize("qos", [0, 1, 2])
async def test_a_message_arrives_exact_and_not_retained(broker, peer, topic, qos, version):
    arguments = {"line": "L1", "id": 7615917337495251231, "kg": Decimal("1234567891011.1213141")}
    await publish(mqtt(broker.url, version=version), arguments, topic=topic + "/{line}", qos=qos)
    heard = peer.heard.get(timeout=20)
    assert (heard.topic, heard.qos, heard.retain) == (f"{topic}/L1", qos, False)
    assert heard.payload == b'{"line":"L1","id":7615917337495251231,"kg":1234567891011.1213141}'


async def test_more_sends_at_once_than_the_broker_takes_all_arrive(broker, peer, topic):
    connector = mqtt(broker.url)
    await asyncio.gather(*(connector.send(request({"n": n}, topic=topic, qos=2), "m") for n in range(100)))
    await connector.close()
    assert len({peer.heard.get(timeout=20).payload for _ in range(100)}) == 100


async def test_a_refusal_at_qos_2_is_not_done(broker):
    with pytest.raises(Permanent, match="Not authorized"):
        await publish(mqtt(broker.url), topic="office/a", qos=2)


@pytest.mark.parametrize("line", ["a/b", "+", "#", "$SYS", "a\0", "", None, ["a"]])
def test_an_argument_cannot_choose_another_topic(line):
    with pytest.raises(Unsendable, match="line"):
        request({"line": line}, topic="{line}/order")


@pytest.mark.parametrize("topic", ["a/#/b", "a+", "", "$share/g/a"])
def test_a_malformed_filter_is_refused(topic):
    with pytest.raises(ValidationError):
        Subscribe(topics=[topic])


async def test_tls_verifies_the_broker_and_presents_the_client_certificate(broker, peer, topic):
    url, trusted = f"mqtts://localhost:{broker.tls_port}", broker.authority.cert_pem.bytes().decode()
    own = broker.authority.issue_cert("hub").private_key_and_cert_chain_pem.bytes().decode()
    sink, large = MemorySink(), "x" * 300_000
    operation = Subscribe(topics=[topic], payload_only=True)
    async with listening(mqtt(url, certificate=own, ca_certificate=trusted), operation, sink) as until:
        await publish(mqtt(url, certificate=own, ca_certificate=trusted), {"a": large}, topic=topic)
        assert await until(lambda: sink.contents) == [{"a": large}]
    for connector, cause in [
        (mqtt(url, certificate=own), "not trusted"),
        (mqtt(url.replace("localhost", "127.0.0.1"), certificate=own, ca_certificate=trusted), "mismatch"),
        (mqtt(url, ca_certificate=trusted), "broker"),
    ]:
        with pytest.raises(Offline, match=cause):
            await steps_of(connector)


async def test_the_fence_applies(broker, settings):
    settings.CMS_ALLOWED_NETWORKS = [ip_network("127.0.0.2/32")]
    with pytest.raises(Offline, match="CMS_ALLOWED_NETWORKS"):
        await publish(mqtt(broker.url), topic="plant/a")


async def test_wildcards_collect_with_the_topic_and_bad_payloads_are_kept(broker, peer, topic):
    sink = MemorySink()
    async with listening(mqtt(broker.url), Subscribe(topics=[f"{topic}/+/count"]), sink) as until:
        peer.say(f"{topic}/L1/other", "1")
        peer.say(f"{topic}/L1/count", b"\xffON")
        peer.say(f"{topic}/L2/count", '{"kg": 1234567891011.1213141}')
        await until(lambda: sink.contents)
    assert sink.contents == [
        {"topic": f"{topic}/L2/count", "payload": {"kg": Decimal("1234567891011.1213141")}}
    ]
    (bad,) = sink.problems
    assert (bad.reason, bad.content["base64"]) == ("bad_input", "/09O")


@pytest.mark.parametrize("version", ["5", "3.1.1"])
async def test_a_message_is_acknowledged_only_after_its_commit(broker, peer, topic, version):
    sink = MemorySink()
    async with subscribed(broker, sink, topic, version=version) as until:
        peer.say(topic, "1")
        await until(lambda: sink.contents)
        sink.fails_after = sink.commits
        peer.say(topic, "2")
        with pytest.raises(RuntimeError):
            await until(lambda: False)
    peer.say(topic, "3")
    async with subscribed(broker, sink, topic, version=version) as until:
        await until(lambda: 3 in sink.contents)
    assert (sink.contents, sink.problems) == ([1, 2, 3], [])


async def test_stopping_in_the_middle_of_a_burst_loses_and_doubles_nothing(broker, topic):
    class SlowSink(MemorySink):
        async def commit(self, items, state=None):
            await super().commit(items, state)
            await asyncio.sleep(0.02)

    sink = SlowSink()
    with broker.peer() as peer:
        async with subscribed(broker, sink, topic) as until:
            for number in range(900):
                peer.publish(topic, str(number), 1)
            await until(lambda: sink.contents)
        async with subscribed(broker, sink, topic) as until:
            await until(lambda: 899 in sink.contents)
    assert sink.contents == list(range(900))


@pytest.mark.parametrize(
    "retained, expected",
    [({}, [1, 2, 3]), ({"retained": "never"}, [2, 3]), ({"retained": "always"}, [1, 2, 1, 3])],
)
async def test_a_retained_message_is_not_collected_again_by_default(broker, peer, topic, retained, expected):
    sink = MemorySink()
    peer.say(topic, "1", retain=True)
    for number in (2, 3):
        async with subscribed(broker, sink, topic, **retained) as until:
            peer.say(topic, str(number))
            await until(lambda number=number: number in sink.contents)
    assert sink.contents == expected


async def test_what_feeds_an_equipment_write_is_never_old(broker, peer, topic):
    sink = MemorySink()
    sink.stale_after = 0.5
    peer.say(topic, "1", retain=True)
    for number in (2, 4):
        async with subscribed(broker, sink, topic, retained="always") as until:
            peer.say(topic, str(number))
            await until(lambda number=number: number in sink.contents)
        peer.say(topic, "3")
    assert (sink.contents, [each.reason for each in sink.problems]) == ([2, 4], ["gap"])


async def test_a_removed_topic_is_no_longer_collected(broker, peer, topic):
    sink = MemorySink()
    async with subscribed(broker, sink, f"{topic}/old"):
        pass
    peer.say(f"{topic}/old", "1")
    async with subscribed(broker, sink, f"{topic}/new") as until:
        peer.say(f"{topic}/old", "2")
        peer.say(f"{topic}/new", "3")
        assert await until(lambda: sink.contents) == [3]


async def test_unique_by_drops_repeats_and_reports_a_missing_id(broker, peer, topic):
    sink = MemorySink()
    async with subscribed(broker, sink, topic, unique_by="payload.id") as until:
        for payload in ('{"id": 1}', '{"id": 1}', "{}", '{"id": 2}'):
            peer.say(topic, payload)
        await until(lambda: {"id": 2} in sink.contents)
    assert sink.contents == [{"id": 1}, {"id": 2}]
    assert "payload.id" in sink.problems[0].detail


async def test_a_broker_that_forgot_the_session_is_a_recorded_gap(tmp_path):
    sink = MemorySink()
    with running_broker(tmp_path) as broker:
        async with subscribed(broker, sink, "plant/#") as until:
            broker.stop()
            with pytest.raises(Offline):
                await until(lambda: False)
        broker.start()
        async with subscribed(broker, sink, "plant/#"):
            assert [each.reason for each in sink.problems] == ["gap"]
