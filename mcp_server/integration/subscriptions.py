"""`subscriptions/listen`: tells a client when one of its own lists has changed."""

import asyncio
import time
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, suppress
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from integrations.access.callers import Caller
from integrations.catalogue import Catalogue
from integrations.pipeline.hub import Hub
from mcp_server.integration import listing
from mcp_server.integration.news import Newsroom
from mcp_server.offers.shelf import shelf_for
from mcp_server.protocol.envelope import RpcRequest
from mcp_server.protocol.errors import TOO_MANY, RpcError
from mcp_server.protocol.listening import KEEP_ALIVE, Subscription
from mcp_server.protocol.server import Result

if TYPE_CHECKING:
    from mcp_server.integration.server import IntegrationServer

MAX_STREAMS = 32  # for each credential, in each process
KEEP_ALIVE_SECONDS = 15.0

_newsrooms: WeakKeyDictionary[Hub, Newsroom] = WeakKeyDictionary()


async def listen(server: "IntegrationServer", request: RpcRequest) -> Result:
    """The answer is `server.stream`."""
    frames = _frames(server, Subscription(request))
    acknowledgement = await anext(frames)  # a refusal comes before the stream begins

    async def stream() -> AsyncIterator[bytes]:
        async with aclosing(frames):
            yield acknowledgement
            async for frame in frames:
                yield frame

    server.stream = stream()
    return {}


async def _frames(server: "IntegrationServer", subscription: Subscription) -> AsyncGenerator[bytes]:
    hub, caller_id, application = server.hub, server.caller.id, server.application
    if hub not in _newsrooms:
        _newsrooms[hub] = Newsroom(hub)
    streams, woken = _newsrooms[hub].streams, asyncio.Event()
    if len(own := streams.setdefault(caller_id, set())) >= MAX_STREAMS:
        raise RpcError(TOO_MANY, f"A credential can have {MAX_STREAMS} streams open. Close one first.")
    own.add(woken)
    try:
        told = await _lists(server.catalogue, application.pk, server.caller)
        yield subscription.acknowledgement()
        while not hub.stopping:
            woken.clear()
            catalogue = hub.catalogue.current
            if (caller := _still_allowed(catalogue, caller_id, application.code)) is None:
                break
            lists = await _lists(catalogue, application.pk, caller)
            changed = [name for name in subscription.lists if lists[name] != told[name]]
            told = lists
            yield subscription.changes(changed) or KEEP_ALIVE
            with suppress(TimeoutError):
                async with asyncio.timeout(min(KEEP_ALIVE_SECONDS, caller.expires_at - time.time())):
                    await woken.wait()
        yield subscription.end()
    finally:
        own.discard(woken)
        if not own:
            del streams[caller_id]


def _still_allowed(catalogue: Catalogue, caller_id: str, application: str) -> Caller | None:
    caller = catalogue.caller_ids.get(caller_id)
    is_live = caller and caller.expires_at > time.time() and catalogue.settings.integration_server_enabled
    return caller if caller and is_live and catalogue.application_for(caller, application) else None


async def _lists(catalogue: Catalogue, application_id: int, caller: Caller) -> dict[str, list[Any]]:
    """Each compares equal for as long as nothing in it changes."""
    shelf = shelf_for(catalogue, application_id, caller)
    return {
        "tools": await listing.tool_list(catalogue, application_id, caller),
        "resources": shelf.readable,
        "prompts": list(shelf.prompts.values()),
    }
