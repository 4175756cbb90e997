from typing import Any

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
RESOURCE_NOT_FOUND = -32002  # in the revisions with `initialize`
HEADER_MISMATCH = -32020
UNSUPPORTED_VERSION = -32022
TOO_MANY = 429  # MCP has no code for a limit, and keeps the negative ones for itself


class RpcError(Exception):
    """A fault in the envelope has an HTTP status of its own; a method's error travels under 200."""

    def __init__(self, code: int, message: str, *, status: int = 200, data: Any = None) -> None:
        super().__init__(message)
        self.code, self.message, self.status, self.data = code, message, status, data
