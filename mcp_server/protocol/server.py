"""An MCP server over stateless HTTP, in all five revisions. A subclass supplies the methods."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any, ClassVar

from integrations import __version__, bulky, exact_json
from mcp_server.protocol import envelope, listening
from mcp_server.protocol.envelope import RpcRequest
from mcp_server.protocol.errors import INVALID_REQUEST, METHOD_NOT_FOUND, PARSE_ERROR, RpcError
from mcp_server.protocol.revisions import LEGACY, MODERN, SERVER_INFO_KEY, WITH_BATCHES, WITHOUT_HEADER

MAX_BATCH = 50

Result = dict[str, Any]
Method = Callable[[Any, RpcRequest], Awaitable[Result]]

_CACHEABLE = {
    *("server/discover", "tools/list", "prompts/list"),
    *("resources/list", "resources/templates/list", "resources/read"),
}


class Server:
    """Lives for one HTTP request."""

    methods: ClassVar[dict[str, Method]] = {}
    name: str
    summary = ""  # for the request's log line

    def capabilities(self) -> dict[str, Any]:
        return {"tools": {}}

    def instructions(self) -> str:
        return ""

    def clean(self, value: Any) -> Any:
        """Sees each error before it is sent, since one may repeat what the client wrote."""
        return value

    def info(self) -> dict[str, str]:
        return {"name": self.name, "version": __version__}

    async def answer(self, body: bytes, headers: Mapping[str, str]) -> tuple[int, bytes]:
        """The HTTP status and body."""
        try:
            message = await bulky.work_on(body, exact_json.loads, body)
        except exact_json.InvalidJson as error:
            status, reply = self._error(None, RpcError(PARSE_ERROR, f"Not usable JSON: {error}.", status=400))
        else:
            answer = self._answer_batch if isinstance(message, list) else self._answer_one
            status, reply = await answer(message, headers)
        return (status, exact_json.encode(reply)) if reply else (202, b"")

    async def _answer_batch(self, messages: list[Any], headers: Mapping[str, str]) -> tuple[int, Any]:
        allowed = headers.get(envelope.VERSION_HEADER, WITHOUT_HEADER) == WITH_BATCHES
        if not (allowed and 0 < len(messages) <= MAX_BATCH):
            rule = f"Only revision {WITH_BATCHES} has batches, of 1 to {MAX_BATCH} messages."
            return self._error(None, RpcError(INVALID_REQUEST, rule, status=400))
        replies = [(await self._answer_one(message, headers))[1] for message in messages]
        return 200, [reply for reply in replies if reply]

    async def _answer_one(self, message: Any, headers: Mapping[str, str]) -> tuple[int, Any]:
        try:
            if (request := envelope.read(message, headers)) is None:
                return 202, None
            method = self.methods.get(request.method) or _BUILT_IN[request.is_modern].get(request.method)
            if method is None:
                status = 404 if request.is_modern else 200
                raise RpcError(METHOD_NOT_FOUND, "The server has no such method.", status=status)
            self.summary += f" rpc={request.method}"
            result = await method(self, request)
        except RpcError as error:
            return self._error(envelope.id_of(message), error)
        if request.is_modern:
            result["resultType"] = "complete"
            result["_meta"] = {**result.get("_meta", {}), SERVER_INFO_KEY: self.info()}
            if request.method in _CACHEABLE:  # stale at once: a switch holds for the very next request
                result["ttlMs"], result["cacheScope"] = 0, "private"
        return 200, {"jsonrpc": "2.0", "id": request.id, "result": result}

    def _error(self, request_id: int | str | None, error: RpcError) -> tuple[int, Any]:
        self.summary += f" error={error.code}"
        described = {"code": error.code, "message": error.message} | (
            {"data": error.data} if error.data else {}
        )
        return error.status, {"jsonrpc": "2.0", "id": request_id, "error": self.clean(described)}

    def _introduction(self) -> Result:
        instructions = self.instructions()
        return {"capabilities": self.capabilities()} | (
            {"instructions": instructions} if instructions else {}
        )

    async def _initialize(self, request: RpcRequest) -> Result:
        asked = request.params.get("protocolVersion")
        version = asked if asked in LEGACY else LEGACY[-1]
        return {"protocolVersion": version, "serverInfo": self.info(), **self._introduction()}

    async def _discover(self, request: RpcRequest) -> Result:
        result = {"supportedVersions": [*MODERN, *reversed(LEGACY)], **self._introduction()}
        if listening.METHOD in self.methods:  # earlier revisions would need a session to be told
            offered: Any = result["capabilities"]
            offered |= {name: {"listChanged": True} for name in listening.LISTS if name in offered}
        return result

    async def _ping(self, request: RpcRequest) -> Result:
        return {}


_BUILT_IN: dict[bool, dict[str, Method]] = {
    False: {"initialize": Server._initialize, "ping": Server._ping},
    True: {"server/discover": Server._discover},
}
