import time
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field

from integrations.connectors.base import Job, Options, Request, Traits
from integrations.connectors.failures import Reply, Unsendable
from integrations.connectors.listening import Item, Problem, Sink
from integrations.connectors.mqtt.base import BrokerConnector, take_batch
from integrations.connectors.named_values import object_of

if TYPE_CHECKING:
    from integrations.connectors.mqtt.link import Link

NAMESPACE = "spBv1.0"
_ID = r"^[^/+#\x00-\x1f]{1,255}$"
_ID_OR_EMPTY = r"^[^/+#\x00-\x1f]{0,255}$"
_REBIRTH = {"name": "Node Control/Rebirth", "type": "Boolean", "value": True}


class Metric(Options):
    name: str = Field(min_length=1, title="Name", description="As in the birth, such as Oven/Setpoint.")
    type: Literal[
        "Int8", "Int16", "Int32", "Int64", "UInt8", "UInt16", "UInt32", "UInt64",
        "Float", "Double", "Boolean", "String", "Text", "DateTime",
    ] = Field(title="Type")  # fmt: skip
    argument: str = Field(
        "", title="Argument", description="The alias that gives its value, if not the name."
    )


class Command(Options):
    group: str = Field(pattern=_ID, title="Group")
    node: str = Field(pattern=_ID, title="Edge node")
    device: str = Field("", pattern=_ID_OR_EMPTY, title="Device", description="Empty: an NCMD to the node.")
    metrics: list[Metric] = Field(min_length=1, title="Metrics")


class Follow(Options):
    group: str = Field("", pattern=_ID_OR_EMPTY, title="Group", description="Empty means every group.")
    node: str = Field("", pattern=_ID_OR_EMPTY, title="Edge node", description="Empty means every node.")
    device: str = Field(
        "", pattern=_ID_OR_EMPTY, title="Device", description="Empty: the node and all of them."
    )
    collect: list[Literal["births", "data", "deaths"]] = Field(
        ["births", "data", "deaths"], min_length=1, title="Collect", description="Which messages are stored."
    )
    request_rebirth: bool = Field(
        True,
        title="Request rebirth",
        description="Ask a node to describe itself again when a birth was missed.",
    )

    def wants(self, content: dict[str, Any]) -> bool:
        family = {"BIRTH": "births", "DATA": "data", "DEATH": "deaths"}[content["type"][1:]]
        # A node's death is also the death of each of its devices.
        concerns = not self.device or content["device"] == self.device or content["type"] == "NDEATH"
        return concerns and family in self.collect


class SparkplugConnector(BrokerConnector):
    label = "Sparkplug B"
    DeliveryOperation = Command
    CollectorOperation = Follow

    @classmethod
    def check_operation(cls, operation: Any, always_given: set[str] | None, content_type: str) -> None:
        if isinstance(operation, Command) and always_given is not None:
            for metric in operation.metrics:
                if (alias := metric.argument or metric.name) not in always_given:
                    raise ValueError(f"The metric {metric.name} needs a required parameter named {alias}.")

    @classmethod
    def traits(cls, operation: Command | Follow) -> Traits:
        if isinstance(operation, Command):
            return Traits(equipment_write=True)
        return Traits(idempotent=True, read_only=True, fired_by_source=True)

    @classmethod
    def prepare(cls, job: Job, url: str, settings: Any) -> Request:
        from integrations.connectors.sparkplug.payload import wire_value

        operation: Command = job.operation
        given = object_of(job)
        metrics = []
        for metric in operation.metrics:
            alias = metric.argument or metric.name
            if given.get(alias) is None:
                raise Unsendable(f"{alias} is missing.")
            try:
                wire_value(given[alias], metric.type)
            except ValueError as error:
                raise Unsendable(f"{alias} is {given[alias]}: {error}.") from None
            metrics.append({"name": metric.name, "type": metric.type, "value": given[alias]})
        return {
            "topic": _command_topic(operation.group, operation.node, operation.device),
            "metrics": metrics,
        }

    async def send(self, request: Request, message_id: str) -> Reply:
        await _command(await self.link(), request["topic"], request["metrics"])
        return Reply({"topic": request["topic"]})

    async def listen(self, operation: Follow, sink: Sink) -> None:
        from integrations.connectors.sparkplug.nodes import Nodes

        link, nodes = await self.open(sink.name), Nodes()
        # A node numbers its own and all its devices' messages as one series, so all are needed to see a gap.
        await link.subscribe(f"{NAMESPACE}/{operation.group or '+'}/+/{operation.node or '+'}/#", qos=1)
        missed = Problem("gap", "The hub was not subscribed for a time: what nodes sent then is missing.")
        await sink.commit([missed] if sink.state else [], {"subscribed": True})
        await sink.connected()

        def read(message: Any) -> list[Item | Problem]:
            found = [] if message.retain else nodes.read(message.topic, message.payload)
            return [each for each in found if isinstance(each, Problem) or operation.wants(each.content)]

        while True:
            await take_batch(link, sink, read)
            while nodes.rebirths:
                group, node = nodes.rebirths.pop()
                if operation.request_rebirth:
                    await _command(link, _command_topic(group, node), [_REBIRTH])


def _command_topic(group: str, node: str, device: str = "") -> str:
    return f"{NAMESPACE}/{group}/DCMD/{node}/{device}" if device else f"{NAMESPACE}/{group}/NCMD/{node}"


async def _command(link: "Link", topic: str, metrics: list[dict[str, Any]]) -> None:
    from integrations.connectors.sparkplug.payload import command

    # The specification demands QoS 0 and no retention, so that no command reaches a device late.
    await link.publish(topic, command(metrics, time.time_ns() // 1_000_000), qos=0, retain=False)
