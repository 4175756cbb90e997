"""Runs the pipeline and the HTTP server on one event loop."""

import asyncio
import gc
import signal
import socket
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from typing import Any

import uvicorn
import uvloop
from django.core.management.base import CommandError
from django.db import connection
from django.urls import get_resolver

from cms.http_protocol import HttpProtocol
from integrations.api import request_log
from integrations.pipeline import runtime
from integrations.pipeline.engine import Engine, LocalEngine
from integrations.pipeline.hub import Hub

BACKLOG = 4096
KEEP_ALIVE_SECONDS = 75  # longer than proxies and clients keep theirs, so that they close first


class _Server(uvicorn.Server):
    def capture_signals(self) -> Any:
        return nullcontext()  # the queue must hear of a stop as well: see run_until_stopped


@asynccontextmanager
async def serving(listener: socket.socket, engine_class: type[Engine]) -> AsyncIterator[Hub]:
    from cms.asgi import application

    get_resolver().url_patterns  # noqa: B018 - imports the views now, not in the first request
    async with runtime.running(engine_class) as hub:
        config = uvicorn.Config(
            application,
            interface="asgi3",
            http=HttpProtocol,
            ws="websockets-sansio",
            ws_max_size=2**20,
            lifespan="off",
            backlog=BACKLOG,
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=hub.DRAIN_SECONDS,
            log_config=None,
            log_level="error",
            access_log=False,
            proxy_headers=False,
            server_header=False,
        )
        server = _Server(config)
        http = asyncio.create_task(server.serve([listener]))
        while not (server.started or http.done()):  # noqa: ASYNC110 - it has no event for this
            await asyncio.sleep(0.001)
        try:
            yield hub
        finally:
            hub.stopping = server.should_exit = True
            await http
            request_log.flush()


def engine_class() -> type[Engine]:
    if connection.vendor != "postgresql":
        return LocalEngine
    from integrations.pipeline.cluster import ClusterEngine

    return ClusterEngine


def bind(host: str, port: int) -> socket.socket:
    """Takes the port, but refuses connections until the hub is ready for them."""
    try:
        family, kind, protocol, _, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        listener = socket.socket(family, kind, protocol)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
    except (OSError, OverflowError) as error:
        raise CommandError(f"Cannot listen on {host} port {port}: {error}. See --host and --port.") from None
    return listener


def run_until_stopped(running: AbstractAsyncContextManager[object], announcement: str) -> None:
    """SIGTERM or Ctrl-C drains; a second one ends the process at once."""

    async def main() -> None:
        loop, stop = asyncio.get_running_loop(), asyncio.Event()
        signals = (signal.SIGTERM, signal.SIGINT)
        for number in signals:
            loop.add_signal_handler(number, stop.set)
        async with running:
            gc.freeze()  # the collector need not walk Django again and again
            print(announcement, flush=True)
            await stop.wait()
            for number in signals:
                loop.remove_signal_handler(number)
                signal.signal(number, signal.SIG_DFL)

    uvloop.run(main())
