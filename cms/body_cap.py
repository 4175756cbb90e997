"""Caps a request to the admin. Django's handler spools any body to disk before it asks who sent it."""

from typing import Any

from django.conf import settings
from django.contrib.auth import SESSION_KEY
from django.contrib.sessions.backends.db import SessionStore
from django.http import parse_cookie

from integrations.api.adapter import Application, Receive, Scope, Send
from integrations.database import Unavailable
from integrations.pipeline import runtime

ANYONE_MB = 1  # Django keeps this much in memory
SIGNED_IN_MB = 64  # above each screen's own limit, whose message is more exact


class BodyCap:
    def __init__(self, application: Application) -> None:
        self._application = application

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = dict(scope["headers"])
        declared, received, megabytes = int(headers.get(b"content-length") or 0), 0, ANYONE_MB

        async def fits(size: int) -> bool:
            nonlocal megabytes
            if size > megabytes << 20 and megabytes == ANYONE_MB and await _is_signed_in(headers):
                megabytes = SIGNED_IN_MB
            if size > megabytes << 20:
                await _refuse(send, megabytes)
            return size <= megabytes << 20

        async def counting() -> Any:
            nonlocal received
            event = await receive()
            received += len(event.get("body", b""))
            return event if await fits(received) else {"type": "http.disconnect"}

        if await fits(declared):
            await self._application(scope, counting, send)


async def _is_signed_in(headers: dict[bytes, bytes]) -> bool:
    key = parse_cookie(headers.get(b"cookie", b"").decode("latin-1")).get(settings.SESSION_COOKIE_NAME)
    try:
        return await runtime.serving_hub().database(lambda: SESSION_KEY in SessionStore(key))
    except Unavailable:
        return False


async def _refuse(send: Send, megabytes: int) -> None:
    when = " before you sign in" if megabytes == ANYONE_MB else ""
    await send({"type": "http.response.start", "status": 413, "headers": [(b"content-type", b"text/plain")]})
    text = f"A request to the admin can have at most {megabytes} MB{when}.\n"
    await send({"type": "http.response.body", "body": text.encode()})
