from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from typing import Any

from pydantic import Field

from integrations.connectors.base import Endpoint, Job, Options, Request, Traits
from integrations.connectors.device.connector import (
    DeviceConnector,
    declared,
    filled,
    now,
    picked,
)
from integrations.connectors.device.safeguards import Point
from integrations.connectors.failures import Failure, Offline, Permanent, Temporary
from integrations.connectors.modbus.link import Link
from integrations.connectors.modbus.points import BIT_TABLES, Place, Read, Write, WrittenPlace

# The most that one request may ask for.
_MAX_REGISTERS, _MAX_BITS = 125, 2000


class ModbusSettings(Options):
    unit: int = Field(1, ge=0, le=255, title="Unit", description="The device's number behind a gateway.")
    test_address: int = Field(
        0,
        ge=0,
        le=65535,
        title="Test address",
        description="The holding register that Test connection reads. A refusal counts as an answer.",
    )


class ModbusConnector(DeviceConnector):
    label = "Modbus TCP"
    schemes = ("tcp",)
    example_url = "tcp://192.168.0.10:502"
    default_port = 502
    Settings = ModbusSettings
    DeliveryOperation = Write
    CollectorOperation = Read

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        self.link = Link(self.host, self.port, endpoint.settings.unit)

    def device_name(self) -> str:
        return f"{super().device_name()}/{self.endpoint.settings.unit}"

    @classmethod
    def traits(cls, operation: Read | Write) -> Traits:
        return Traits(equipment_write=True) if isinstance(operation, Write) else Traits(True, read_only=True)

    @classmethod
    def prepare(cls, job: Job, url: str, settings: Any) -> Request:
        operation = job.operation
        if isinstance(operation, Read):
            return {"read": picked(operation.points, operation.pick, job)}
        return {"write": filled(operation.points, job), "preconditions": declared(operation.preconditions)}

    async def collect(self, points: list[Point], deadline: float) -> dict[str, Any]:
        values = await self.read(points, deadline)
        return {point["name"]: value for point, value in zip(points, values, strict=True)}

    async def read(self, points: list[Point], deadline: float) -> list[Any]:
        places = [Place.model_validate(point, extra="ignore") for point in points]
        values = {}
        for start, end, run in _runs(places):
            words = await self.link.read(run[0].table, start, end - start, deadline)
            for place in run:
                values[id(place)] = place.decode(words[place.address - start :][: place.size])
        return [values[id(place)] for place in places]

    async def write(self, points: list[Point], deadline: float) -> list[Failure | None]:
        outcomes: list[Failure | None] = []
        for place in [WrittenPlace.model_validate(point) for point in points]:
            try:
                await self.link.write(place.function_code, place.address, place.encode(place.value), deadline)
            except Failure as failure:
                return [*outcomes, failure]  # a later point, such as "start", may rely on this one
            outcomes.append(None)
        return outcomes

    async def inspect(self, table: str, address: int) -> list[int]:
        """Up to four words from this address on: fewer where the device's map ends."""
        deadline = now() + self.endpoint.timeout
        for count in () if table in BIT_TABLES else (4, 2):
            if address + count <= 65536:
                with suppress(Permanent):
                    return await self.link.read(table, address, count, deadline)
        return await self.link.read(table, address, 1, deadline)

    async def check(self) -> AsyncIterator[str]:
        deadline = now() + self.endpoint.timeout
        yield "connect"
        await self.link.connect(deadline)
        yield "read a register"
        try:
            with suppress(Permanent):
                await self.link.read("holding", self.endpoint.settings.test_address, 1, deadline)
        except Temporary as failure:
            raise Offline(f"{failure.detail} Is the unit {self.link.unit}?") from None

    async def close(self) -> None:
        self.link.close()
        await super().close()


def _runs(places: list[Place]) -> Iterator[tuple[int, int, list[Place]]]:
    """Neighbours share a request. A gap never does, since a device may refuse an address it lacks."""
    run: list[Place] = []
    start = end = 0
    for place in sorted(places, key=lambda each: (each.table, each.address)):
        longest = _MAX_BITS if place.table in BIT_TABLES else _MAX_REGISTERS
        place_end = place.address + place.size
        if run and (place.table != run[0].table or place.address > end or place_end - start > longest):
            yield start, end, run
            run = []
        if not run:
            start = end = place.address
        run.append(place)
        end = max(end, place_end)
    yield start, end, run
