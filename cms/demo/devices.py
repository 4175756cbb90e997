"""A simulated oven (Modbus TCP), tank (OPC UA) and stock table (SQLite). They listen on loopback only."""

import asyncio
import socket
import sqlite3
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from typing import Any

from django.conf import settings

LOOPBACK = "127.0.0.1"
Step = Callable[[], Awaitable[None]]
Device = Callable[[], Awaitable[tuple[int, Step]]]  # starts a server: its port, and one second of its life

STOCK = [
    ("RESIN-10", "P1", "kg", 1250.5),
    ("RESIN-10", "P2", "kg", 310),
    ("HARDENER-2", "P1", "kg", 84.25),
    ("PANEL-400", "P1", "each", 960),
]


def create_stock_table() -> None:
    settings.CMS_FILES_DIR.mkdir(exist_ok=True)
    with closing(sqlite3.connect(settings.CMS_FILES_DIR / "erp.sqlite3")) as database, database:
        database.execute(
            "create table if not exists stock "
            "(material text, plant text, unit text, quantity numeric, primary key (material, plant))"
        )
        database.executemany("insert or ignore into stock values (?, ?, ?, ?)", STOCK)


def oven(port: int) -> AbstractContextManager[int]:
    return _on_demand(_start_oven, port)


def tank(port: int) -> AbstractContextManager[int]:
    return _on_demand(_start_tank, port)


async def _start_oven() -> tuple[int, Step]:
    """In tenths of a degree: input 0 is the temperature and holding 100 the setpoint. Coil 0 is Remote."""
    from pymodbus.server import ModbusTcpServer
    from pymodbus.simulator import DataType, SimData, SimDevice

    coils, discretes = ([SimData(0, values=[True], datatype=DataType.BITS)] for _ in range(2))
    holding, inputs = ([SimData(at, values=1800, datatype=DataType.INT16)] for at in (100, 0))
    server: Any = ModbusTcpServer(SimDevice(1, (coils, discretes, holding, inputs)), address=(LOOPBACK, 0))
    await server.serve_forever(background=True)

    async def heat() -> None:
        (setpoint,), (actual,) = (
            await server.async_getValues(1, 3, 100),
            await server.async_getValues(1, 4, 0),
        )
        await server.async_setValues(1, 4, 0, [_towards(actual, setpoint, 10)])

    return server.transport.sockets[0].getsockname()[1], heat


async def _start_tank() -> tuple[int, Step]:
    from asyncua import Server, ua

    server: Any = Server()
    await server.init()
    server.set_endpoint(f"opc.tcp://{LOOPBACK}:0")
    server.set_security_policy([ua.SecurityPolicyType.NoSecurity])
    await server.register_namespace("urn:demo:plant")
    resin = await server.nodes.objects.add_object("ns=2;s=Tank", "2:Tank")
    level = await resin.add_variable("ns=2;s=Tank.Level", "2:Level", 62.5)
    target = await resin.add_variable("ns=2;s=Tank.Target", "2:Target", 62.5)
    await resin.add_variable("ns=2;s=Tank.Mode", "2:Mode", "Remote")
    await target.set_writable()
    await server.start()

    async def pump() -> None:
        await level.write_value(_towards(await level.read_value(), await target.read_value(), 0.5))

    return server.bserver.port, pump


def _towards(value: float, goal: float, step: float) -> float:
    return max(value - step, min(goal, value + step))


@contextmanager
def _on_demand(device: Device, port: int) -> Iterator[int]:
    """Takes the port now, and starts the device for its first caller: an OPC UA server takes seconds."""
    stop = threading.Event()
    with socket.create_server((LOOPBACK, port)) as listener:
        thread = threading.Thread(target=asyncio.run, args=[_serve(device, listener, stop)], daemon=True)
        thread.start()
        try:
            yield listener.getsockname()[1]
        finally:
            stop.set()
            thread.join(5)


async def _serve(device: Device, listener: socket.socket, stop: threading.Event) -> None:
    started: asyncio.Future[tuple[int, Step]] | None = None

    async def relay(from_client: asyncio.StreamReader, to_client: asyncio.StreamWriter) -> None:
        nonlocal started
        started = started or asyncio.ensure_future(device())
        with suppress(asyncio.CancelledError):  # the demo is stopping
            from_device, to_device = await asyncio.open_connection(LOOPBACK, (await started)[0])
            await asyncio.gather(_copy(from_client, to_device), _copy(from_device, to_client))

    await asyncio.start_server(relay, sock=listener)
    while not await asyncio.to_thread(stop.wait, 1):
        if started and started.done():
            await started.result()[1]()


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with closing(writer), suppress(OSError):
        while data := await reader.read(65536):
            writer.write(data)
