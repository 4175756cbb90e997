"""Runs the pipeline and the HTTP server on one event loop."""

import asyncio
import gc
import signal
import socket
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager

import uvloop
from django.core.management.base import CommandError
from django.db import connection
from django.urls import get_resolver
from granian.constants import Interfaces
from granian.server.embed.asyncio import Server

from integrations.api import request_log
from integrations.pipeline import runtime
from integrations.pipeline.engine import Engine, LocalEngine
from integrations.pipeline.hub import Hub

MAX_CONNECTIONS = 8192


@asynccontextmanager
async def serving(host: str, port: int, engine_class: type[Engine]) -> AsyncIterator[Hub]:
    from cms.asgi import application

    get_resolver().url_patterns  # noqa: B018 - imports the views now, not in the first request
    async with runtime.running(engine_class) as hub:
        server = Server(
            application,
            address=host,
            port=port,
            interface=Interfaces.ASGINL,
            backlog=MAX_CONNECTIONS,
            backpressure=MAX_CONNECTIONS,
            log_enabled=False,
        )
        http = asyncio.create_task(server.serve())
        await asyncio.sleep(0.01)  # its first step opens the socket
        if http.done():
            http.result()
        try:
            yield hub
        finally:
            hub.stopping = True
            server.stop()
            await asyncio.wait([http], timeout=hub.DRAIN_SECONDS)
            request_log.flush()


def engine_class() -> type[Engine]:
    if connection.vendor != "postgresql":
        return LocalEngine
    from integrations.pipeline.cluster import ClusterEngine

    return ClusterEngine


def free_address(host: str, port: int) -> str:
    """The host as an IP address. The port is tried first: granian would share it with another server."""
    try:
        family, _, _, _, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        socket.create_server(address, family=family).close()
    except (OSError, OverflowError) as error:
        raise CommandError(f"Cannot listen on {host} port {port}: {error}. See --host and --port.") from None
    return str(address[0])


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
