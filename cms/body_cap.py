"""What the admin refuses unread. Django's handler spools any body to disk before it asks who sent it."""

from typing import Any

from django.conf import settings
from django.contrib.auth import SESSION_KEY
from django.contrib.sessions.backends.db import SessionStore
from django.http import parse_cookie
from django.utils.http import parse_header_parameters

from integrations import media
from integrations.api.adapter import BAD_HOST, Application, Receive, Scope, Send, is_our_host
from integrations.database import Unavailable
from integrations.pipeline import runtime

ANYONE_MB = 1  # Django keeps this much in memory
SIGNED_IN_MB = 64  # above each screen's own limit, whose message is more exact
MAX_CONTENT_TYPE = 1000  # Django reads it on the event loop, in time with the square of its length


class BodyCap:
    def __init__(self, application: Application) -> None:
        self._application = application

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = dict(scope["headers"])
        if not is_our_host(headers.get(b"host", b"").decode("latin-1")):  # Django's refusal names no cause
            return await _refuse(send, 400, BAD_HOST)
        content_type = b",".join(value for name, value in scope["headers"] if name == b"content-type")
        if not _is_readable(content_type.decode("latin-1")):
            return await _refuse(send, 400, "The Content-Type is too long, or its character set is unknown.")
        if b"%00" in scope["query_string"]:  # PostgreSQL cannot even search for it
            return await _refuse(send, 400, "An address cannot hold a NUL character.")
        declared, received, megabytes = int(headers.get(b"content-length") or 0), 0, ANYONE_MB

        async def fits(size: int) -> bool:
            nonlocal megabytes
            if size > megabytes << 20 and megabytes == ANYONE_MB and await _is_signed_in(headers):
                megabytes = SIGNED_IN_MB
            if size > megabytes << 20:
                when = " before you sign in" if megabytes == ANYONE_MB else ""
                await _refuse(send, 413, f"A request to the admin can have at most {megabytes} MB{when}.")
            return size <= megabytes << 20

        async def counting() -> Any:
            nonlocal received
            event = await receive()
            received += len(event.get("body", b""))
            return event if await fits(received) else {"type": "http.disconnect"}

        if await fits(declared):
            await self._application(scope, counting, send)


def _is_readable(content_type: str) -> bool:
    """Django would decode the form, and even the query, with whichever codec it names."""
    try:
        if len(content_type) > MAX_CONTENT_TYPE:
            return False
        media.known_charset(parse_header_parameters(content_type)[1].get("charset", "utf-8"))
    except (ValueError, LookupError, TypeError):  # the last, for a parameter given both whole and in parts
        return False
    return True


async def _is_signed_in(headers: dict[bytes, bytes]) -> bool:
    key = parse_cookie(headers.get(b"cookie", b"").decode("latin-1")).get(settings.SESSION_COOKIE_NAME)
    try:
        return await runtime.serving_hub().database(lambda: SESSION_KEY in SessionStore(key))
    except Unavailable:
        return False


async def _refuse(send: Send, status: int, why: str) -> None:
    await send(
        {"type": "http.response.start", "status": status, "headers": [(b"content-type", b"text/plain")]}
    )
    await send({"type": "http.response.body", "body": f"{why}\n".encode()})
