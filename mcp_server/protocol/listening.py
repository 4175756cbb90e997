"""The frames of a `subscriptions/listen` stream, as server-sent events."""

from collections.abc import Iterable
from typing import Any

from integrations import exact_json
from mcp_server.protocol.envelope import RpcRequest
from mcp_server.protocol.errors import INVALID_PARAMS, METHOD_NOT_FOUND, RpcError

METHOD = "subscriptions/listen"
LISTS = ("tools", "resources", "prompts")
KEEP_ALIVE = b": still here\n\n"


class Subscription:
    def __init__(self, request: RpcRequest) -> None:
        if not request.is_modern:
            raise RpcError(METHOD_NOT_FOUND, "This revision of MCP has no such method.")
        if not isinstance(wanted := request.params.get("notifications"), dict):
            raise RpcError(INVALID_PARAMS, "params.notifications must be an object.")
        self.lists = [name for name in LISTS if wanted.get(f"{name}ListChanged") is True]
        self._id = request.id
        self._meta = {"_meta": {"io.modelcontextprotocol/subscriptionId": request.id}}

    def acknowledgement(self) -> bytes:
        agreed = {"notifications": {f"{name}ListChanged": True for name in self.lists}}
        return _frame(method="notifications/subscriptions/acknowledged", params=agreed | self._meta)

    def changes(self, lists: Iterable[str]) -> bytes:
        return b"".join(
            _frame(method=f"notifications/{name}/list_changed", params=self._meta) for name in lists
        )

    def end(self) -> bytes:
        return _frame(id=self._id, result={"resultType": "complete", **self._meta})


def _frame(**message: Any) -> bytes:
    return b"event: message\ndata: %b\n\n" % exact_json.encode({"jsonrpc": "2.0", **message})
