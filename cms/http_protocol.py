"""Uvicorn's HTTP, with a limit on a request's headers and one system call for a short response."""

import asyncio
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MAX_HEAD_BYTES = 256 * 1024


class HttpProtocol(HttpToolsProtocol):
    head_bytes = 0

    def data_received(self, data: Any) -> None:
        super().data_received(data)
        in_head = self.scope is not None and (self.cycle is None or self.cycle.scope is not self.scope)
        self.head_bytes = self.head_bytes + len(data) if in_head else 0
        if self.head_bytes > MAX_HEAD_BYTES and not self.transport.is_closing():
            self.send_400_response("The request's headers are too long.")

    def on_headers_complete(self) -> None:
        super().on_headers_complete()
        if self.cycle:
            self.cycle.transport = _HeadWithBody(self.transport, self.loop)  # type: ignore[assignment]


class _HeadWithBody:
    """Holds a response's first write for the second, at most until the event loop's next turn."""

    def __init__(self, transport: asyncio.Transport, loop: asyncio.AbstractEventLoop) -> None:
        self._transport, self._loop = transport, loop
        self._held: bytes | None = None
        self.is_closing = transport.is_closing

    def write(self, data: bytes) -> None:
        if self._held is None:
            self._held = data
            self._loop.call_soon(self._flush)
        else:
            held, self._held = self._held, b""
            self._transport.writelines((held, data))

    def close(self) -> None:
        self._flush()
        self._transport.close()

    def _flush(self) -> None:
        if self._held and not self._transport.is_closing():
            self.write(b"")
