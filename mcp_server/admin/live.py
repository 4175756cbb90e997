"""Live counters. An open screen reads the stored ones once a second, so a call pays nothing for them."""

import asyncio
from importlib import import_module
from types import SimpleNamespace
from typing import Annotated, Any
from urllib.parse import urlsplit

from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncJsonWebsocketConsumer
from django import db
from django.conf import settings
from django.contrib.auth import get_user
from django.http import parse_cookie
from django.template.loader import render_to_string
from django.utils import translation
from pydantic import BaseModel, Field

from mcp_server.admin import counters
from mcp_server.admin.counters import Usage

PATH = "admin/mcp-servers/live/"
INTERVAL_SECONDS = 1.0
NOT_ALLOWED = 4403
NOT_UNDERSTOOD = 4400


class Watch(BaseModel):
    """What a screen sends, whenever its rows change."""

    tools: list[Annotated[int, Field(gt=0, lt=2**63)]] = Field(max_length=20_000)
    language: str = Field("en", max_length=10)


class LiveCounters(AsyncJsonWebsocketConsumer):
    channel_layer_alias = ""  # each socket reads for itself, and works while Redis is away
    _task: asyncio.Task[None] | None = None

    async def connect(self) -> None:
        headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in self.scope["headers"]}
        self._session_key = parse_cookie(headers.get("cookie", "")).get(settings.SESSION_COOKIE_NAME)
        self._watch = Watch(tools=[])
        self._seen: tuple[Any, ...] = ()
        self._sent: dict[int, Usage] = {}
        if _is_our_page(headers) and await _in_thread(self._viewer):
            await self.accept()
            self._task = asyncio.create_task(self._publish())
        else:
            await self.close()

    async def receive(self, text_data: Any = None, bytes_data: Any = None, **kwargs: Any) -> None:
        try:
            self._watch = Watch.model_validate_json(text_data or "")
        except ValueError:
            await self.close(NOT_UNDERSTOOD)

    async def disconnect(self, code: int) -> None:
        if self._task:
            self._task.cancel()

    async def _publish(self) -> None:
        while True:
            await asyncio.sleep(INTERVAL_SECONDS)
            try:
                news = await _in_thread(self._news)
            except db.Error:
                continue
            if news is None:
                return await self.close(NOT_ALLOWED)
            if news:
                await self.send_json(news)

    def _viewer(self) -> Any:
        """Read anew each time: signing out, or a change of Role, holds at once."""
        session = import_module(settings.SESSION_ENGINE).SessionStore(self._session_key)
        user = get_user(SimpleNamespace(session=session))  # type: ignore[arg-type]
        return user if user.is_staff and user.has_perm(counters.VIEW) else None

    def _news(self) -> dict[str, Any] | None:
        if (user := self._viewer()) is None:
            return None
        watch, totals = self._watch, counters.totals(user)
        if (watch, totals) == self._seen:
            return {}
        usage = counters.usage_of(user, watch.tools)
        known = watch.language in dict(settings.LANGUAGES)
        with translation.override(watch.language if known else settings.LANGUAGE_CODE):
            cells = {
                pk: render_to_string("mcp_servers/usage_cells.html", {"usage": each, "pk": pk})
                for pk, each in usage.items()
                if self._sent.get(pk) != each
            }
            calls = {
                pk: render_to_string("mcp_servers/calls.html", {"calls": calls}).strip()
                for pk, (calls, _) in totals.items()
            }
        self._seen, self._sent = (watch, totals), usage
        return {"applications": calls, "tools": cells}


def _is_our_page(headers: dict[str, str]) -> bool:
    """A browser sends the session cookie for any page that opens a socket, even one on another port."""
    origin = headers.get("origin", "")
    if not origin:
        return False
    return origin == settings.CMS_PUBLIC_URL or urlsplit(origin).netloc == headers.get("host")


async def _in_thread(work: Any) -> Any:
    return await database_sync_to_async(work, thread_sensitive=False)()
