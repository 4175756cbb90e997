from typing import Literal

from pydantic import Field, field_validator

from integrations import expressions
from integrations.connectors.base import Options


def _check_name(topic: str) -> None:
    if not topic or not topic.isprintable() or len(topic.encode()) > 65535:
        raise ValueError("A topic is one line of text, such as plant/line1/count.")


class Publish(Options):
    topic: str = Field(title="Topic", description="Arguments can fill parts of it: plant/{line}/order.")
    qos: int = Field(1, ge=0, le=2, title="QoS", description="0, 1 or 2.")
    retain: bool = Field(
        False,
        title="Retain",
        description="The broker repeats it to each new subscriber. Never for a command.",
    )
    xml_root: str = Field("data", title="XML root", description="The outer element of an XML payload.")

    @field_validator("topic")
    @classmethod
    def _is_one_topic(cls, topic: str) -> str:
        _check_name(topic)
        if set("+#") & set(topic):
            raise ValueError("A topic to publish to cannot hold + or #.")
        return topic


class Subscribe(Options):
    topics: list[str] = Field(min_length=1, title="Topics", description="+ is one level, and # all the rest.")
    qos: int = Field(1, ge=0, le=1, title="QoS", description="1, or 0 where messages may be lost.")
    format: Literal["json", "text", "xml", "base64"] = Field(
        "json", title="Format", description="How the payload is read."
    )
    xml_lists: list[str] = Field(
        [], title="XML lists", description="Elements that are a list even when alone."
    )
    payload_only: bool = Field(
        False, title="Payload only", description="The content is the payload, instead of {topic, payload}."
    )
    retained: Literal["once", "never", "always"] = Field(
        "once", title="Retained messages", description="Once: on first subscribing, and not on a reconnect."
    )
    unique_by: str = Field(
        "", title="Unique by", description="An expression, such as payload.id. A repeated value is dropped."
    )
    session_seconds: int = Field(
        7 * 24 * 3600,
        ge=1,
        lt=2**32,
        title="Session (seconds)",
        description="How long the broker keeps messages while the hub is away.",
    )

    @field_validator("topics")
    @classmethod
    def _are_filters(cls, topics: list[str]) -> list[str]:
        for topic in topics:
            _check_name(topic)
            levels = topic.split("/")
            if "#" in levels[:-1] or any(len(level) > 1 and set("+#") & set(level) for level in levels):
                raise ValueError(f"In {topic}, + and # must each be a whole level, and # the last.")
            if topic.startswith("$share/"):
                raise ValueError("A listener runs once in a cluster, so it takes no shared subscription.")
        return list(dict.fromkeys(topics))

    @field_validator("unique_by")
    @classmethod
    def _is_expression(cls, expression: str) -> str:
        return expression and expressions.check(expression, {"topic", "payload"})
