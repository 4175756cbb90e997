"""What became of one request to an MCP server, and which kind of failure that is."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, cast

from integrations.connectors import mcp_content, outbound
from integrations.connectors.failures import Failure, Offline, Permanent, Reply, Unknown
from integrations.connectors.http.base import failure_of
from integrations.connectors.outbound.link import Response

INVALID_PARAMS = -32602
# JSON-RPC's and MCP's own codes for a request that was not run. Any other error may come after the effect.
_NOT_RUN = (-32700, -32600, -32601, INVALID_PARAMS, -32020, -32021, -32022)


@dataclass
class Exchange:
    arguments: dict[str, Any] = field(default_factory=dict)
    sent: bool = False
    abandoned: bool = False  # from here on it must not leave
    status: int = 0
    headers: Mapping[str, str] = field(default_factory=dict)
    body: bytearray = field(default_factory=bytearray)
    error: dict[str, Any] = field(default_factory=dict)  # JSON-RPC's, as the server sent it

    def header(self, name: bytes) -> str:
        return self.headers.get(name.decode(), "")

    @property
    def session_is_lost(self) -> bool:
        """The server restarted, or changed its era. Either status says that it ran nothing."""
        return self.status in (400, 404) and self.error.get("code") != INVALID_PARAMS

    def failure(self, error: BaseException) -> Failure:
        said = f"{self.error.get('message')} ({self.error.get('code')})" if self.error else ""
        if self.status >= 300:
            return failure_of(cast(Response, self), None, said)
        if not self.sent:
            return Offline(f"The MCP server cannot be reached: {_cause(error)}.")
        if self.error.get("code") in _NOT_RUN:
            text = f"The MCP server refused the request: {said}."
            return Permanent(text, Reply(mcp_content.error_result(text)))
        if said:
            return Unknown(f"The MCP server failed: {said}.")
        return Unknown(f"The MCP server gave no usable answer: {_cause(error)}.")


def _cause(error: BaseException) -> str:
    """The client wraps an error several times over."""
    from httpx2 import TimeoutException

    while not isinstance(error, OSError | TimeoutException):
        inner = error.exceptions[0] if isinstance(error, BaseExceptionGroup) else error.__cause__
        if inner is None:
            break
        error = inner
    error = TimeoutError() if isinstance(error, TimeoutException) else error
    return outbound.describe(error).partition("\n")[0].rstrip(".")[:300]
