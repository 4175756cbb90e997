from decimal import Decimal

import pytest

from integrations.connectors.base import Login
from integrations.connectors.failures import Permanent, Temporary, Unsendable
from tests.connectors.pi_simulator import ATTRIBUTE, NOON, Pi, sample
from tests.connectors.suite import SECRET, ConnectorSuite
from tests.connectors.web import call, new_connector, prepared, serving

system = Pi()


@pytest.fixture(scope="module")
def server_port():
    with serving(system.__call__) as port:
        yield port


@pytest.fixture(autouse=True)
def fresh_system():
    system.reset()


def connect(port, timeout=20, secret=SECRET):
    return new_connector(
        "pi", f"http://127.0.0.1:{port}/piwebapi", Login("basic", secret, "hub"), timeout, server="PI"
    )


@pytest.fixture
async def pi(server_port):
    connector = connect(server_port)
    yield connector
    await connector.close()


def points(*tags):
    return {"points": [{"name": tag, "path": tag} for tag in tags]}


def written(tag):
    return [each["Value"] for each in system.streams[rf"\\PI\{tag}"]]


async def read(pi, operation, **arguments):
    return (await call(pi, operation, arguments, collector=True)).body


class TestPi(ConnectorSuite):
    connector = staticmethod(connect)

    def good_request(self, connector):
        return prepared(connector, points("a"), {"a": 5})

    def refused_request(self, connector):
        return prepared(connector, points("missing"), {"missing": 5})

    def assert_success(self, reply):
        assert reply.body == {"a": {"status": "written"}} and written("a")[-1] == 5


async def test_current_values_come_with_quality_and_time(pi):
    operation = {"points": [*points("flow", "valve")["points"], {"name": "level", "path": ATTRIBUTE}]}
    assert await read(pi, operation) == {
        "flow": {"value": Decimal("1234567891011.1213141"), "quality": "good", "time": NOON, "unit": "m3/h"},
        "valve": {"value": "Open", "quality": "good", "time": NOON},
        "level": {"value": 7, "quality": "uncertain", "time": NOON},
    }


@pytest.mark.parametrize(
    ("tag", "status"), [("broken", "I/O Timeout"), ("stale", "Bad"), ("unreadable", "No access.")]
)
async def test_a_bad_value_is_null_with_its_quality(pi, tag, status):
    assert await read(pi, points(tag)) == {
        tag: {"value": None, "quality": "bad", "status": status, "time": NOON}
    }


async def test_many_points_are_read_in_few_requests_and_looked_up_once(pi):
    tags = [f"tag{number}" for number in range(45)]
    system.streams |= {rf"\\PI\{tag}": [sample(tag)] for tag in tags}
    await read(pi, points(*tags))
    system.requests.clear()
    assert [each["value"] for each in (await read(pi, points(*tags))).values()] == tags
    assert len(system.requests) == 3


@pytest.mark.parametrize(("most", "values", "truncated"), [(3, [2, 3, 4], False), (2, [2, 3], True)])
async def test_recorded_values_say_when_the_range_holds_more(pi, most, values, truncated):
    system.streams[r"\\PI\a"] = [sample(day, Timestamp=f"2027-01-0{day}") for day in range(1, 6)]
    operation = points("a") | {"read": "recorded", "start": "{since}", "end": "2027-01-04", "max_count": most}
    result = (await read(pi, operation, since="2027-01-02"))["a"]
    assert ([each["value"] for each in result["values"]], result["truncated"]) == (values, truncated)


@pytest.mark.parametrize(("substatus", "kind"), [(409, Permanent), (502, Temporary)])
async def test_after_a_207_only_the_failed_value_is_sent_again(pi, substatus, kind):
    system.refusals[r"\\PI\b"] = substatus
    with pytest.raises(kind, match=r"1 of 3 values\. b: The archive refused it") as caught:
        await call(pi, points("a", "b", "c"), {"a": 1, "b": 2, "c": 3})
    assert [each["status"] for each in caught.value.reply.body.values()] == ["written", "failed", "written"]
    system.refusals.clear()
    await pi.send(caught.value.remaining, "message-1")
    assert [written(tag) for tag in "abc"] == [[1], [2], [3]]
    assert len({system.streams[rf"\\PI\{tag}"][0]["Timestamp"] for tag in "abc"}) == 1


async def test_a_write_keeps_its_digits_and_its_time_and_says_if_it_was_only_buffered(pi):
    system.success = 202
    arguments = {"a": Decimal("1234567891011.1213141"), "timestamp": "2027-03-28T02:30:00-03:00"}
    assert (await call(pi, points("a", "b"), arguments)).body == {"a": {"status": "buffered"}}
    assert system.streams[r"\\PI\a"] == [sample(arguments["a"], Timestamp=arguments["timestamp"])]


async def test_nothing_is_written_if_one_point_does_not_exist(pi):
    with pytest.raises(Permanent, match="Not found"):
        await call(pi, points("a", "missing"), {"a": 1, "missing": 2})
    assert not written("a")


async def test_a_point_that_was_made_again_is_looked_up_again(pi):
    await read(pi, points("flow"))
    system.generation += 1
    with pytest.raises(Permanent):
        await read(pi, points("flow"))
    assert (await read(pi, points("flow")))["flow"]["quality"] == "good"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"a": 251}, "at most 250"),
        ({"a": Decimal("19.9")}, "at least 20"),
        ({"a": "300"}, "number"),
        ({"a": 30, "timestamp": "2027-03-28T02:30:00"}, "with a zone"),
        ({"a": 30, "tag": r"\\OTHER\a"}, "plain name"),
        ({"a": 30, "tag": "a*"}, "plain name"),
        ({}, "Give a value for a"),
    ],
)
def test_a_bad_write_is_refused_before_the_network(arguments, words):
    operation = {"points": [{"name": "a", "path": "{tag}", "min": 20, "max": 250}]}
    with pytest.raises(Unsendable, match=words):
        prepared(connect(1), operation, {"tag": "a"} | arguments)
