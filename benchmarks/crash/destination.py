"""A destination that misbehaves on demand, and keeps its own ledger of what it applied."""

import asyncio
import json
from collections import Counter
from typing import Any, NamedTuple

import httptools

from tests.programs import free_port

WORK_SECONDS = 0.003  # between applying a request and answering, so that a kill finds sends in flight
DOWN = "went down"
DOWN_SECONDS = 1.5
HANG, BUSY, APPLY_THEN_FAIL = "hung", "answered 503", "answered 500 after applying"
_REQUESTS_HIT = {HANG: 6, BUSY: 60, APPLY_THEN_FAIL: 10}
FAULTS = (*_REQUESTS_HIT, DOWN)  # the hang first, so that the first kill is sure to find sends in flight


class Applied(NamedTuple):
    key: int
    number: int
    message_id: str  # from the Idempotency-Key header


class Destination:
    def __init__(self) -> None:
        self.port = free_port()
        self.ledger: list[Applied] = []
        self.faults: Counter[str] = Counter()  # how often each really happened
        self.transports: set[asyncio.Transport] = set()
        self._planned: list[str] = []

    async def start(self) -> None:
        loop = asyncio.get_running_loop()
        self._server = await loop.create_server(lambda: _Exchange(self), "127.0.0.1", self.port)

    async def stop(self) -> None:
        self._server.close()
        for transport in list(self.transports):
            transport.abort()

    async def misbehave(self, fault: str) -> None:
        if fault != DOWN:
            self._planned += [fault] * _REQUESTS_HIT[fault]
            return
        self.faults[DOWN] += 1
        await self.stop()
        await asyncio.sleep(DOWN_SECONDS)
        await self.start()

    def take(self, request: Applied) -> int | None:
        """The status to answer with, if any."""
        fault = self._planned.pop() if self._planned else None
        if fault:
            self.faults[fault] += 1
        hangs_before_applying = fault == HANG and self.faults[HANG] % 2
        if fault != BUSY and not hangs_before_applying:
            self.ledger.append(request)
        return {None: 200, BUSY: 503, APPLY_THEN_FAIL: 500, HANG: None}[fault]


class _Exchange(asyncio.Protocol):
    def __init__(self, destination: Destination) -> None:
        self._destination, self._parser = destination, httptools.HttpRequestParser(self)

    def connection_made(self, transport: Any) -> None:
        self._transport = transport
        self._destination.transports.add(transport)

    def connection_lost(self, error: Exception | None) -> None:
        self._destination.transports.discard(self._transport)

    def data_received(self, data: bytes) -> None:
        self._parser.feed_data(data)

    def on_message_begin(self) -> None:
        self._body, self._message_id = b"", ""

    def on_header(self, name: bytes, value: bytes) -> None:
        if name.lower() == b"idempotency-key":
            self._message_id = value.decode()

    def on_body(self, part: bytes) -> None:
        self._body += part

    def on_message_complete(self) -> None:
        sent = json.loads(self._body)
        if status := self._destination.take(Applied(sent["key"], sent["number"], self._message_id)):
            asyncio.get_running_loop().call_later(WORK_SECONDS, self._answer, status)

    def _answer(self, status: int) -> None:
        if not self._transport.is_closing():
            self._transport.write(b"HTTP/1.1 %d X\r\nContent-Length: 0\r\n\r\n" % status)
