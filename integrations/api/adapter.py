"""Hands the MCP and producer URLs straight to their views.

Under ASGI, Django's handler and middleware hop between threads at a cost far above a call's own.
This keeps what those URLs need of them: the Host check, the cap on the body and error handling.
"""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import lru_cache
from typing import Any

from django.conf import settings
from django.http.request import split_domain_port, validate_host
from django.urls import Resolver404, ResolverMatch, resolve

from integrations.api import request_log
from integrations.api.http import ApiError, ApiRequest
from integrations.api.view import HubView
from integrations.exact_json import MAX_BYTES

Scope = dict[str, Any]
Receive = Callable[[], Awaitable[Any]]
Send = Callable[[Any], Awaitable[None]]
Application = Callable[[Any, Any, Any], Awaitable[None]]

log = logging.getLogger("cms.api")

BAD_HOST = "The hub does not answer to this host name. Set CMS_PUBLIC_URL to its address."
_PREFIXES = ("/api/", "/.well-known/")
_ALWAYS = ((b"cache-control", b"no-store"), (b"x-content-type-options", b"nosniff"))


class FastPath:
    def __init__(self, everything_else: Application) -> None:
        self._everything_else = everything_else

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope["path"]
        match = _match(path) if path.startswith(_PREFIXES) else None
        if match is None:
            return await self._everything_else(scope, receive, send)
        began = time.perf_counter()
        headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
        request = ApiRequest(scope, headers, b"")
        try:
            if not is_our_host(headers.get("host", "")):
                raise ApiError(400, "bad_host", BAD_HOST)
            request._body = await _read_body(headers, receive)
            answer = await match.func.cls().serve(request, **match.kwargs)  # type: ignore[attr-defined]
        except ApiError as error:
            answer = error.answer()
        except Exception:
            log.exception("%s %r failed", request.method, path)
            answer = ApiError(
                500, "internal_error", "The hub met an error of its own. Its log has more."
            ).answer()
        head = [(b"content-type", answer.content_type), *_ALWAYS, *answer.headers]
        if isinstance(answer.body, bytes):
            head.append((b"content-length", b"%d" % len(answer.body)))
        await send({"type": "http.response.start", "status": answer.status, "headers": head})
        request_log.add(request, answer.status, time.perf_counter() - began)
        if isinstance(answer.body, bytes):
            await send({"type": "http.response.body", "body": answer.body})
        else:
            await _stream(answer.body, receive, send)


@lru_cache(maxsize=1024)
def _match(path: str) -> ResolverMatch | None:
    try:
        match = resolve(path)
    except Resolver404:
        return None
    return match if issubclass(getattr(match.func, "cls", object), HubView) else None


@lru_cache(maxsize=64)
def is_our_host(host: str) -> bool:
    domain, _ = split_domain_port(host)
    return bool(domain) and validate_host(domain, settings.ALLOWED_HOSTS)


async def _read_body(headers: dict[str, str], receive: Receive) -> bytes:
    size, parts = int(headers.get("content-length") or 0), []
    received = 0
    while max(size, received) <= MAX_BYTES:
        event = await receive()
        if event["type"] != "http.request":
            break
        parts.append(event.get("body", b""))
        received += len(parts[-1])
        if not event.get("more_body") and received <= MAX_BYTES:
            if received < size:
                break
            return b"".join(parts)
    if max(size, received) > MAX_BYTES:
        raise ApiError(413, "too_large", f"A request can have at most {MAX_BYTES // 2**20} MB.")
    raise ApiError(400, "incomplete", "The request ended before its body did.")


async def _stream(parts: AsyncIterator[bytes], receive: Receive, send: Send) -> None:
    async def pass_on() -> None:
        async for part in parts:
            await send({"type": "http.response.body", "body": part, "more_body": True})
        await send({"type": "http.response.body", "body": b""})

    async def until_the_client_leaves() -> None:
        await receive()  # inside a task: the server's own future, once cancelled, would hang `gather`

    tasks = [asyncio.create_task(pass_on()), asyncio.create_task(until_the_client_leaves())]
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
