"""What births have told us of each edge node, and what its later messages therefore mean."""

import base64
import time
from dataclasses import dataclass, field
from typing import Any

from google.protobuf.message import DecodeError

from integrations.connectors.listening import Item, Problem
from integrations.connectors.sparkplug.payload import Payload, instant, read_value, type_name

KINDS = ("NBIRTH", "NDATA", "NDEATH", "DBIRTH", "DDATA", "DDEATH")
REBIRTH_EVERY_SECONDS = 5
_GOOD_QUALITY = 192


class NotBorn(Exception):
    """The metric cannot be named or typed without its birth."""


@dataclass
class Birth:
    names: dict[int, str] = field(default_factory=dict)  # by alias
    types: dict[tuple[str, ...], str] = field(default_factory=dict)  # by name, then a template's members


@dataclass
class Node:
    births: dict[str | None, Birth] = field(default_factory=dict)  # by device; None is the node itself
    session: int | None = None  # its birth's bdSeq
    next_seq: int | None = None
    asked_at: float = -REBIRTH_EVERY_SECONDS


class Nodes:
    def __init__(self) -> None:
        self.known: dict[tuple[str, str], Node] = {}
        self.rebirths: list[tuple[str, str]] = []  # the group and node of each that should be asked now

    def read(self, topic: str, raw: bytes) -> list[Item | Problem]:
        parts = topic.split("/")
        if len(parts) not in (4, 5) or parts[2] not in KINDS:
            return []
        group, kind, name, device = [*parts[1:], None][:4]
        assert group is not None and kind is not None and name is not None
        node = self.known.setdefault((group, name), Node())
        found: list[Item | Problem] = []
        try:
            payload = Payload.FromString(raw)
            if kind == "NDEATH" and _is_of_older_session(payload, node):
                return []
            found += _follow(node, kind, device, payload, f"{group}/{name}")
            birth = node.births.get(device) or Birth()
            metrics = _metrics(
                payload.metrics, birth, (), learn=kind.endswith("BIRTH"), sent=payload.timestamp
            )
            content = {"type": kind, "group": group, "node": name, "device": device}
            timestamp = instant(payload.timestamp) if payload.timestamp else None
            found.append(Item(content | {"timestamp": timestamp, "metrics": metrics}))
        except NotBorn as missing:
            found.append(
                Problem("gap", f"{topic} holds {missing}, which no birth has described.", _kept(topic, raw))
            )
        except (DecodeError, ValueError, OverflowError) as error:
            found.append(Problem("bad_input", f"{topic} is not Sparkplug B: {error}", _kept(topic, raw)))
            return found
        unborn = not kind.endswith("DEATH") and not {None, device} <= node.births.keys()
        behind = unborn or any(isinstance(each, Problem) for each in found)
        if behind and time.monotonic() - node.asked_at >= REBIRTH_EVERY_SECONDS:
            node.asked_at = time.monotonic()
            self.rebirths.append((group, name))
        return found


def _kept(topic: str, raw: bytes) -> dict[str, str]:
    return {"topic": topic, "base64": base64.b64encode(raw).decode()}


def _session(payload: Any) -> int | None:
    return next((each.long_value or each.int_value for each in payload.metrics if each.name == "bdSeq"), None)


def _is_of_older_session(death: Any, node: Node) -> bool:
    """A broker can deliver a will after the node has already come back."""
    return None not in (session := _session(death), node.session) and session != node.session


def _follow(node: Node, kind: str, device: str | None, payload: Any, label: str) -> list[Problem]:
    gaps = []
    if kind in ("NBIRTH", "NDEATH"):
        node.births.clear()
        node.next_seq, node.session = None, _session(payload)
    if kind != "NDEATH" and payload.HasField("seq"):
        if node.next_seq not in (None, payload.seq):
            gaps.append(Problem("gap", f"{label} sent number {payload.seq} where {node.next_seq} was due."))
            node.births.clear()  # what was missed may be a birth that gave the aliases other meanings
        node.next_seq = (payload.seq + 1) % 256
    if kind.endswith("BIRTH"):
        node.births[device] = Birth()
    elif kind == "DDEATH":
        node.births.pop(device, None)
    return gaps


def _metrics(
    metrics: Any, birth: Birth, within: tuple[str, ...], learn: bool, sent: int
) -> list[dict[str, Any]]:
    described = []
    for metric in metrics:
        has_alias = metric.HasField("alias")
        name = metric.name or (birth.names.get(metric.alias) if has_alias else None)
        if not name:
            raise NotBorn(f"the alias {metric.alias}")
        path = (*within, name)
        kind = type_name(metric.datatype) if metric.datatype else birth.types.get(path)
        if not kind:
            raise NotBorn(f"the metric {name}")
        if learn:
            birth.types[path] = kind
            if has_alias:
                birth.names[metric.alias] = name
        when = metric.timestamp or sent
        entry: dict[str, Any] = {"name": name, "type": kind, "value": None}
        entry["timestamp"] = instant(when) if when else None
        if metric.HasField("template_value"):
            entry["value"] = _metrics(metric.template_value.metrics, birth, path, learn, when)
        elif not metric.is_null:
            entry["value"] = read_value(metric, kind)
        properties = dict(zip(metric.properties.keys, metric.properties.values, strict=False))
        if "Quality" in properties and (quality := read_value(properties["Quality"], "Int32")) not in (
            None,
            _GOOD_QUALITY,
        ):
            entry |= {"value": None, "quality": quality}
        described.append(entry | {"historical": True} if metric.is_historical else entry)
    return described
