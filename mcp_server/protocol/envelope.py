"""Reads one JSON-RPC message, in whichever revision of MCP it comes."""

import base64
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from mcp_server.protocol.errors import (
    HEADER_MISMATCH,
    INVALID_PARAMS,
    INVALID_REQUEST,
    RESOURCE_NOT_FOUND,
    UNSUPPORTED_VERSION,
    RpcError,
)
from mcp_server.protocol.revisions import CAPABILITIES_KEY, LEGACY, MODERN, VERSION_KEY, WITHOUT_HEADER

VERSION_HEADER = "mcp-protocol-version"
_NAMED_BY = {"tools/call": "name", "prompts/get": "name", "resources/read": "uri"}


@dataclass(slots=True)
class RpcRequest:
    id: int | str
    method: str
    params: dict[str, Any]
    version: str
    is_modern: bool

    def text(self, name: str) -> str:
        if isinstance(value := self.params.get(name), str):
            return value
        raise RpcError(INVALID_PARAMS, f"params.{name} must be a string.")

    def object(self, name: str) -> dict[str, Any]:
        value = self.params.get(name)
        if value is None or isinstance(value, dict):
            return value or {}
        raise RpcError(INVALID_PARAMS, f"params.{name} must be an object.")

    def no_such_resource(self, uri: str) -> RpcError:
        code = INVALID_PARAMS if self.is_modern else RESOURCE_NOT_FOUND
        return RpcError(code, "Resource not found.", data={"uri": uri})

    def refuse_cursor(self) -> None:
        """Every list is one page, since some clients read no other."""
        if self.params.get("cursor") not in (None, ""):
            raise RpcError(INVALID_PARAMS, "This cursor is not one that the server gave out.")


def id_of(message: Any) -> int | str | None:
    found = message.get("id") if isinstance(message, dict) else None
    return found if type(found) in (int, str) else None


def read(message: Any, headers: Mapping[str, str]) -> RpcRequest | None:
    """None for a notification or a response, which get no answer. Header names are in lower case."""
    if not isinstance(message, dict) or message.get("jsonrpc") != "2.0":
        raise _invalid('A message is a JSON object with "jsonrpc": "2.0".')
    method, params = message.get("method"), message.get("params")
    if method is None and "id" in message and ("result" in message or "error" in message):
        return None
    if not isinstance(method, str):
        raise _invalid("method must be a string.")
    if params is None:
        params = {}
    elif not isinstance(params, dict):
        raise _invalid("params must be an object.")
    if "id" not in message:
        return None
    if (request_id := id_of(message)) is None:
        raise _invalid("id must be a string or an integer.")
    meta, version = params.get("_meta"), headers.get(VERSION_HEADER, WITHOUT_HEADER)
    is_modern = version not in LEGACY or (isinstance(meta, dict) and VERSION_KEY in meta)
    if is_modern:
        _check_modern(method, params, meta, headers)
    return RpcRequest(request_id, method, params, version, is_modern)


def _check_modern(method: str, params: dict[str, Any], meta: Any, headers: Mapping[str, str]) -> None:
    version = headers.get(VERSION_HEADER)
    claimed = meta.get(VERSION_KEY) if isinstance(meta, dict) else None
    if claimed is None and version not in MODERN:
        raise _unsupported(version)
    if not (isinstance(claimed, str) and isinstance(meta.get(CAPABILITIES_KEY), dict)):
        raise RpcError(
            INVALID_PARAMS, f"params._meta needs {VERSION_KEY} and {CAPABILITIES_KEY}.", status=400
        )
    if version != claimed:
        raise _mismatch("MCP-Protocol-Version", "the version in params._meta")
    if headers.get("mcp-method") != method:
        raise _mismatch("Mcp-Method", "the method")
    if (key := _NAMED_BY.get(method)) and key in params and _decoded(headers.get("mcp-name")) != params[key]:
        raise _mismatch("Mcp-Name", f"params.{key}")
    if version not in MODERN:
        raise _unsupported(version)


def _decoded(header: str | None) -> str | None:
    if header and header.startswith("=?base64?") and header.endswith("?="):
        with suppress(ValueError):
            return base64.b64decode(header[9:-2], validate=True).decode()
        return None
    return header


def _invalid(message: str) -> RpcError:
    return RpcError(INVALID_REQUEST, message, status=400)


def _mismatch(header: str, what: str) -> RpcError:
    return RpcError(HEADER_MISMATCH, f"The {header} header must be there, and equal {what}.", status=400)


def _unsupported(version: str | None) -> RpcError:
    data = {"supported": [*MODERN, *reversed(LEGACY)], "requested": version}
    return RpcError(UNSUPPORTED_VERSION, "Unsupported protocol version.", status=400, data=data)
