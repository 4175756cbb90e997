"""Load from wrk, with every reply checked: a fast error is not a result."""

import json
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

MODERN = "2026-07-28"


@dataclass
class Request:
    url: str
    body: Any
    headers: dict[str, str]
    expected: str  # text that every reply must hold


@dataclass
class Load:
    requests: int
    per_second: float
    median_ms: float
    p99_ms: float


def mcp_request(
    url: str, method: str, params: dict[str, Any], expected: str, *, modern: bool = True
) -> Request:
    headers = {"Accept": "application/json, text/event-stream", "MCP-Protocol-Version": "2025-11-25"}
    if modern:
        headers |= {"MCP-Protocol-Version": MODERN, "Mcp-Method": method}
        headers |= {"Mcp-Name": name} if (name := params.get("name") or params.get("uri")) else {}
        meta = {
            "io.modelcontextprotocol/protocolVersion": MODERN,
            "io.modelcontextprotocol/clientCapabilities": {},
            "io.modelcontextprotocol/clientInfo": {"name": "wrk", "version": "4"},
        }
        params = params | {"_meta": meta}
    return Request(url, {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}, headers, expected)


def run(request: Request, seconds: int, connections: int = 32) -> Load:
    headers = {"Content-Type": "application/json"} | request.headers
    with tempfile.NamedTemporaryFile("w") as body:
        body.write(request.body if isinstance(request.body, str) else json.dumps(request.body))
        body.flush()
        command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "--timeout=30s"]
        command += [f"-H{name}: {value}" for name, value in headers.items()]
        command += [
            "-s",
            str(Path(__file__).with_name("load.lua")),
            request.url,
            "--",
            body.name,
            request.expected,
        ]
        output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    *numbers, example = output.partition("RESULT ")[2].split(" ", 5)
    requests, microseconds, median, p99, failed = map(int, numbers)
    assert requests and not failed, f"{failed} of {requests} replies from {request.url} were wrong: {example}"
    return Load(requests, requests / microseconds * 1e6, median / 1000, p99 / 1000)
