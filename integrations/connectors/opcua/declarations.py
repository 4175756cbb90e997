"""The settings of an OPC UA Connection, and its operations."""

import re
from decimal import Decimal
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from integrations.connectors.base import Options
from integrations.connectors.device.safeguards import Condition, Input, Named, Picking, Target, check_names
from integrations.connectors.opcua import scalars

MAX_NODES = 1000
_NODE_ID = re.compile(
    r"(ns=(?P<namespace>\d{1,5});|nsu=[^;]+;)?"
    r"(i=(?P<number>\d{1,10})|s=.+|g=[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}|b=[\w+/=]+)",
    re.ASCII,
)


def check_node_id(text: str) -> str:
    found = _NODE_ID.fullmatch(text)
    if not found or int(found["namespace"] or 0) >= 2**16 or int(found["number"] or 0) >= 2**32:
        raise ValueError("A node id looks like ns=2;s=Tank.Level, ns=3;i=1001 or nsu=urn:plant;s=Tank.Level.")
    return text


def _fingerprint(text: str) -> str:
    digits = re.sub("[: ]", "", text).lower()
    if digits and not re.fullmatch("[0-9a-f]{64}", digits):
        raise ValueError("A SHA-256 fingerprint has 64 hexadecimal digits.")
    return digits


NodeId = Annotated[str, AfterValidator(check_node_id)]


class OpcUaSettings(Options):
    security: Literal["none", "sign", "encrypt"] | None = Field(
        None,
        title="Security",
        description="Empty is encrypt if there is a client certificate, and else none.",
    )
    policy: Literal["Basic256Sha256", "Aes128Sha256RsaOaep", "Aes256Sha256RsaPss"] = Field(
        "Basic256Sha256", title="Security policy"
    )
    server_fingerprint: Annotated[str, AfterValidator(_fingerprint)] = Field(
        "",
        title="Server fingerprint",
        description="The SHA-256 of the certificate to trust. Test connection shows the one offered.",
    )
    allow_plain_password: bool = Field(
        False,
        title="Allow an unprotected password",
        description="For a server that cannot encrypt it. Anyone on the network can then read it.",
    )


class Node(Named):
    node: NodeId = Field(title="Node id", description="Such as ns=2;s=Tank.Level.")


class Precondition(Condition, Node):
    pass


class Argument(Input):
    type: scalars.TypeName | None = Field(
        None,
        title="Type",
        description="Empty takes the server's. Given, it refuses a bad value before it is queued.",
    )

    @model_validator(mode="after")
    def _fixed_value_fits(self) -> Self:
        if self.value is not None:
            self.filled({})
        return self

    def fit(self, value: Any) -> Any:
        return scalars.held(value, self.type) if self.type else value


class WrittenNode(Argument, Target, Node):
    pass


class Read(Picking):
    nodes: list[Node] = Field(min_length=1, max_length=MAX_NODES, title="Nodes")
    subscribe: bool = Field(
        False, title="OPC UA Trigger", description="The server reports each change, which becomes a message."
    )
    interval_ms: int = Field(
        500, ge=10, le=3_600_000, title="Interval (ms)", description="How often a Trigger's server looks."
    )
    deadband: Decimal | None = Field(
        None, gt=0, title="Deadband", description="A Trigger's server reports only a change larger than this."
    )

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        check_names(self.nodes)
        if self.deadband and not self.subscribe:
            raise ValueError("`deadband` needs `subscribe`.")
        return self


class Write(Options):
    nodes: list[WrittenNode] = Field(
        [], max_length=MAX_NODES, title="Nodes", description="Written in one request, in no set order."
    )
    object: NodeId | None = Field(None, title="Method's object", description="The node that owns the method.")
    method: NodeId | None = Field(None, title="Method", description="Called instead of writing nodes.")
    arguments: list[Argument] = Field(
        [], title="Method's arguments", description="In the method's own order."
    )
    preconditions: list[Precondition] = Field(
        [], max_length=MAX_NODES, title="Preconditions", description="Read just before the write or the call."
    )

    @model_validator(mode="after")
    def _does_one_thing(self) -> Self:
        calls = bool(self.object or self.method or self.arguments)
        if calls == bool(self.nodes) or (calls and not (self.object and self.method)):
            raise ValueError("Give either `nodes` to write, or `object` and `method` to call.")
        check_names(self.inputs)
        check_names(self.preconditions)
        if len({each.node for each in self.nodes}) < len(self.nodes):
            raise ValueError("A node is written twice.")
        return self

    @property
    def inputs(self) -> list[Argument]:
        return [*self.nodes, *self.arguments]
