"""HTTP. See docs/connectors/http.md."""

from collections.abc import AsyncIterator
from typing import Any

import aiohttp
from pydantic import Field

from integrations import exact_json
from integrations.connectors.base import Connector, Job, Options, Request, Traits
from integrations.connectors.failures import Offline, Permanent, Reply


class Operation(Options):
    method: str = Field("POST", title="Method")
    path: str = Field("", title="Path")


class HttpConnector(Connector):
    label = "HTTP"
    schemes = ("http", "https")
    example_url = "https://mes.example.com/api"
    login_kinds = ("basic", "bearer", "header", "oauth2")
    takes_certificate = True
    DeliveryOperation = CollectorOperation = Operation
    session: aiohttp.ClientSession | None = None

    @classmethod
    def traits(cls, operation: Operation) -> Traits:
        return Traits(operation.method in ("GET", "PUT", "DELETE"), read_only=operation.method == "GET")

    @classmethod
    def prepare(cls, job: Job, url: str, settings: Any) -> Request:
        body = exact_json.dumps(job.arguments) if job.body is None else job.body
        path = job.operation.path.format_map(job.arguments)
        return {"method": job.operation.method, "url": url + path, "body": body}

    async def send(self, request: Request, message_id: str) -> Reply:
        self.session = self.session or aiohttp.ClientSession()
        try:
            async with self.session.request(request["method"], request["url"], data=request["body"]) as got:
                reply = Reply(exact_json.loads(await got.read()), got.status)
        except aiohttp.ClientConnectorError as error:
            raise Offline(str(error)) from None
        if got.status >= 300:
            raise Permanent(f"HTTP {got.status}", reply)
        return reply

    async def check(self) -> AsyncIterator[str]:
        yield "connect"

    async def close(self) -> None:
        if self.session:
            await self.session.close()
