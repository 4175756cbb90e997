"""One connection to a broker, driven by the event loop. Once lost it stays lost."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator
from contextlib import suppress
from itertools import count
from typing import Any

from paho.mqtt.client import MQTTMessage
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from integrations.connectors.base import Endpoint
from integrations.connectors.failures import Offline, Permanent, Temporary, Unknown
from integrations.connectors.mqtt.client import Client
from integrations.connectors.mqtt.socket import connect

BATCH = 1000
_INBOX, _INBOX_BYTES = 10 * BATCH, 32 * 1024 * 1024  # past these, the rest waits at the broker
_PACKETS_A_TURN = 200
_CONNECTED = 0  # no packet has this id
_TRY_LATER = (0x91, 0x97)  # packet identifier in use, quota exceeded


class Link:
    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self.why_lost: str | None = "it was never connected"
        self.session_present = False
        self._loop = asyncio.get_running_loop()
        self._answers: dict[int, asyncio.Future[Any]] = {}
        self._ping_ids = count(-1, -1)
        self._inbox: deque[MQTTMessage] = deque()
        self._inbox_bytes = 0
        self._arrived = asyncio.Event()
        self._is_paused = False

    async def open(self, client_id: str, session_seconds: int = 0) -> AsyncGenerator[str, None]:
        """Yields each step before taking it. Raises Offline."""
        settings, login = self.endpoint.settings, self.endpoint.login
        deadline = self._loop.time() + self.endpoint.timeout
        yield "connect"
        connected = await connect(self.endpoint)
        self._descriptor = connected.fileno()
        client = self._client = Client(connected, client_id, settings.version, durable=bool(session_seconds))
        self._wire(client)
        if login:
            client.username_pw_set(login.username, login.secret)
        extras: dict[str, Any] = {}
        if settings.version == "5":
            asked = Properties(PacketTypes.CONNECT)
            asked.SessionExpiryInterval = session_seconds
            asked.ReceiveMaximum = 65535  # a broker drops what it can neither send nor queue
            extras = {"clean_start": not session_seconds, "properties": asked}
        self.why_lost = None
        self._timer = self._loop.call_later(1, self._keep_alive)
        try:
            yield "sign in"
            client.connect("broker", keepalive=settings.keepalive_seconds, **extras)
            self._loop.add_reader(self._descriptor, self._read)
            flags, reason, granted = await self._answer(_CONNECTED, deadline)
            if reason.is_failure:
                raise Offline(f"The broker refused the connection: {reason}.")
        except BaseException as error:
            self._lose("it was not accepted")
            if isinstance(error, Unknown):
                raise Offline(error.detail) from None
            raise
        self.session_present = flags.session_present
        self._room = asyncio.Semaphore(getattr(granted, "ReceiveMaximum", 20))
        self._largest_packet = getattr(granted, "MaximumPacketSize", 2**28)
        self._highest_qos = getattr(granted, "MaximumQoS", 2)

    def _wire(self, client: Any) -> None:
        loop, descriptor = self._loop, self._descriptor
        client.on_connect = lambda _client, _data, *answer: self._answered(_CONNECTED, answer)
        client.on_publish = client.on_subscribe = client.on_unsubscribe = (
            lambda _client, _data, mid, reason, _properties: self._answered(mid, reason)
        )
        client.on_message = lambda _client, _data, message: self._received(message)
        client.on_disconnect = lambda _client, _data, flags, reason, _properties: self._lose(
            f"it said: {reason}" if flags.is_disconnect_packet_from_server else "the connection was lost"
        )
        client.on_socket_register_write = lambda *_: loop.add_writer(descriptor, client.loop_write)
        client.on_socket_unregister_write = lambda *_: loop.remove_writer(descriptor)
        client.on_socket_close = lambda *_: loop.remove_reader(descriptor)

    def _read(self) -> None:
        self._client.has_read_all = False
        try:
            for _ in range(_PACKETS_A_TURN):
                if self.why_lost or self._client.has_read_all or self._is_paused:
                    return
                self._client.loop_read()
        except Exception as error:  # paho lets out whatever a malformed packet causes
            self._lose(f"what it sent is not MQTT ({error})")
        self._loop.call_soon(self._read)  # TLS may hold more, which the loop cannot see

    def _keep_alive(self) -> None:
        self._timer = self._loop.call_later(1, self._keep_alive)
        self._client.loop_misc()

    def _lose(self, why: str) -> None:
        if self.why_lost:
            return
        self.why_lost = why
        self._timer.cancel()
        self._loop.call_soon(self._client.shut)  # paho would deadlock if it were closed inside a callback
        self._arrived.set()
        for key in self._answers:
            self._answered(key, None)

    def _answered(self, key: int, answer: Any) -> None:
        if (waiting := self._answers.get(key)) and not waiting.done():
            waiting.set_result(answer)

    async def _answer(self, key: int, deadline: float | None = None) -> Any:
        waiting = self._answers[key] = self._loop.create_future()
        self._resume_reading()
        try:
            async with asyncio.timeout_at(deadline or self._loop.time() + self.endpoint.timeout):
                if not self.why_lost and (answer := await waiting) is not None:
                    return answer
        except TimeoutError:
            self._lose("it timed out")
        finally:
            del self._answers[key]
        raise Unknown(f"The broker did not answer: {self.why_lost}.")

    def _require_open(self) -> None:
        if self.why_lost:
            raise Offline(f"The broker is away: {self.why_lost}.")

    async def round_trip(self) -> None:
        """Returns once the broker has read everything sent before."""
        self._require_open()
        key = next(self._ping_ids)
        self._client.ping(lambda: self._answered(key, True))
        await self._answer(key)

    async def publish(self, topic: str, payload: bytes, qos: int, retain: bool = False) -> None:
        if len(payload) + len(topic.encode()) + 10 > self._largest_packet:
            raise Permanent(f"The broker takes no message over {self._largest_packet:,} bytes.")
        if qos > self._highest_qos:
            raise Permanent(f"The broker takes no QoS over {self._highest_qos}.")
        async with self._room:
            self._require_open()
            mid = self._client.publish(topic, payload, qos, retain).mid
            if not qos:
                await self.round_trip()
            elif (reason := await self._answer(mid)).is_failure:
                kind = Temporary if reason.value in _TRY_LATER else Permanent
                raise kind(f"The broker refused the message: {reason}.")

    async def subscribe(self, topic_filter: str, qos: int) -> None:
        self._require_open()
        (reason,) = await self._answer(self._client.subscribe(topic_filter, qos)[1] or 0)
        if reason.is_failure:
            raise Permanent(f"The broker refused the subscription to {topic_filter}: {reason}.")

    async def unsubscribe(self, topic_filter: str) -> None:
        self._require_open()
        await self._answer(self._client.unsubscribe(topic_filter)[1] or 0)

    def _received(self, message: MQTTMessage) -> None:
        self._inbox.append(message)
        self._inbox_bytes += len(message.payload)
        self._arrived.set()
        if not self._answers and (len(self._inbox) >= _INBOX or self._inbox_bytes >= _INBOX_BYTES):
            self._is_paused = True
            self._loop.remove_reader(self._descriptor)

    def _resume_reading(self) -> None:
        if self._is_paused and not self.why_lost:
            self._is_paused = False
            self._loop.add_reader(self._descriptor, self._read)
            self._loop.call_soon(self._read)

    async def receive(self) -> list[MQTTMessage]:
        """All that has arrived, up to a batch. Raises Offline."""
        while not self._inbox:
            self._require_open()
            self._arrived.clear()
            await self._arrived.wait()
        batch = [self._inbox.popleft() for _ in range(min(BATCH, len(self._inbox)))]
        self._inbox_bytes -= sum(len(message.payload) for message in batch)
        self._resume_reading()
        # What can no longer be acknowledged comes again, and must not be stored twice.
        return [message for message in batch if not message.qos] if self.why_lost else batch

    def acknowledge(self, batch: list[MQTTMessage]) -> None:
        if not self.why_lost:
            for message in batch:
                self._client.ack(message.mid, message.qos)

    async def close(self) -> None:
        if not self.why_lost:
            # Closing with unread input resets the connection, which could cost the last acknowledgements.
            with suppress(Unknown, TimeoutError):
                await asyncio.wait_for(self.round_trip(), 2)
        if not self.why_lost:
            self._client.disconnect()
            self._client.loop_write()
            self._lose("it was closed")
