"""An `mcp` Connection from Python. See docs/mcp-client-api.md."""

import json
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Container, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain, count
from typing import Any, cast

import jsonschema_rs
from asgiref.sync import sync_to_async

from integrations import exact_json
from integrations.catalogue import Link
from integrations.connectors.failures import Failure, Offline
from integrations.connectors.mcp_content import Result, error_result
from integrations.contracts.checking import Checker
from integrations.contracts.portable import portable
from integrations.mcp_client.connector import HeaderSource, McpConnector
from integrations.mcp_client.errors import NeedsAuthorization, RemoteFailure, WrongConfiguration
from integrations.models import Connection
from integrations.secrecy.scan import Scanner

__all__ = ["FunctionTool", "NeedsAuthorization", "RemoteFailure", "WrongConfiguration", "connect"]

MAX_TEXT = 80_000
_MAX_NAME = 64


@dataclass(frozen=True)
class Function:
    """A tool as OpenAI's two APIs want it described."""

    name: str
    description: str
    parameters: dict[str, Any]

    @property
    def for_responses(self) -> dict[str, Any]:
        return {"type": "function", **self._described, "strict": False}  # strict forbids optional arguments

    @property
    def for_chat_completions(self) -> dict[str, Any]:
        return {"type": "function", "function": self._described}

    @property
    def _described(self) -> dict[str, Any]:

        parameters = json.loads(exact_json.encode(self.parameters))  # openai cannot write a Decimal
        return {"name": self.name, "description": self.description, "parameters": parameters}


@dataclass(frozen=True)
class FunctionTool(Function):
    remote_name: str
    call: Callable[[dict[str, Any]], Awaitable[Result]]

    async def execute(self, arguments: str) -> str:
        """From the arguments as a model wrote them to the text to hand back to it."""
        try:
            given = read_arguments(arguments)
        except ValueError as error:
            return text_of(error_result(str(error)))
        return text_of(await self.call(given))


class RemoteServer:
    """Each method raises WrongConfiguration, NeedsAuthorization or RemoteFailure, and returns no secret."""

    def __init__(self, link: Link, common: Scanner, add_headers: HeaderSource | None = None) -> None:
        self._link, self._common, self._add_headers = link, common, add_headers

    async def validate(self) -> None:
        """Reaches the server, signs in and lists its tools."""
        await self.list_tools()

    async def list_tools(self) -> list[dict[str, Any]]:
        with self._connector() as connector:
            tools = await connector.list_tools()
        return self._scanner.clean(tools)

    async def call_tool(self, name: str, arguments: dict[str, Any] | None = None) -> Result:
        if self._link.connection.writes_frozen:  # without a Definition nobody has said that it only reads
            raise WrongConfiguration("an operator has frozen writes to this system.")
        with self._connector() as connector:
            result = await connector.call_tool(name, arguments or {})
        return self._scanner.clean(result)

    async def function_tools(self, prefix: str = "") -> list[FunctionTool]:
        tools: dict[str, FunctionTool] = {}
        for tool in await self.list_tools():
            name = free_name(prefix + tool["name"], tools)
            described = (name, tool.get("description") or "", _publishable(tool["inputSchema"]))
            tools[name] = FunctionTool(*described, tool["name"], partial(self.call_tool, tool["name"]))
        return list(tools.values())

    @property
    def _scanner(self) -> Scanner:
        return self._link.scanner(self._common)

    @contextmanager
    def _connector(self) -> Iterator[McpConnector]:
        with ExitStack() as stack:
            try:
                connector = cast(McpConnector, stack.enter_context(self._link))
            except Offline as failure:
                raise WrongConfiguration(failure.detail) from None
            if self._add_headers:
                connector.add_headers = self._add_headers
            try:
                yield connector
            except (WrongConfiguration, NeedsAuthorization):
                raise
            except Failure as failure:
                raise RemoteFailure(self._scanner.clean_text(failure.detail), failure) from None


@asynccontextmanager
async def connect(
    connection: Connection, add_headers: HeaderSource | None = None
) -> AsyncIterator[RemoteServer]:
    """`add_headers` is asked before each request, for what only the calling code knows."""
    if connection.kind != "mcp":
        raise WrongConfiguration(f"the kind of {connection.code} is {connection.kind}, not mcp.")
    link, secrets = await sync_to_async(_loaded)(connection)
    try:
        yield RemoteServer(link, Scanner(secrets), add_headers)
    finally:
        await link.close()


def _loaded(connection: Connection) -> tuple[Link, list[str]]:
    """Reads its related rows here, off the event loop."""
    connection.certificate  # noqa: B018 - reading it loads it
    return Link(connection), [connection.credential.secret] if connection.credential else []


def _publishable(schema: dict[str, Any]) -> dict[str, Any]:
    """One schema that a vendor refuses would take all the other tools with it."""
    try:
        Checker(schema)
        return portable(schema)
    except (ValueError, jsonschema_rs.ReferencingError):
        return portable({})


def free_name(wanted: str, taken: Container[str]) -> str:
    """MCP allows more in a name than OpenAI does."""
    name = re.sub(r"[^A-Za-z0-9_-]", "_", wanted)[:_MAX_NAME] or "tool"
    numbered = (f"{name[: _MAX_NAME - 6]}_{number}" for number in count(2))
    return next(each for each in chain([name], numbered) if each not in taken)


def read_arguments(text: str) -> dict[str, Any]:
    """Raises ValueError with a sentence for the model."""
    try:
        arguments = exact_json.loads(text.strip() or "{}")
    except exact_json.InvalidJson as error:
        raise ValueError(f"Nothing was sent: the arguments are not JSON ({error}).") from None
    if not isinstance(arguments, dict):
        raise ValueError("Nothing was sent: the arguments must be a JSON object.")
    return arguments


def text_of(result: Result) -> str:
    """A tool result for a model, or a person, that takes only text. Binary content is named, not given."""
    parts = [_block_text(block) for block in result["content"]]
    if "structuredContent" in result and not any(block["type"] == "text" for block in result["content"]):
        parts.append(exact_json.dumps(result["structuredContent"]))
    text = ("Error: " if result.get("isError") else "") + "\n".join(parts)
    return text if len(text) <= MAX_TEXT + 100 else f"{text[:MAX_TEXT]}… [cut]"


def _block_text(block: dict[str, Any]) -> str:
    inner = block.get("resource", block) if block["type"] == "resource" else block
    if block["type"] in ("text", "resource") and isinstance(inner.get("text"), str):
        return inner["text"]
    facts = [inner.get(name) for name in ("name", "uri", "mimeType", "description")]
    return f"[{block['type']}: {', '.join(str(fact) for fact in facts if fact)}]"
