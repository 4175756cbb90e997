"""The Connection kind `mcp`: a Definition calls one tool of another MCP server."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from importlib import import_module
from time import monotonic
from typing import TYPE_CHECKING, Any, TypeVar

from integrations import exact_json
from integrations.connectors import mcp_content
from integrations.connectors.base import Endpoint, Job, Request, Traits
from integrations.connectors.failures import Business, Failure, Offline, Permanent, Reply, Temporary, Unknown
from integrations.connectors.http.base import WebConnector
from integrations.connectors.named_values import object_of
from integrations.mcp_client.errors import NeedsAuthorization, WrongConfiguration
from integrations.mcp_client.exchange import Exchange
from integrations.mcp_client.options import SIGN_IN, McpSettings, Operation, ReadOperation, check_header
from integrations.mcp_client.tokens import GrantTokens
from integrations.secrecy.scan import Scanner

if TYPE_CHECKING:
    from integrations.mcp_client.session import Session

T = TypeVar("T")
HeaderSource = Callable[[], dict[str, str]]

_SECRETS_REMEMBERED = 50
_ABOUT_THE_HOP = "io.modelcontextprotocol/"


class McpConnector(WebConnector):
    label = "MCP server"
    example_url = "https://tools.example.com/mcp"
    login_kinds = (SIGN_IN, *WebConnector.login_kinds)
    Settings = McpSettings
    DeliveryOperation = Operation
    CollectorOperation = ReadOperation

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        signs_in = endpoint.login is not None and endpoint.login.kind == SIGN_IN
        self._grant = GrantTokens(endpoint, self._remember) if signs_in else None
        self.add_headers: HeaderSource = dict
        self._library: Any = None
        self._session: Session | None = None
        self._opening = asyncio.Lock()

    @classmethod
    def check_login(cls, settings: McpSettings, kind: str | None) -> None:
        if settings.oauth2.model_dump(exclude_defaults=True) and kind != SIGN_IN:
            raise ValueError("The OAuth2 sign-in settings need an Outbound Credential of that kind.")

    @classmethod
    def addresses(cls, url: str, settings: McpSettings) -> list[str]:
        return [url, *settings.oauth2.addresses]

    @classmethod
    def traits(cls, operation: Operation) -> Traits:
        reads = isinstance(operation, ReadOperation)
        return Traits(idempotent=reads, read_only=reads, mcp_content=True)

    @classmethod
    def prepare(cls, job: Job, url: str, settings: McpSettings) -> Request:
        operation = job.operation
        request = {"url": url, "tool": operation.tool, "arguments": object_of(job)}
        request |= {"output_schema": operation.output_schema} if operation.output_schema else {}
        return request | {"read_only": isinstance(operation, ReadOperation)}

    async def send(self, request: Request, message_id: str) -> Reply:
        result = await self.call_tool(request["tool"], request["arguments"])
        if result.get("isError"):
            said = " ".join(block["text"] for block in result["content"] if block["type"] == "text")
            raise Business(said.strip() or "The tool answered with an error.", Reply(result))
        if problem := mcp_content.misfit(result, request.get("output_schema")):
            raise (Permanent if request["read_only"] else Unknown)(problem)
        return Reply(result)

    async def call_tool(self, name: str, arguments: dict[str, Any]) -> mcp_content.Result:
        """One with `isError` is returned like any other."""
        answer = await self._ask(lambda session, exchange: session.call_tool(exchange, name), arguments)
        result: mcp_content.Result = {"content": answer.get("content") or []}
        if isinstance(structured := answer.get("structuredContent"), dict):
            result["structuredContent"] = structured
        elif structured is not None and not result["content"]:  # older clients take only an object there
            result["content"] = [mcp_content.text_block(exact_json.dumps(structured))]
        meta = answer.get("_meta") or {}
        if meta := {key: value for key, value in meta.items() if not key.startswith(_ABOUT_THE_HOP)}:
            result["_meta"] = meta
        return result | {"isError": True} if answer.get("isError") else result

    async def list_tools(self) -> list[dict[str, Any]]:
        return await self._ask(lambda session, exchange: session.list_tools(exchange), None)

    async def check(self) -> AsyncIterator[str]:
        async for step in super().check():
            yield step
        if self._grant:
            yield "Use the OAuth2 sign-in"
            await self._token(self.deadline())
        yield "List the tools"
        await self.list_tools()

    async def close(self) -> None:
        if self._session:
            await self._session.close()
        if self._grant:
            await self._grant.close()
        await super().close()

    async def _ask(
        self, request: Callable[["Session", Exchange], Awaitable[T]], arguments: dict[str, Any] | None
    ) -> T:
        """Asks again only after an HTTP status which says that nothing ran: once for each such cause."""
        if not self._library:
            self._library = await asyncio.to_thread(import_module, "integrations.mcp_client.session")
        deadline, tokens = self.deadline(), self._grant or self._tokens
        may_renew, may_reopen = True, self._session is not None
        while True:
            token = await self._token(deadline)
            headers = self.endpoint.settings.headers | self.login_header | self._added_headers()
            headers |= {"Authorization": f"Bearer {token}"} if token else {}
            exchange, session = Exchange(), None
            try:
                async with asyncio.timeout(deadline - monotonic()):
                    session = await self._open(exchange, headers)
                    exchange = Exchange(arguments or {})
                    return await request(session, exchange)
            except Exception as error:
                exchange.abandoned = True
                exchange.error = (await self._library.answer_of(exchange)).get("error") or {}
                if exchange.status == 401 and tokens and may_renew:
                    may_renew = False
                    tokens.forget(token)
                elif session and exchange.session_is_lost and may_reopen:
                    may_reopen = False
                    session.retire()
                else:
                    failure = error if isinstance(error, Failure) else exchange.failure(error)
                    is_a_call = session is not None and arguments is not None
                    raise (failure if is_a_call else self._before_any_call(failure, exchange)) from None
            finally:
                exchange.abandoned = True

    def _added_headers(self) -> dict[str, str]:
        """Any of them may be a credential, so the scan learns them all."""
        headers = self.add_headers()
        for name, value in headers.items():
            try:
                check_header(name, value)
            except ValueError as error:
                raise WrongConfiguration(str(error)) from None
            secret = value.rpartition(" ")[2]
            if len(secret) >= Scanner.SHORT and secret not in self.session_secrets:
                self.session_secrets = (secret, *self.session_secrets)[:_SECRETS_REMEMBERED]
        return headers

    async def _token(self, deadline: float) -> str:
        tokens = self._grant or self._tokens
        return (tokens.current() or await tokens.renew(deadline)) if tokens else ""

    async def _open(self, exchange: Exchange, headers: dict[str, str]) -> "Session":
        async with self._opening:
            if self._session and self._session.is_open:
                self._session.sign(headers)
                return self._session
            session: Session = self._library.Session(self.endpoint)
            session.sign(headers)
            await session.open(exchange)
            self._session = session
            return session

    def _before_any_call(self, failure: Failure, exchange: Exchange) -> Offline:
        """Whatever the server said, the message itself has not been sent."""
        if exchange.status in (401, 403) and self._grant:
            return NeedsAuthorization(self.endpoint.connection_id)
        if exchange.status in (401, 403):
            wrong = "refused the Outbound Credential" if self.endpoint.login else "asks for a credential"
            return WrongConfiguration(f"the MCP server {wrong} (HTTP {exchange.status}).")
        if 300 <= exchange.status < 400:
            return WrongConfiguration(
                "the address redirects. Give the final one: often a / differs at its end."
            )
        is_a_page = exchange.status == 200 and "html" in exchange.header(b"content-type")
        if is_a_page or exchange.status in (404, 405):
            return WrongConfiguration(f"no MCP server answers at this address (HTTP {exchange.status}).")
        if exchange.status >= 500 and not isinstance(failure, Temporary):
            return Offline(f"The MCP server failed with HTTP {exchange.status}.")
        return Offline(failure.detail)
