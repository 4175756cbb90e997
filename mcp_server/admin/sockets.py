"""A WebSocket for a page of the admin, open only to its signed-in user."""

import asyncio
from importlib import import_module
from types import SimpleNamespace
from typing import Any
from urllib.parse import urlsplit

from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncJsonWebsocketConsumer
from django.conf import settings
from django.contrib.auth import get_user
from django.http import parse_cookie

NOT_ALLOWED = 4403
NOT_UNDERSTOOD = 4400


class AdminSocket(AsyncJsonWebsocketConsumer):
    channel_layer_alias = ""  # each socket works by itself, also while Redis is away
    permission: str
    task: asyncio.Task[None] | None = None  # cancelled when the socket closes

    async def connect(self) -> None:
        headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in self.scope["headers"]}
        self._session_key = parse_cookie(headers.get("cookie", "")).get(settings.SESSION_COOKIE_NAME)
        if _is_our_page(headers) and await in_thread(self.viewer):
            await self.accept()
            self.opened()
        else:
            await self.close()

    def opened(self) -> None:
        """Called once the user is let in."""

    async def disconnect(self, code: int) -> None:
        if self.task:
            self.task.cancel()

    def viewer(self) -> Any:
        """Read anew each time: signing out, or a change of Role, holds at once."""
        session = import_module(settings.SESSION_ENGINE).SessionStore(self._session_key)
        user = get_user(SimpleNamespace(session=session))  # type: ignore[arg-type]
        return user if user.is_staff and user.has_perm(self.permission) else None


def _is_our_page(headers: dict[str, str]) -> bool:
    """A browser sends the session cookie for any page that opens a socket, even one on another port."""
    origin = headers.get("origin", "")
    if not origin:
        return False
    return origin == settings.CMS_PUBLIC_URL or urlsplit(origin).netloc == headers.get("host")


async def in_thread(work: Any) -> Any:
    return await database_sync_to_async(work, thread_sensitive=False)()
