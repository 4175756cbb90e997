"""For the connectors that speak HTTP: a server on loopback, and a short way to call it."""

import asyncio
import threading
from contextlib import contextmanager

from aiohttp import web

from integrations.connectors import connector_class
from integrations.connectors.base import Endpoint, Job


@contextmanager
def serving(handler, tls=None, port=0):
    """Gives every request to `handler`, on a thread of its own, and yields the port."""
    loop = asyncio.new_event_loop()
    application = web.Application(client_max_size=2**25)
    application.router.add_route("*", "/{tail:.*}", handler)
    runner = web.AppRunner(application, shutdown_timeout=0.1, access_log=None)

    async def start():
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", port, ssl_context=tls, backlog=2048).start()

    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    asyncio.run_coroutine_threadsafe(start(), loop).result()
    try:
        yield runner.addresses[0][1]
    finally:
        asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


def new_connector(kind, url, login=None, timeout=20, certificate="", **settings):
    connector = connector_class(kind)
    return connector(Endpoint(url, timeout, connector.Settings(**settings), login, certificate))


def prepared(
    connector, operation, arguments=None, content_type="application/json", body=None, collector=False
):
    options = connector.CollectorOperation if collector else connector.DeliveryOperation
    job = Job(options.model_validate(operation), content_type, {} if arguments is None else arguments, body)
    return connector.prepare(job, connector.endpoint.url, connector.endpoint.settings)


async def call(connector, *args, **kwargs):
    return await connector.send(prepared(connector, *args, **kwargs), "message-1")
