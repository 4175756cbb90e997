"""Real pymodbus and asyncua servers on a thread of their own, so that a module's tests can share one."""

import asyncio
import threading
from contextlib import contextmanager

from integrations import exact_json
from integrations.connectors.base import Job


@contextmanager
def in_background(server):
    """Runs `server.start()` and `server.stop()`. In between, `server.do(coroutine)` runs on its loop."""
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    server.do = lambda coroutine: asyncio.run_coroutine_threadsafe(coroutine, loop).result(60)
    server.do(server.start())
    try:
        yield server
    finally:
        server.do(server.stop())
        server.do(_cancel_the_rest())
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


async def _cancel_the_rest():
    others = asyncio.all_tasks() - {asyncio.current_task()}
    for task in others:
        task.cancel()
    await asyncio.gather(*others, return_exceptions=True)


def prepared(kind, operation, arguments=None, *, collects=False):
    """The request for an operation as a Pack spells it, after a trip through storage."""
    declared = (kind.CollectorOperation if collects else kind.DeliveryOperation).model_validate(operation)
    job = Job(declared, "application/json", {} if arguments is None else arguments)
    return exact_json.load_stored(exact_json.dumps(kind.prepare(job, "", None)))
