"""The fence, for libraries that bring their own HTTP calls: the OpenAI and the MCP clients."""

from collections.abc import AsyncIterator
from typing import Any

import httpx2

from integrations.connectors import outbound
from integrations.connectors.failures import Offline


class _CappedStream(httpx2.AsyncByteStream):
    def __init__(self, stream: Any) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            size += len(chunk)
            if size > outbound.MAX_REPLY_BYTES:
                raise httpx2.ReadError(f"The reply is larger than {outbound.MAX_REPLY_BYTES >> 20} MB.")
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()


class _FencedTransport(httpx2.AsyncBaseTransport):
    def __init__(self, timeout: float, ca_certificate: str, client_certificate: str) -> None:
        self._timeout = timeout
        self._tls = outbound.tls_context(ca_certificate, client_certificate)
        # A pool knows its connections by address, and two names at one address have two certificates.
        self._pools: dict[str, httpx2.AsyncHTTPTransport] = {}

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        host = request.url.raw_host.decode()
        try:
            *first_choices, last = await outbound.resolve(host, self._timeout)
        except Offline as failure:
            raise httpx2.ConnectError(failure.detail) from None
        for address in first_choices:
            try:
                return await self._send(request, host, address)
            except (httpx2.ConnectError, httpx2.ConnectTimeout):
                continue
        return await self._send(request, host, last)

    async def _send(self, request: httpx2.Request, host: str, address: str) -> httpx2.Response:
        if host not in self._pools:
            limits = httpx2.Limits(max_connections=None, keepalive_expiry=1)
            self._pools[host] = httpx2.AsyncHTTPTransport(verify=self._tls, limits=limits)
        pinned = httpx2.Request(
            request.method,
            request.url.copy_with(host=address),
            headers=request.headers,
            stream=request.stream,
            extensions={**request.extensions, "sni_hostname": host},
        )
        pinned.headers["Accept-Encoding"] = "identity"  # the cap counts bytes as they arrive
        response = await self._pools[host].handle_async_request(pinned)
        if (
            response.has_redirect_location
            or response.headers.get("Content-Encoding", "identity") != "identity"
        ):
            await response.aclose()
            raise httpx2.RemoteProtocolError(f"{host} answered with a redirect or a compressed reply.")
        response.stream = _CappedStream(response.stream)
        return response

    async def aclose(self) -> None:
        for pool in self._pools.values():
            await pool.aclose()


def fenced_client(
    timeout: float, *, ca_certificate: str = "", client_certificate: str = "", **options: Any
) -> httpx2.AsyncClient:
    """An address that the fence refuses is a ConnectError. `options` go to httpx's AsyncClient."""
    transport = _FencedTransport(timeout, ca_certificate, client_certificate)
    return httpx2.AsyncClient(transport=transport, timeout=timeout, trust_env=False, **options)
