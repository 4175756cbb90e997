"""Live counters. An open screen reads the stored ones once a second, so a call pays nothing for them."""

import asyncio
from typing import Annotated, Any

from django import db
from django.conf import settings
from django.template.loader import render_to_string
from django.utils import translation
from pydantic import BaseModel, Field

from mcp_server.admin import counters
from mcp_server.admin.counters import Usage
from mcp_server.admin.sockets import NOT_ALLOWED, NOT_UNDERSTOOD, AdminSocket, in_thread

PATH = "admin/mcp-servers/live/"
INTERVAL_SECONDS = 1.0


class Watch(BaseModel):
    """What a screen sends, whenever its rows change."""

    tools: list[Annotated[int, Field(gt=0, lt=2**63)]] = Field(max_length=20_000)
    offers: list[str] = Field([], max_length=20_000)
    language: str = Field("en", max_length=10)


class LiveCounters(AdminSocket):
    permission = counters.VIEW

    def opened(self) -> None:
        self._watch = Watch(tools=[])
        self._seen: tuple[Any, ...] = ()
        self._sent: dict[int | str, Usage] = {}
        self.task = asyncio.create_task(self._publish())

    async def receive(self, text_data: Any = None, bytes_data: Any = None, **kwargs: Any) -> None:
        try:
            self._watch = Watch.model_validate_json(text_data or "")
        except ValueError:
            await self.close(NOT_UNDERSTOOD)

    async def _publish(self) -> None:
        while True:
            await asyncio.sleep(INTERVAL_SECONDS)
            try:
                news = await in_thread(self._news)
            except db.Error:
                continue
            if news is None:
                return await self.close(NOT_ALLOWED)
            if news:
                await self.send_json(news)

    def _news(self) -> dict[str, Any] | None:
        if (user := self.viewer()) is None:
            return None
        watch, totals = self._watch, counters.totals(user)
        if (watch, totals) == self._seen:
            return {}
        usage: dict[Any, Usage] = counters.usage_of(user, watch.tools)
        usage |= counters.offer_usage_of(user, watch.offers).items()
        known = watch.language in dict(settings.LANGUAGES)
        with translation.override(watch.language if known else settings.LANGUAGE_CODE):
            cells = {
                pk: render_to_string(
                    "mcp_servers/usage_cells.html", {"usage": each, "pk": pk, "is_offer": isinstance(pk, str)}
                )
                for pk, each in usage.items()
                if self._sent.get(pk) != each
            }
            calls = {
                pk: render_to_string("mcp_servers/calls.html", {"calls": calls}).strip()
                for pk, (calls, _) in totals.items()
            }
        self._seen, self._sent = (watch, totals), usage
        return {"applications": calls, "tools": cells}
