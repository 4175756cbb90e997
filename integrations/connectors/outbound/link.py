"""One HTTP/1.1 connection, which carries one exchange at a time. llhttp does the parsing."""

import asyncio
import select
import ssl
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import httptools

from integrations.connectors.failures import Failure, Offline, Unknown
from integrations.connectors.outbound import MAX_REPLY_BYTES, describe

_MAX_WIRE_BYTES = 2 * MAX_REPLY_BYTES  # with headers and chunk framing, which a peer could send for ever
_MAX_HEADERS = 200


@dataclass(slots=True)
class Response:
    status: int
    headers: dict[bytes, bytes]  # names in lower case; repeated values joined by a line break
    body: bytes | None  # None: past the size cap

    def header(self, name: bytes) -> str:
        return self.headers.get(name, b"").decode("latin-1")


class Link(asyncio.Protocol):
    def __init__(self, peer: str, on_idle_loss: Callable[["Link"], None]) -> None:
        self.peer = peer
        self.idle_since = 0.0
        self.reusable = False
        self._on_idle_loss = on_idle_loss
        self._loop = asyncio.get_running_loop()
        self._waiter: asyncio.Future[Response] | None = None
        self._parser = httptools.HttpResponseParser(self)
        # Embedded web servers end lines with a bare LF, or pad chunk sizes.
        self._parser.set_dangerous_leniencies(
            lenient_optional_cr_before_lf=True, lenient_spaces_after_chunk_size=True
        )

    def connection_made(self, transport: Any) -> None:
        self._transport = transport
        self._poll = select.poll()
        self._poll.register(transport.get_extra_info("socket").fileno(), select.POLLIN)

    def is_open(self) -> bool:
        """Asks the kernel, since a busy event loop may not have seen the peer's goodbye yet."""
        return not self._transport.is_closing() and not self._poll.poll(0)

    def close(self) -> None:
        self.reusable = False
        self._transport.abort()

    async def exchange(self, request: bytes, seconds: float, max_bytes: int = MAX_REPLY_BYTES) -> Response:
        """From here on the request may have reached the peer, so any trouble is an unknown outcome."""
        if self._transport.is_closing():
            raise Offline(f"{self.peer} closed the connection before anything was sent.")
        self._waiter = waiter = self._loop.create_future()
        self._max_bytes = max_bytes
        self._is_head = request.startswith(b"HEAD ")
        self._status = self._wire_bytes = self._body_bytes = 0
        self._headers: dict[bytes, bytes] = {}
        self._chunks: list[bytes] = []
        self.reusable = False
        self._transport.write(request)
        timer = self._loop.call_later(seconds, self._fail, "did not answer in time")
        try:
            return await waiter
        finally:
            timer.cancel()
            if not self.reusable:
                self.close()

    def _settle(self, outcome: Response | Failure) -> None:
        waiter, self._waiter = self._waiter, None
        if waiter is None or waiter.done():
            self.close()  # nobody asked for this
        elif isinstance(outcome, Response):
            waiter.set_result(outcome)
        else:
            waiter.set_exception(outcome)

    def _fail(self, what: str) -> None:
        self._settle(Unknown(f"The request was sent, but {self.peer} {what}."))

    def _finish(self, body: bytes | None) -> None:
        self._settle(Response(self._status, self._headers, body))

    def data_received(self, data: bytes) -> None:
        if self._waiter is None:  # such as a 408 that announces the end of an idle connection
            return self.close()
        self._wire_bytes += len(data)
        try:
            self._parser.feed_data(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade):
            return self._fail("did not answer in HTTP")
        if self._wire_bytes > _MAX_WIRE_BYTES:
            self._fail("sent an answer with no end")

    def connection_lost(self, error: Exception | None) -> None:
        self.reusable = False
        del self._parser  # it refers back to this object
        if self._waiter is None:
            self._on_idle_loss(self)
        elif self._status and not error and self._ends_at_close():
            self._finish(b"".join(self._chunks))
        elif isinstance(error, ssl.SSLError) and not self._wire_bytes and _is_certificate_alert(error):
            self._settle(Offline(f"{self.peer} refused the client certificate: {describe(error)}."))
        else:
            self._fail("hung up before its answer was complete")

    def _ends_at_close(self) -> bool:
        return b"content-length" not in self._headers and b"transfer-encoding" not in self._headers

    # The parser calls these.

    def on_message_begin(self) -> None:
        self._headers = {}
        if self._waiter is None:
            self.close()

    def on_header(self, name: bytes, value: bytes) -> None:
        name, headers = name.lower(), self._headers
        if name in headers:
            value = headers[name] + b"\n" + value
        if len(headers) + value.count(b"\n") > _MAX_HEADERS:
            raise ValueError("too many headers")
        headers[name] = value

    def on_headers_complete(self) -> None:
        if (status := self._parser.get_status_code()) >= 200:  # a 1xx comes before the real answer
            self._status = status
            if self._is_head:  # the parser would wait for the body that the headers describe
                self._finish(b"")
            elif int(self._headers.get(b"content-length", 0)) > self._max_bytes:
                self._finish(None)

    def on_body(self, chunk: bytes) -> None:
        self._chunks.append(chunk)
        self._body_bytes += len(chunk)
        if self._body_bytes > self._max_bytes:
            self._finish(None)

    def on_message_complete(self) -> None:
        if self._status:
            # An early answer, such as a 413, can leave part of the request unsent.
            self.reusable = self._parser.should_keep_alive() and not self._transport.get_write_buffer_size()
            self._finish(b"".join(self._chunks))
            self._chunks.clear()


def _is_certificate_alert(error: ssl.SSLError) -> bool:
    """Under TLS 1.3 a server judges the client's certificate after the client thinks it is connected."""
    reason = getattr(error, "reason", None) or ""
    return "ALERT" in reason and ("CERTIFICATE" in reason or "UNKNOWN_CA" in reason)
