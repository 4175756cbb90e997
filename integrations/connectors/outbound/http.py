"""Fenced HTTP: one deadline, a capped reply, verified TLS, and no redirect, cookie, proxy or resend.

A general client cannot say whether a failed request left the machine. This one raises Offline if it
did not, and Unknown if it may have.
"""

import asyncio
import ssl
import zlib
from collections.abc import Mapping
from time import monotonic
from urllib.parse import quote, urlsplit

from integrations import __version__
from integrations.connectors import outbound
from integrations.connectors.failures import Offline, Permanent, Unknown
from integrations.connectors.outbound.link import Link, Response

MAX_IDLE_SECONDS = 10.0
_SETTLE_SECONDS = 0.025  # a peer that hangs up after every answer, unannounced, has done so by then
_ADDRESS_SECONDS = 10.0
_BODY_EXPECTED = frozenset({"POST", "PUT", "PATCH"})


def url_text(text: str) -> str:
    """Escapes what cannot stand in a URL, and leaves its structure and its escapes alone."""
    return quote(text, safe="%/?:@!$&'()*+,;=")


class HttpClient:
    """Talks to one origin, on as many connections as there are calls."""

    def __init__(self, url: str, ca_certificate: str = "", client_certificate: str = "") -> None:
        parts = urlsplit(url)
        self.peer = parts.netloc
        self.is_secure = parts.scheme == "https"
        self._prefix = f"{parts.scheme}://{parts.netloc}/"
        self._host = parts.hostname or ""
        self._port = parts.port or (443 if self.is_secure else 80)
        self._certificates = (ca_certificate, client_certificate)
        host = (
            parts.netloc if parts.netloc.isascii() else f"{self._host.encode('idna').decode()}:{self._port}"
        )
        self._fixed_head = f"HTTP/1.1\r\nHost: {host}\r\nUser-Agent: integration-cms/{__version__}\r\n"
        self._tls: ssl.SSLContext | None = None
        self._addresses: list[str] = []
        self._addresses_until = 0.0
        self._preparing = asyncio.Lock()
        self._idle: list[Link] = []  # the longest idle comes first
        self._tolerated = 0.0  # how long this peer has been seen to leave an idle connection open
        self._sweeper: asyncio.TimerHandle | None = None

    def serves(self, url: str) -> bool:
        return url.startswith(self._prefix)

    async def request(
        self,
        method: str,
        url: str,
        headers: Mapping[str, str],
        body: bytes | None,
        deadline: float,
        max_bytes: int = outbound.MAX_REPLY_BYTES,
    ) -> Response:
        """`url` is already escaped; `deadline` is on the clock of time.monotonic."""
        if not self.serves(url):
            raise Permanent(f"The request was made for another address than {self.peer}.")
        head = f"{method} {url[len(self._prefix) - 1 :]} {self._fixed_head}"
        for name, value in headers.items():
            head += f"{name}: {value}\r\n"
        if not head.count("\n") == head.count("\r") == len(headers) + 3:
            raise Permanent("A header holds a line break.")
        if body is not None or method in _BODY_EXPECTED:
            head += f"Content-Length: {len(body or b'')}\r\n"
        if deadline <= monotonic():
            raise Offline(f"The time ran out before {self.peer} was asked.")
        link = self._reuse() or await self._find_link(deadline)
        try:
            response = await link.exchange(
                b"%b\r\n%b" % (head.encode(), body or b""), deadline - monotonic(), max_bytes
            )
        except Unknown:
            self._tolerated = 0.0  # it may have been a goodbye after all: learn the peer's habits again
            raise
        if link.reusable:
            link.idle_since = monotonic()
            self._idle.append(link)
            if not self._sweeper:
                self._sweep()
        if b"content-encoding" in response.headers and response.body:
            self._decompress(response)
        return response

    def _reuse(self) -> Link | None:
        """A request that crosses the peer's goodbye on the wire has an unknown outcome.

        So a connection is used again only within half of the idle time that the peer is known to allow.
        """
        while self._idle and (monotonic() - self._idle[-1].idle_since) * 2 < self._tolerated:
            link = self._idle[-1]
            if link.is_open():
                return self._idle.pop()
            self._lost_while_idle(link)
            link.close()
        return None

    async def _find_link(self, deadline: float) -> Link:
        if self._idle:
            if monotonic() - self._idle[0].idle_since < _SETTLE_SECONDS < (deadline - monotonic()) / 4:
                await asyncio.sleep(_SETTLE_SECONDS * 1.1)
            self._observe()
        return self._reuse() or await self.connect(deadline)

    def _observe(self) -> None:
        if self._idle:
            idle_for = monotonic() - self._idle[0].idle_since
            if idle_for >= _SETTLE_SECONDS and self._idle[0].is_open():
                self._tolerated = min(max(self._tolerated, idle_for), MAX_IDLE_SECONDS)

    def _lost_while_idle(self, link: Link) -> None:
        if link in self._idle:
            self._idle.remove(link)
            idle_for = monotonic() - link.idle_since
            self._tolerated = min(self._tolerated, idle_for) if idle_for >= _SETTLE_SECONDS else 0.0

    def _sweep(self) -> None:
        self._observe()
        while self._idle and monotonic() - self._idle[0].idle_since > MAX_IDLE_SECONDS:
            self._idle.pop(0).close()
        loop = asyncio.get_running_loop()
        self._sweeper = loop.call_later(MAX_IDLE_SECONDS / 2, self._sweep) if self._idle else None

    async def resolve(self, deadline: float) -> list[str]:
        try:
            async with asyncio.timeout(deadline - monotonic()), self._preparing:
                if self.is_secure and not self._tls:
                    self._tls = await asyncio.to_thread(outbound.tls_context, *self._certificates)
                if monotonic() > self._addresses_until:
                    self._addresses = await outbound.resolve(self._host, deadline - monotonic())
                    self._addresses_until = monotonic() + _ADDRESS_SECONDS
        except TimeoutError:
            raise Offline(f"The name {self._host} was not resolved in time.") from None
        return self._addresses

    async def connect(self, deadline: float) -> Link:
        addresses = await self.resolve(deadline)
        problems = []
        for tried, address in enumerate(addresses):
            try:
                async with asyncio.timeout((deadline - monotonic()) / (len(addresses) - tried)):
                    _, link = await asyncio.get_running_loop().create_connection(
                        lambda: Link(self.peer, self._lost_while_idle),
                        address,
                        self._port,
                        ssl=self._tls,
                        server_hostname=self._host if self._tls else None,
                    )
            except OSError as error:
                problems.append(outbound.describe(error))
                continue
            if tried:
                self._addresses = addresses[tried:] + addresses[:tried]
            return link
        raise Offline(f"{self.peer} cannot be reached: {'; '.join(dict.fromkeys(problems))}.")

    def _decompress(self, response: Response) -> None:
        if response.header(b"content-encoding").lower() in ("gzip", "deflate"):
            inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)  # takes either header
            try:
                body = inflater.decompress(response.body or b"", outbound.MAX_REPLY_BYTES + 1)
            except zlib.error:
                body = b""
            if len(body) > outbound.MAX_REPLY_BYTES:
                response.body = None
            elif inflater.eof:
                response.body = body
            else:
                raise Unknown(f"The request was sent, but the compressed answer of {self.peer} is damaged.")

    def close(self) -> None:
        if self._sweeper:
            self._sweeper.cancel()
        idle, self._idle, self._sweeper = self._idle, [], None
        for link in idle:
            link.close()


def absolute(url: str) -> str:
    """An address as an operator typed it, in the form that `HttpClient.request` takes."""
    parts = urlsplit(url)
    target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
    return f"{parts.scheme}://{parts.netloc}{url_text(target)}"


async def fetch(
    method: str, url: str, *, timeout: float, headers: Mapping[str, str] = {}, body: bytes | None = None
) -> Response:
    """One request on a connection of its own, for a webhook and the like. Any status is returned."""
    client = HttpClient(url)
    try:
        return await client.request(method, absolute(url), headers, body, monotonic() + timeout)
    finally:
        client.close()
