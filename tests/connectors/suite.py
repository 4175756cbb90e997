"""The tests that every connector inherits.

The connector reaches its server through a `Wire`, which the suite cuts and stalls, so the server itself
can be shared by a whole module. See `TestHttp` in test_http.py for an example.
"""

import asyncio
import json
import time
import traceback

import pytest

from integrations import exact_json
from integrations.connectors.failures import Business, Failure, Offline, Permanent, Unknown
from tests.programs import free_port

SECRET = "s3cret-Pa55w0rd-of-the-suite"
WRONG_SECRET = "wr0ng-Pa55w0rd-of-the-suite"


class Wire:
    """A TCP relay on loopback."""

    def __init__(self, server_port):
        self.server_port = server_port
        self.port = free_port()
        self.stalled = False  # swallow whatever the server says
        self.connections = 0
        self._writers = set()
        self._relays = set()
        self._listener = None

    async def plug(self):
        self._listener = await asyncio.start_server(self._relay, "127.0.0.1", self.port, reuse_address=True)

    async def unplug(self):
        self._listener.close()
        for writer in self._writers:
            writer.transport.abort()
        for relay in self._relays:
            relay.cancel()
        await asyncio.gather(*self._relays, return_exceptions=True)
        await asyncio.sleep(0)

    async def _relay(self, from_client, to_client):
        self.connections += 1
        self._writers.add(to_client)
        self._relays.add(asyncio.create_task(self._join(from_client, to_client)))

    async def _join(self, from_client, to_client):
        from_server, to_server = await asyncio.open_connection("127.0.0.1", self.server_port)
        self._writers.add(to_server)
        await asyncio.gather(
            self._copy(from_client, to_server, False), self._copy(from_server, to_client, True)
        )

    async def _copy(self, reader, writer, may_stall):
        try:
            while data := await reader.read(65536):
                if not (may_stall and self.stalled):
                    writer.write(data)
                    await writer.drain()
        except OSError:
            pass
        finally:
            writer.close()


async def steps_of(connector):
    return [step async for step in connector.check()]


class ConnectorSuite:
    """A subclass gives a `server_port` fixture, whose server takes SECRET, and the first four methods."""

    refusals = (Permanent, Business)
    timeouts = (Unknown,)  # add Offline if the connector first does something harmless, such as a read
    checks_secret = True  # False where the protocol has no sign-in

    def connector(self, port, timeout, secret):
        """A new connector for 127.0.0.1:port."""
        raise NotImplementedError

    def good_request(self, connector):
        raise NotImplementedError

    def refused_request(self, connector):
        """One that the server turns down for good."""
        raise NotImplementedError

    def assert_success(self, reply):
        raise NotImplementedError

    @pytest.fixture
    async def wire(self, server_port):
        wire = Wire(server_port)
        await wire.plug()
        yield wire
        await wire.unplug()

    @pytest.fixture
    async def connect(self, wire):
        made = []

        def connect(timeout=20, secret=SECRET):
            made.append(self.connector(wire.port, timeout, secret))
            return made[-1]

        yield connect
        for connector in made:
            await connector.close()

    async def send_good(self, connector):
        return await connector.send(self.good_request(connector), "message-1")

    async def send_once_back(self, connector):
        """Only Offline may come first: it alone says that nothing was sent."""
        deadline = time.monotonic() + 30
        while True:
            try:
                return await self.send_good(connector)
            except Offline:
                assert time.monotonic() < deadline, "it never connected again"
                await asyncio.sleep(0.05)

    async def failure_of(self, action, kinds):
        with pytest.raises(kinds) as caught:
            await action
        failure = caught.value
        told = "".join(traceback.format_exception(failure, limit=0)) + repr(vars(failure))
        assert failure.detail.strip()
        assert SECRET not in told and WRONG_SECRET not in told
        return failure

    async def test_a_good_request_succeeds(self, connect):
        reply = await self.send_good(connect())
        self.assert_success(reply)
        json.loads(exact_json.dumps(reply.as_dict()))

    async def test_a_request_holds_no_secret_and_survives_being_stored(self, connect):
        connector = connect()
        stored = exact_json.dumps(self.good_request(connector))
        assert SECRET not in stored
        self.assert_success(await connector.send(exact_json.load_stored(stored), "message-1"))

    async def test_connections_are_reused(self, connect, wire):
        connector = connect()
        for _ in range(20):
            await self.send_good(connector)
        assert wire.connections < 10

    async def test_an_absent_server_is_offline(self, connect, wire):
        await wire.unplug()
        await self.failure_of(self.send_good(connect()), Offline)

    async def test_a_server_that_stops_answering_times_out(self, connect, wire):
        connector = connect(timeout=1)
        await self.send_once_back(connector)
        wire.stalled = True
        await self.failure_of(asyncio.wait_for(self.send_good(connector), 15), self.timeouts)

    async def test_a_refusal_is_final_and_harms_no_later_request(self, connect):
        connector = connect()
        await self.failure_of(connector.send(self.refused_request(connector), "message-1"), self.refusals)
        self.assert_success(await self.send_good(connector))

    async def test_it_reconnects_after_an_outage(self, connect, wire):
        connector = connect()
        await self.send_good(connector)
        await wire.unplug()
        await asyncio.sleep(0.2)
        await self.failure_of(self.send_good(connector), Offline)
        await wire.plug()
        self.assert_success(await self.send_once_back(connector))

    async def test_a_connection_closed_while_idle_is_no_unknown_outcome(self, connect, wire):
        connector = connect()
        await self.send_good(connector)
        await wire.unplug()
        await wire.plug()
        await asyncio.sleep(0.2)
        self.assert_success(await self.send_once_back(connector))

    async def test_a_wrong_secret_is_in_no_error(self, connect):
        connector = connect(secret=WRONG_SECRET)
        if self.checks_secret:
            await self.failure_of(self.send_good(connector), (Offline, Permanent))
            await self.failure_of(steps_of(connector), Failure)
        else:
            self.assert_success(await self.send_good(connector))

    async def test_check_names_its_steps(self, connect):
        steps = await steps_of(connect())
        assert steps and all(isinstance(step, str) and step for step in steps)

    async def test_check_notices_an_outage(self, connect, wire):
        connector = connect()
        await steps_of(connector)
        await wire.unplug()
        await asyncio.sleep(0.2)
        await self.failure_of(steps_of(connector), Offline)
