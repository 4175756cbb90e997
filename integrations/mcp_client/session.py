"""One conversation with a server, held by the official client. Importing this module takes seconds."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from contextlib import suppress
from contextvars import ContextVar
from typing import Any

import anyio
import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp_types import Implementation

from integrations import exact_json
from integrations.connectors import outbound
from integrations.connectors.base import Endpoint
from integrations.connectors.failures import Permanent
from integrations.connectors.outbound.httpx import fenced_client
from integrations.mcp_client.exchange import Exchange

MAX_TOOLS = 5000
_MAX_PAGES = 500
_GOODBYE_SECONDS = 2
_STREAM_END_SECONDS = 0.5

# The client posts from a task of its own, which it starts in the context of whoever asked.
_exchange: ContextVar[Exchange] = ContextVar("exchange")


class _Recorded(httpx2.AsyncByteStream):
    def __init__(self, stream: Any, into: bytearray) -> None:
        self._stream, self._chunks, self._into = stream, aiter(stream), into

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for chunk in self._chunks:
            self._into += chunk
            yield chunk

    async def aclose(self) -> None:
        """The client stops reading a stream at its answer. Only one read to its end frees the connection."""
        try:
            with anyio.move_on_after(_STREAM_END_SECONDS), suppress(httpx2.HTTPError):
                async for _ in self._chunks:
                    pass
        finally:
            await self._stream.aclose()


class _Watch(httpx2.Auth):
    """Sees what the client does not tell: whether a request left, its HTTP status, and every digit."""

    headers: dict[str, str]

    async def async_auth_flow(
        self, request: httpx2.Request
    ) -> AsyncGenerator[httpx2.Request, httpx2.Response]:
        request.headers.update(self.headers)
        message = exact_json.load_stored(request.content) if request.method == "POST" else {}
        if not ("method" in message and "id" in message):
            yield request
            return
        exchange = _exchange.get()
        if message["method"] == "tools/call":  # the client would have written a decimal as text
            message["params"]["arguments"] = exchange.arguments

        async def trace(event: str, details: Any) -> None:
            if event.endswith("send_request_headers.started"):
                if exchange.abandoned:
                    raise httpx2.ConnectError("Its caller has been told that nothing was sent.")
                exchange.sent = True
            elif event.endswith("receive_response_headers.complete"):  # also of a reply that the fence stops
                exchange.status = details["return_value"][1]

        del request.headers["Content-Length"]
        exchange.status, exchange.headers, exchange.body = 0, {}, bytearray()
        response = yield httpx2.Request(
            "POST",
            request.url,
            headers=request.headers,
            content=exact_json.encode(message),
            extensions={**request.extensions, "trace": trace},
        )
        exchange.headers = response.headers
        response.stream = _Recorded(response.stream, exchange.body)


class Session:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._watch = _Watch()
        self._client: Client | None = None
        self._holder: asyncio.Task[None] | None = None
        self._done = asyncio.Event()
        self._users = 0
        self._retired = False

    @property
    def is_open(self) -> bool:
        return self._client is not None and not self._retired

    def sign(self, headers: dict[str, str]) -> None:
        self._watch.headers = headers

    async def open(self, exchange: Exchange) -> None:
        """Finds out which era the server speaks."""
        opened = asyncio.get_running_loop().create_future()
        self._holder = asyncio.create_task(self._hold(exchange, opened))
        try:
            await opened
        except BaseException:
            self._holder.cancel()
            raise

    async def _hold(self, exchange: Exchange, opened: "asyncio.Future[None]") -> None:
        """The client must be entered and left in one task, and outlives the call that opened it."""
        _exchange.set(exchange)
        endpoint = self._endpoint
        try:
            http = await asyncio.to_thread(
                fenced_client,
                endpoint.timeout,
                ca_certificate=endpoint.settings.ca_certificate,
                client_certificate=endpoint.certificate,
                auth=self._watch,
            )
            transport = streamable_http_client(
                endpoint.url,
                http_client=http,
                max_sse_event_size=outbound.MAX_REPLY_BYTES,
                keep_open_on_network_error=True,
            )
            we_are = Implementation(name="integration-cms", version="1")
            async with (
                http,
                Client(transport, client_info=we_are, cache=None, validate_tool_results=False) as client,
            ):
                self._client = client
                if client.session.discover_result:  # the list says which arguments also travel as headers
                    await self.list_tools(exchange)
                opened.set_result(None)
                await self._done.wait()
        except Exception as error:
            if not opened.done():
                opened.set_exception(error)
        finally:
            self._client = None

    async def list_tools(self, exchange: Exchange) -> list[dict[str, Any]]:
        tools: dict[str, dict[str, Any]] = {}
        cursor = None
        for _ in range(_MAX_PAGES):
            page = await self._ask(exchange, lambda client, at=cursor: client.list_tools(cursor=at))  # type: ignore[misc]
            tools |= {tool["name"]: tool for tool in page["tools"]}
            if len(tools) > MAX_TOOLS:
                break
            if not (cursor := page.get("nextCursor")):
                return list(tools.values())
        raise Permanent(f"The server lists more than {MAX_TOOLS} tools or {_MAX_PAGES} pages.")

    async def call_tool(self, exchange: Exchange, name: str) -> dict[str, Any]:
        # Not Client.call_tool, which sends a call again after some answers.
        return await self._ask(exchange, lambda client: client.session.call_tool(name, exchange.arguments))

    async def _ask(self, exchange: Exchange, request: Callable[[Client], Awaitable[Any]]) -> dict[str, Any]:
        if self._client is None:
            raise ConnectionError("the session has ended")
        self._users += 1
        token = _exchange.set(exchange)
        try:
            checked = await request(self._client)
        finally:
            _exchange.reset(token)
            self._users -= 1
            if self._retired:
                self.retire()
        if "result" in (answer := await answer_of(exchange)):
            return answer["result"]
        # It came on a resumed stream, which only the client has read.
        return exact_json.loads(checked.model_dump_json(by_alias=True, exclude_unset=True))

    def retire(self) -> None:
        """Ends once the calls in flight have their answers."""
        self._retired = True
        if not self._users:
            self._done.set()

    async def close(self) -> None:
        self.retire()
        if self._holder and (await asyncio.wait([self._holder], timeout=_GOODBYE_SECONDS))[1]:
            self._holder.cancel()


async def answer_of(exchange: Exchange) -> dict[str, Any]:
    """The JSON-RPC response with its numbers as they were written, or nothing."""
    texts: list[Any] = [bytes(exchange.body)]
    if exchange.header(b"content-type").lower().startswith("text/event-stream"):
        replay = httpx2.Response(200, headers={"content-type": "text/event-stream"}, content=texts[0])
        replay.request = httpx2.Request("POST", "/")
        events = httpx2.EventSource(replay, max_event_size=None)
        texts = [event.data async for event in events if event.event == "message"]
    for text in texts:
        try:
            message = exact_json.loads(text)
        except exact_json.InvalidJson:
            continue
        if isinstance(message, dict) and isinstance(message.get("result", message.get("error")), dict):
            return message
    return {}
