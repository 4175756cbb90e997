"""The work that the hub and each of its peers are given."""

from typing import Any

from benchmarks import load

TOOLS = 50
DESCRIPTION = "Opens a work order and returns the reply."
ARGUMENTS = {"order": "WO-1001", "quantity": 25}
PARAMETERS = [
    {"alias": "order", "type": "string", "required": True},
    {"alias": "quantity", "type": "integer", "required": True, "min": 1, "max": 10000},
    {"alias": "line", "type": "string", "values": ["L1", "L2", "L3"], "default": "L1"},
]


def delivery(number: int, **fields: Any) -> dict[str, Any]:
    return {
        "code": f"TOOL_{number}",
        "mode": "sync",
        "connection": "api",
        "operation": {"method": "POST", "path": "/orders"},
        "parameters": PARAMETERS,
        "tool": {"name": f"tool_{number}", "description": DESCRIPTION, "limit_per_minute": 100_000_000},
    } | fields


def pack(destination: str, deliveries: list[dict[str, Any]] | None = None) -> dict[str, Any]:
    interface = {"code": "ORDERS", "deliveries": deliveries or [delivery(number) for number in range(TOOLS)]}
    connection = {"code": "api", "kind": "http", "url": destination}
    return {
        "pack": 1,
        "applications": [{"code": "MES", "connections": [connection], "interfaces": [interface]}],
    }


def call(url: str, key: str = "", *, modern: bool = True, name: str = "tool_7") -> load.Request:
    params = {"name": name, "arguments": ARGUMENTS}
    return signed(load.mcp_request(url, "tools/call", params, "accepted", modern=modern), key)


def listing(url: str, key: str = "", *, modern: bool = True) -> load.Request:
    return signed(load.mcp_request(url, "tools/list", {}, DESCRIPTION, modern=modern), key)


def signed(request: load.Request, key: str) -> load.Request:
    request.headers |= {"Authorization": f"Bearer {key}"} if key else {}
    return request
