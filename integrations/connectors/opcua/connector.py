import asyncio
from collections.abc import AsyncIterator
from importlib import import_module
from typing import TYPE_CHECKING, Any

from integrations.connectors.base import Endpoint, Job, Request, Traits
from integrations.connectors.device.connector import (
    DeviceConnector,
    declared,
    filled,
    now,
    picked,
)
from integrations.connectors.device.safeguards import Point
from integrations.connectors.failures import Failure, Offline, Permanent, Reply
from integrations.connectors.listening import Sink
from integrations.connectors.opcua.declarations import OpcUaSettings, Read, Write

if TYPE_CHECKING:
    from integrations.connectors.opcua.session import Session
    from integrations.connectors.opcua.variants import Shape


class OpcUaConnector(DeviceConnector):
    """A method call is a request whose `write` holds the arguments, beside `object` and `method`."""

    label = "OPC UA"
    schemes = ("opc.tcp",)
    example_url = "opc.tcp://192.168.0.10:4840"
    default_port = 4840
    login_kinds = ("password",)
    takes_certificate = True
    Settings = OpcUaSettings
    DeliveryOperation = Write
    CollectorOperation = Read

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        self._session: Session | None = None
        self._signing_in = asyncio.Lock()

    @classmethod
    def traits(cls, operation: Read | Write) -> Traits:
        if isinstance(operation, Write):
            return Traits(equipment_write=True)
        return Traits(idempotent=True, read_only=True, fired_by_source=operation.subscribe)

    @classmethod
    def prepare(cls, job: Job, url: str, settings: Any) -> Request:
        operation = job.operation
        if isinstance(operation, Read):
            return {"read": picked(operation.nodes, operation.pick, job)}
        call = {"object": operation.object, "method": operation.method} if operation.method else {}
        return call | {
            "write": filled(operation.inputs, job),
            "preconditions": declared(operation.preconditions),
        }

    async def collect(self, points: list[Point], deadline: float) -> dict[str, Any]:
        readings = await (await self.session(deadline)).read(points, deadline)
        return {point["name"]: each for point, each in zip(points, readings, strict=True)}

    async def read(self, points: list[Point], deadline: float) -> list[Any]:
        readings = await (await self.session(deadline)).read(points, deadline)
        return [each["value"] if each["quality"].startswith("Good") else None for each in readings]

    async def convert(self, request: Request, deadline: float) -> list[Point]:
        session, points = await self.session(deadline), request["write"]
        if "method" in request:
            shapes = await session.shapes_of_arguments(request["method"], deadline)
            if len(shapes) != len(points):
                raise Permanent(
                    f"The method takes {len(shapes)} arguments, and the operation gives {len(points)}."
                )
        else:
            shapes = await session.shapes_of_nodes(points, deadline)
        return [_converted(point, shape) for point, shape in zip(points, shapes, strict=True)]

    async def apply(self, request: Request, targets: list[Point], deadline: float) -> Reply:
        if "method" not in request:
            return await super().apply(request, targets, deadline)
        return await self._checked_session().call(request["object"], request["method"], targets, deadline)

    async def write(self, points: list[Point], deadline: float) -> list[Failure | None]:
        return await self._checked_session().write(points, deadline)

    async def listen(self, operation: Read, sink: Sink) -> None:
        session = await self.session(now() + self.endpoint.timeout)
        from integrations.connectors.opcua.subscription import Subscription

        await Subscription(session, operation, sink).run()

    async def browse(self, node: str) -> tuple[list[dict[str, Any]], bool]:
        deadline = now() + self.endpoint.timeout
        session = await self.session(deadline)
        from integrations.connectors.opcua.browsing import children

        return await children(session, node, deadline)

    async def check(self) -> AsyncIterator[str]:
        session = await self._new_session()
        try:
            async for step in session.client.sign_in(now() + self.endpoint.timeout):
                yield step
        finally:
            await session.client.hang_up()

    async def session(self, deadline: float) -> "Session":
        if self._session and self._session.is_alive:
            return self._session
        async with self._signing_in:  # whoever holds it lets go by an earlier deadline
            if not (self._session and self._session.is_alive):
                await self._hang_up()
                session = await self._new_session()
                try:
                    async for _step in session.client.sign_in(deadline):
                        pass
                except BaseException:
                    await session.client.hang_up()
                    raise
                self._session = session
            return self._session

    async def close(self) -> None:
        await self._hang_up()
        await super().close()

    def _checked_session(self) -> "Session":
        """The one that read the preconditions: after signing in again they would be stale."""
        if self._session is None:
            raise Offline("The session with the server was lost.")
        return self._session

    async def _new_session(self) -> "Session":
        # asyncua takes most of a second to import, which the event loop cannot spare.
        module = await asyncio.to_thread(import_module, "integrations.connectors.opcua.session")
        return module.Session(module.Client(self.endpoint, self.host, self.port))

    async def _hang_up(self) -> None:
        session, self._session = self._session, None
        if session:
            await session.client.hang_up()


def _converted(point: Point, shape: "Shape") -> Point:
    try:
        value, type_name = shape.fit(point["value"], point.get("type"))
    except ValueError as error:
        raise Permanent(f"Nothing was written. {point['name']}: {error}.") from None
    return point | {"value": value, "type": type_name}
