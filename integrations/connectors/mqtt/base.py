"""What MQTT and Sparkplug B share: the Connection's settings, and its link to the broker."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field, field_validator

from integrations.connectors import outbound
from integrations.connectors.base import Connector, Endpoint, Options
from integrations.connectors.listening import Item, Problem, Sink

if TYPE_CHECKING:
    from integrations.connectors.mqtt.link import Link


class BrokerSettings(Options):
    version: Literal["5", "3.1.1"] = Field(
        "5", title="MQTT version", description="Only version 5 tells when the broker refuses a message."
    )
    keepalive_seconds: int = Field(
        30, ge=5, le=65535, title="Keep-alive (seconds)", description="How soon a silent broker is asked."
    )
    ca_certificate: outbound.PrivateCa = ""

    @field_validator("version", mode="before")
    @classmethod
    def _number_will_do(cls, version: Any) -> str:
        return str(version)


class BrokerConnector(Connector):
    schemes = ("mqtt", "mqtts")
    example_url = "mqtts://broker.example.com:8883"
    login_kinds = ("password",)
    takes_certificate = True
    Settings = BrokerSettings

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        self._link: Link | None = None
        self._opening: asyncio.Task[Link] | None = None

    def _new_link(self) -> "Link":
        from integrations.connectors.mqtt.link import Link

        return Link(self.endpoint)

    async def open(self, client_id: str = "", session_seconds: int = 0) -> "Link":
        link = self._new_link()
        async for _ in link.open(client_id or _passing_id(), session_seconds):
            pass
        self._link = link
        return link

    async def link(self) -> "Link":
        """Sends that arrive together share one attempt to connect."""
        if self._link and not self._link.why_lost:
            return self._link
        if not self._opening or self._opening.done():
            self._opening = asyncio.create_task(self.open())
        return await asyncio.shield(self._opening)

    async def check(self) -> AsyncIterator[str]:
        link = self._new_link()
        try:
            async with aclosing(link.open(_passing_id())) as steps:
                async for step in steps:
                    yield step
        finally:
            await link.close()

    async def close(self) -> None:
        if self._opening:
            self._opening.cancel()
        if self._link:
            await self._link.close()


def _passing_id() -> str:
    return f"cms{secrets.token_hex(10)}"  # every broker takes 23 letters and digits


async def take_batch(link: "Link", sink: Sink, read: Callable[[Any], list[Item | Problem]]) -> None:
    """Waits for messages, commits what they hold, and only then acknowledges them."""
    batch = await link.receive()

    async def store() -> None:
        if items := [item for message in batch for item in read(message)]:
            await sink.commit(items)
        link.acknowledge(batch)

    storing = asyncio.create_task(store())
    try:
        await asyncio.shield(storing)
    except asyncio.CancelledError:
        await asyncio.gather(
            storing, return_exceptions=True
        )  # committed but not acknowledged would come twice
        raise
