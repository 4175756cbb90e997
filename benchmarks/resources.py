"""resources/read and a script tool: the hub, as it comes, beside the official SDK, at 32 connections."""

import argparse
import statistics
import sys

from benchmarks import load, plant
from benchmarks.harness import installation

URI = "plant://manual"
TEXT = "Preheat the oven for ten minutes. " * 60
NO_LIMIT = {"limit_per_minute": 100_000_000}
TOOL = {
    "code": "GRAMS",
    "mode": "sync",
    "connection": "scripts",
    "operation": {"script": '{"grams": arguments["kg"] * 1000}'},
    "parameters": [{"alias": "kg", "type": "integer", "required": True}],
    "tool": {"name": "grams", "description": "Converts kilograms."} | NO_LIMIT,
}
APPLICATION = {
    "code": "MES",
    "connections": [{"code": "scripts", "kind": "script"}],
    "interfaces": [
        {
            "code": "LAB",
            "deliveries": [TOOL],
            "resources": [{"code": "manual", "uri": URI, "text": TEXT} | NO_LIMIT],
        }
    ],
}
# The request, what each reply must hold, and the least that the hub aims at.
WORK = {
    "`resources/read`, 2 KB": (("resources/read", {"uri": URI}, TEXT), 1.0),
    "A script tool": (("tools/call", {"name": "grams", "arguments": {"kg": 25}}, '"grams":25000'), 0.5),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=3)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    missed = []
    with installation() as site:
        key = site.configure({"pack": 1, "applications": [APPLICATION]})
        site.manage("expose_tool", "MES", "manual")
        hub = f"{site.serve().url}/api/mcp/applications/MES"
        sdk = f"{site.module('benchmarks.peers.library_server').url}/mcp"
        print("| Work | The hub, per s | Python SDK, per s | Ratio | Aim |\n|---|--:|--:|--:|--:|")
        for name, (asked, aim) in WORK.items():
            requests = [plant.signed(load.mcp_request(hub, *asked), key)]
            requests += [load.mcp_request(sdk, *asked, modern=modern) for modern in (True, False)]
            rounds = [
                [load.run(each, options.seconds).per_second for each in requests]
                for _ in range(options.rounds)
            ]
            ours, *eras = map(statistics.median, zip(*rounds, strict=True))
            theirs = max(eras)
            print(f"| {name} | {ours:,.0f} | {theirs:,.0f} | {ours / theirs:.2f} | {aim} |", flush=True)
            missed += [name] if ours / theirs < aim else []
    sys.exit(f"Below the aim: {', '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
