"""Wakes a process's open streams when the configuration changes, wherever it was changed."""

import asyncio
import logging
from contextlib import suppress

from asgiref.sync import async_to_sync
from channels.layers import get_channel_layer
from django.conf import settings

from integrations.database import Unavailable
from integrations.pipeline import runtime
from integrations.pipeline.hub import Hub

GROUP = "configuration"
LOOK_SECONDS = 1.0  # without Redis, or while it is away, no other process can reach this one
_TICK_SECONDS = 0.1
_RETRY_SECONDS = 30
_REJOIN_SECONDS = 3600  # a channel layer may forget a group's members after a day

log = logging.getLogger("cms.mcp")


class Newsroom:
    """One for each Hub that has had a stream."""

    def __init__(self, hub: Hub) -> None:
        self.streams: dict[str, set[asyncio.Event]] = {}  # by caller id
        self._nudged = asyncio.Event()
        hub.background(hub.repeat(self._hear, _RETRY_SECONDS))
        hub.background(self._watch(hub))

    async def _hear(self) -> None:
        layer = get_channel_layer()
        with suppress(Exception):  # Redis is away, or it is time to join again
            async with asyncio.timeout(_REJOIN_SECONDS):
                channel = await layer.new_channel()
                await layer.group_add(GROUP, channel)
                while True:
                    await layer.receive(channel)
                    self._nudged.set()

    async def _watch(self, hub: Hub) -> None:
        announced, look_at = None, 0.0
        while not hub.stopping:
            if self.streams and (self._nudged.is_set() or hub.loop.time() >= look_at):
                self._nudged.clear()
                look_at = hub.loop.time() + LOOK_SECONDS
                with suppress(Unavailable):
                    await hub.catalogue.fresh()
            if hub.catalogue.current is not announced:
                announced = hub.catalogue.current
                self._wake_all()
            await asyncio.sleep(_TICK_SECONDS)
        self._wake_all()

    def _wake_all(self) -> None:
        for streams in self.streams.values():
            for woken in streams:
                woken.set()


def announce() -> None:
    if runtime.is_serving():  # the layer in memory belongs to the Hub's loop
        asyncio.run_coroutine_threadsafe(_send(), runtime.serving_hub().loop)
    elif settings.REDIS_URL:
        async_to_sync(_send)()


async def _send() -> None:
    try:
        async with asyncio.timeout(LOOK_SECONDS):
            await get_channel_layer().group_send(GROUP, {"type": "changed"})
    except Exception as error:
        log.warning("Other processes will see this change by themselves, as Redis is away: %r", error)
