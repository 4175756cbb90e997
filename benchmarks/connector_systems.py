"""The servers that `benchmarks.connectors` calls, in a process of their own."""

import multiprocessing
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any


@contextmanager
def systems(folder: Path) -> Iterator[dict[str, int]]:
    """Each one's port, by kind."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=[folder, theirs])
    process.start()
    theirs.close()
    try:
        yield ours.recv()
    finally:
        ours.close()
        process.join()


def _serve(folder: Path, pipe: Any) -> None:
    from tests.connectors.device_servers import in_background
    from tests.connectors.mosquitto import running_broker
    from tests.connectors.pi_simulator import Pi
    from tests.connectors.plc import Plc
    from tests.connectors.sap_simulator import Sap
    from tests.connectors.test_soap import lims
    from tests.connectors.ua_server import UaServer
    from tests.connectors.web import serving
    from tests.postgres import running_cluster

    pi = Pi()
    pi.reset()
    with ExitStack() as stack:
        start = stack.enter_context
        pipe.send(
            {
                "postgresql": start(running_cluster()).port,
                "modbus": start(in_background(Plc())).port,
                "opcua": start(in_background(UaServer())).port,
                "mqtt": start(running_broker(folder)).port,
                "pi": start(serving(pi.__call__)),
                "sap": start(serving(Sap().__call__)),
                "soap": start(serving(lims)),
            }
        )
        pipe.poll(None)  # until the other end closes
