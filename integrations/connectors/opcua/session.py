"""The services that the hub uses, on one session. No request is sent twice."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from asyncua import ua
from asyncua.common.ua_utils import data_type_to_variant_type

from integrations.connectors.device.connector import now
from integrations.connectors.device.safeguards import Point
from integrations.connectors.failures import Failure, Offline, Permanent, Reply, Temporary, Unknown
from integrations.connectors.opcua import statuses
from integrations.connectors.opcua.client import Client
from integrations.connectors.opcua.variants import Shape, plain, reading, variant


class Session:
    def __init__(self, client: Client) -> None:
        self.client = client
        self._ended = False
        self._namespaces: list[str] = []
        self._type_names: dict[ua.NodeId, str] = {}

    @property
    def is_alive(self) -> bool:
        return self.client.is_alive and not self._ended

    @asynccontextmanager
    async def asking(self, deadline: float, changes: bool = False) -> AsyncIterator[Any]:
        """Gives the driver, and names whatever goes wrong with it."""
        if not self.is_alive:
            raise Offline("The session with the server was lost.")
        if now() >= deadline:
            raise Temporary("The time ran out before the request was sent.")
        try:
            async with asyncio.timeout_at(deadline):
                yield self.client.uaclient
        except ua.UaStatusCodeError as error:
            status = ua.StatusCode(error.code)
            self._ended |= status.name in statuses.SESSION_ENDED
            # What ends a channel or a session is told to every waiting request, carried out or not.
            if changes and (not self.client.is_alive or status.name == "BadSessionClosed"):
                raise Unknown(f"The server broke off with {status.name}.") from None
            raise statuses.failure_of(status, changes) from None
        except (OSError, ua.UaError) as error:
            # After a mere timeout the session stays: other requests use it, and its keep-alive will judge it.
            silence = "gave no answer in time" if isinstance(error, TimeoutError) else "broke off"
            raise (Unknown if changes else Temporary)(f"The server {silence}.") from None

    async def node_id(self, text: str, deadline: float) -> ua.NodeId:
        if not text.startswith("nsu="):
            return ua.NodeId.from_string(text)
        uri, _, identifier = text.removeprefix("nsu=").partition(";")
        if uri not in self._namespaces:
            async with self.asking(deadline):
                self._namespaces = await self.client.get_namespace_array()
        if uri not in self._namespaces:
            raise Permanent(f"The server has no namespace {uri}. It has: {', '.join(self._namespaces)}.")
        return ua.NodeId.from_string(f"ns={self._namespaces.index(uri)};{identifier}")

    async def attributes(self, nodes: list[str], names: list[str], deadline: float) -> list[ua.DataValue]:
        """Each node's in turn. The default MaxAge, 0, asks for the device's value and not a cached one."""
        ids = [await self.node_id(node, deadline) for node in nodes]
        request = ua.ReadParameters(TimestampsToReturn=ua.TimestampsToReturn.Both)
        request.NodesToRead = [ua.ReadValueId(each, ua.AttributeIds[name]) for each in ids for name in names]
        async with self.asking(deadline) as driver:
            return await driver.read(request)

    async def read(self, points: list[Point], deadline: float) -> list[dict[str, Any]]:
        found = await self.attributes([point["node"] for point in points], ["Value"], deadline)
        readings = [reading(each) for each in found]
        if all(each["quality"] in statuses.NO_SUCH_NODE | statuses.NOT_ALLOWED for each in readings):
            raise Permanent(f"{points[0]['node']} cannot be read: {readings[0]['quality']}.")
        return readings

    async def shapes_of_nodes(self, points: list[Point], deadline: float) -> list[Shape]:
        """Asked before every write: a download to the PLC can change a type within a session."""
        found = await self.attributes(
            [point["node"] for point in points], ["DataType", "ValueRank"], deadline
        )
        shapes = []
        for point, data_type, rank in zip(points, found[::2], found[1::2], strict=True):
            if data_type.StatusCode and not data_type.StatusCode.is_good():
                failure = statuses.failure_of(data_type.StatusCode, changes=False)
                raise type(failure)(f"Nothing was written. {point['name']}: {failure.detail}", failure.reply)
            shapes.append(await self.shape(data_type.to_python(), rank.to_python(), deadline))
        return shapes

    async def shapes_of_arguments(self, method: str, deadline: float) -> list[Shape]:
        node = self.client.get_node(await self.node_id(method, deadline))
        async with self.asking(deadline):
            await node.read_node_class()  # a missing method must not pass for one with no arguments
            try:
                arguments = await (await node.get_child("0:InputArguments")).read_value()
            except ua.uaerrors.BadNoMatch:
                arguments = []
        return [await self.shape(each.DataType, each.ValueRank, deadline) for each in arguments or []]

    async def shape(self, data_type: ua.NodeId, rank: int | None, deadline: float) -> Shape:
        if data_type not in self._type_names:
            async with self.asking(deadline):
                try:
                    name = (await data_type_to_variant_type(self.client.get_node(data_type))).name
                except ua.UaStatusCodeError:
                    raise
                except ua.UaError:  # the server does not say what it derives from
                    name = "Variant"
            self._type_names[data_type] = name
        return Shape(self._type_names[data_type], ua.ValueRank.Any if rank is None else rank)

    async def write(self, points: list[Point], deadline: float) -> list[Failure | None]:
        request = ua.WriteParameters()
        for point in points:
            # The value alone: many servers refuse a write that carries a status or a time.
            alone = ua.DataValue(variant(point["value"], point["type"]), StatusCode=None)
            node_id = await self.node_id(point["node"], deadline)
            request.NodesToWrite.append(ua.WriteValue(node_id, ua.AttributeIds.Value, Value=alone))
        try:
            async with self.asking(deadline, changes=True) as driver:
                results = await driver.write(request)
            if len(results or []) != len(points):
                raise Unknown("The server did not answer for every node.")
        except Failure as failure:
            return [failure] * len(points)
        return [None if each.is_good() else statuses.failure_of(each, changes=True) for each in results]

    async def call(self, owner: str, method: str, arguments: list[Point], deadline: float) -> Reply:
        request = ua.CallMethodRequest(
            await self.node_id(owner, deadline), await self.node_id(method, deadline)
        )
        request.InputArguments = [variant(each["value"], each["type"]) for each in arguments]
        async with self.asking(deadline, changes=True) as driver:
            (result,) = await driver.call([request])
        reply = Reply({"outputs": plain(result.OutputArguments or [])}, result.StatusCode.name)
        if result.StatusCode.is_good():
            return reply
        failure = statuses.failure_of(result.StatusCode, changes=True)
        verdicts = zip(arguments, result.InputArgumentResults or [], strict=False)
        blamed = "".join(
            f" {each['name']}: {status.name}." for each, status in verdicts if not status.is_good()
        )
        raise type(failure)(failure.detail + blamed, reply)
