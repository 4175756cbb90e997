"""One TCP connection to a device, one request at a time, and never a request sent twice."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from importlib import import_module
from typing import Any

from integrations.connectors import outbound
from integrations.connectors.device.connector import now
from integrations.connectors.failures import Failure, Offline, Permanent, Reply, Temporary, Unknown
from integrations.connectors.modbus.points import BIT_TABLES

# Devices and firewalls drop a quiet connection without a word, and a write into one would end as unknown.
QUIET_SECONDS = 10.0
_READS = {
    "holding": "read_holding_registers",
    "input": "read_input_registers",
    "coil": "read_coils",
    "discrete": "read_discrete_inputs",
}
_WRITES = {5: "write_coil", 6: "write_register", 15: "write_coils", 16: "write_registers"}
# Exception code: its meaning, the failure of a read, the failure of a write.
_EXCEPTIONS: dict[int, tuple[str, type[Failure], type[Failure]]] = {
    1: ("it does not support this function code", Permanent, Permanent),
    2: ("it has no such address, or does not allow this there", Permanent, Permanent),
    3: ("it does not accept this value or length", Permanent, Permanent),
    4: ("it failed while carrying out the request", Temporary, Unknown),
    5: ("it is still working on the request", Temporary, Unknown),
    6: ("it is busy", Temporary, Temporary),
    10: ("the gateway has no path to this unit", Offline, Offline),
    11: ("the unit behind the gateway did not answer", Offline, Unknown),
}

logging.getLogger("pymodbus").setLevel(logging.CRITICAL)  # what it would log becomes a Failure


class Link:
    def __init__(self, host: str, port: int, unit: int) -> None:
        self.host, self.port, self.unit = host, port, unit
        self._client: Any = None
        self._last_used = 0.0
        self._lock = asyncio.Lock()
        self._waiting: asyncio.Timeout | None = None

    async def read(self, table: str, address: int, count: int, deadline: float) -> list[int]:
        def ask(client: Any) -> Awaitable[Any]:
            return getattr(client, _READS[table])(address, count=count, device_id=self.unit)

        answer = await self._exchange(ask, f"{table} {address}", deadline, writes=False)
        values = answer.bits[:count] if table in BIT_TABLES else answer.registers  # bits come in whole bytes
        if len(values) != count:
            raise Permanent(f"The device gave {len(values)} values for {count} at {table} {address}.")
        return values

    async def write(self, function: int, address: int, words: list[int], deadline: float) -> None:
        def ask(client: Any) -> Awaitable[Any]:
            payload = words if function in (15, 16) else words[0]
            return getattr(client, _WRITES[function])(address, payload, device_id=self.unit)

        await self._exchange(ask, f"function {function} at {address}", deadline, writes=True)

    async def connect(self, deadline: float) -> None:
        await self._take(deadline)
        self._lock.release()

    def close(self) -> None:
        client, self._client = self._client, None
        if client is not None:
            client.close()

    async def _exchange(
        self, ask: Callable[[Any], Awaitable[Any]], what: str, deadline: float, writes: bool
    ) -> Any:
        await self._take(deadline)
        from pymodbus.exceptions import ModbusException

        try:
            async with asyncio.timeout_at(deadline) as self._waiting:
                answer = await ask(self._client)
            self._last_used = now()
        except BaseException as error:
            silence = "gave no answer in time" if self._client.connected else "hung up"
            self.close()  # a late answer must never be taken for the next request's
            if isinstance(error, TimeoutError | ModbusException):
                raise (Unknown if writes else Temporary)(f"The device {silence} ({what}).") from None
            raise
        finally:
            self._waiting = None
            self._lock.release()
        if answer.isError():
            code = int(answer.exception_code)
            meaning, of_read, of_write = _EXCEPTIONS.get(code, ("its manual may say why", Permanent, Unknown))
            detail = f"The device answered {what} with exception {code}: {meaning}."
            raise (of_write if writes else of_read)(detail, Reply(status=code))
        return answer

    async def _take(self, deadline: float) -> None:
        """Returns with the lock held, a live connection and time left."""
        try:
            async with asyncio.timeout_at(deadline):
                await self._lock.acquire()
        except TimeoutError:
            raise Temporary("Other requests kept the device busy.") from None
        try:
            if not (self._client and self._client.connected and now() - self._last_used < QUIET_SECONDS):
                await self._reconnect(deadline)
            if now() >= deadline:
                raise Temporary("The time ran out before the request was sent.")
        except BaseException:
            self._lock.release()
            raise

    async def _reconnect(self, deadline: float) -> None:
        driver = await asyncio.to_thread(import_module, "pymodbus.client")  # slow the first time
        self.close()
        try:
            async with asyncio.timeout_at(deadline):
                for address in await outbound.resolve(self.host, deadline - now()):
                    # Left to itself it resends a write three times. The deadline is kept here, not by it.
                    self._client = driver.AsyncModbusTcpClient(
                        address,
                        port=self.port,
                        retries=0,
                        reconnect_delay=0,
                        timeout=86400,
                        trace_connect=self._noted,
                    )
                    if await self._client.connect():
                        self._last_used = now()
                        return
        except TimeoutError:
            raise Offline(f"{self.host}:{self.port} did not take the connection in time.") from None
        raise Offline(f"{self.host}:{self.port} refused the connection, or cannot be reached.")

    def _noted(self, connected: bool) -> None:
        """pymodbus would go on waiting for an answer from a device that has hung up."""
        if not connected and self._waiting and not self._waiting.expired():
            self._waiting.reschedule(now() + 0.01)  # an answer that came just before still counts
