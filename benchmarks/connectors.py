"""Each kind through MCP beside its bare driver: `python -m benchmarks.connectors [--calls N]`.

One call at a time, on loopback. What the hub adds includes the MCP request and both commits.
Script and remote tools have no driver to compare with, and are left out.
"""

import argparse
import http.client
import json
import statistics
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from typing import Any

from benchmarks.connector_cases import HOST, Case, cases
from benchmarks.connector_systems import systems
from benchmarks.harness import installation
from tests.connectors.suite import SECRET

CREDENTIALS = ("basic", "password")
WARM_UP_CALLS = 20


def pack(every: list[Case]) -> dict[str, Any]:
    connections = []
    interface: dict[str, Any] = {"code": "ALL", "deliveries": [], "collectors": []}
    for number, case in enumerate(every):
        code = f"case{number}"
        connections.append({"code": code} | case.connection)
        parameters = [
            {"alias": alias, "type": "integer" if isinstance(value, int) else "string", "required": True}
            for alias, value in case.arguments.items()
        ]
        tool = {"name": code, "description": case.name, "limit_per_minute": 100_000}
        definition = {"code": code, "connection": code, "operation": case.operation, "parameters": parameters}
        if case.writes:
            interface["deliveries"].append(definition | {"mode": "sync", "tool": tool})
        else:
            interface["collectors"].append(definition | {"tool": tool | {"return_content": True}})
    return {
        "pack": 1,
        "applications": [{"code": "PLANT", "connections": connections, "interfaces": [interface]}],
        "credentials": [{"name": kind, "kind": kind, "username": "hub"} for kind in CREDENTIALS],
    }


def call_tool(client: http.client.HTTPConnection, key: str, name: str, arguments: dict[str, Any]) -> None:
    call = {
        "jsonrpc": "2.0",
        "id": 1,
        "method": "tools/call",
        "params": {"name": name, "arguments": arguments},
    }
    headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
    client.request("POST", "/api/mcp/applications/PLANT", json.dumps(call).encode(), headers)
    reply = json.load(client.getresponse())
    assert reply.get("result", {}).get("structuredContent", {}).get("status") == "done", reply


def medians_ms(actions: list[Callable[[], Any]], calls: int) -> list[float]:
    """They take turns, so that whatever else the machine does weighs on both."""
    samples: list[list[float]] = [[] for _ in actions]
    for _ in range(WARM_UP_CALLS + calls):
        for action, times in zip(actions, samples, strict=True):
            start = time.perf_counter()
            action()
            times.append(time.perf_counter() - start)
    return [1000 * statistics.median(times[WARM_UP_CALLS:]) for times in samples]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=500, help="for each kind, each way (500)")
    calls = parser.parse_args().calls
    with installation() as hub, systems(hub.folder) as ports, ExitStack() as stack:
        ports["http"] = hub.module("benchmarks.destination").port
        (files := hub.folder / "data" / "files").mkdir(parents=True)
        every = list(cases(ports, files, stack))
        key = hub.configure(pack(every))
        for name in CREDENTIALS:
            hub.manage("set_secret", name, "--host", HOST, input=SECRET)
        client = stack.enter_context(closing(http.client.HTTPConnection(HOST, hub.serve().port)))
        print("| Call | Driver | Bare (ms) | Through MCP (ms) | The hub adds (ms) |\n|---|---|---|---|---|")
        for number, case in enumerate(every):
            tool = partial(call_tool, client, key, f"case{number}", case.arguments)
            bare, through = medians_ms([case.bare, tool], calls)
            print(
                f"| {case.name} | {case.driver} | {bare:.2f} | {through:.2f} | {through - bare:.2f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
