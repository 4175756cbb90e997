"""The other ways in: each credential, legacy clients, REST, SOAP, Transformers, large bodies and commands."""

import base64
import json
import time
from dataclasses import replace

from benchmarks import load, plant
from benchmarks.harness import Installation, installation

SECONDS = 2
SIZES = {"1 KB": 10**3, "100 KB": 10**5, "1 MB": 10**6, "10 MB": 10**7}
TRANSFORMERS = {
    "mapping": {"mapping": {"number": "input.order", "units": "input.quantity * 2"}},
    "template": {"template": '{"number": {{ input.order }}, "units": {{ input.quantity * 2 }}}'},
    "script": {"script": 'return {"number": input["order"], "units": input["quantity"] * 2}'},
}
ENVELOPE = """<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/"><s:Body>
<TOOL_0 xmlns="urn:integration-cms:MES"><order>WO-1001</order><quantity>25</quantity></TOOL_0>
</s:Body></s:Envelope>"""


def requests(site: Installation) -> dict[str, tuple[load.Request, int]]:
    rows = [{"alias": "rows", "type": "list", "items": {"type": "object", "fields": plant.PARAMETERS}}]
    deliveries = [
        plant.delivery(0, webservice=True),
        plant.delivery(1, mode="async", ordering="none"),
        plant.delivery(2, equipment_write=True),
        plant.delivery(3, encrypt_content=True),
        plant.delivery(4, parameters=rows),
        *(plant.delivery(5 + place, transformer=each) for place, each in enumerate(TRANSFORMERS.values())),
    ]
    key = site.configure(plant.pack(site.module("benchmarks.destination").url, deliveries))
    url = site.serve().url
    mcp, access = f"{url}/api/mcp/applications/MES", ("--access", "both")
    password = site.manage("create_inbound_credential", "scada", "--interface", "MES/ORDERS", *access)
    token = site.manage("create_mcp_token", "laptop", "--user", "admin", *access)
    usual, signed = plant.call(mcp, key, name="tool_0"), {"Authorization": f"Bearer {key}"}
    basic = {"Authorization": "Basic " + base64.b64encode(f"scada:{password}".encode()).decode()}
    rest = f"{url}/api/v1/applications/MES/deliveries/TOOL_0"
    xml = signed | {"Content-Type": "text/xml"}
    small = {
        "MCP, API Key": usual,
        "MCP, Inbound Credential": replace(usual, headers=usual.headers | basic),
        "MCP, MCP token": plant.call(mcp, token, name="tool_0"),
        "MCP, a legacy client": plant.call(mcp, key, name="tool_0", modern=False),
        "REST": load.Request(rest, plant.ARGUMENTS, signed, "accepted"),
        "SOAP": load.Request(f"{url}/api/soap/applications/MES", ENVELOPE, xml, "accepted"),
        "Equipment write": plant.call(mcp, key, name="tool_2"),
        "Encrypted content": replace(plant.call(mcp, key, name="tool_3"), expected="done"),
        **{
            f"Transformer: {name}": plant.call(mcp, key, name=f"tool_{5 + n}")
            for n, name in enumerate(TRANSFORMERS)
        },
    }
    every = {name: (request, 32) for name, request in small.items()}
    for name, size in SIZES.items():
        arguments = {"rows": [plant.ARGUMENTS] * (size // (len(json.dumps(plant.ARGUMENTS)) + 2))}
        request = load.mcp_request(mcp, "tools/call", {"name": "tool_4", "arguments": arguments}, "accepted")
        every[f"{name} of checked rows"] = plant.signed(request, key), 1
    return every | {
        "Queued, while it drains": (replace(plant.call(mcp, key, name="tool_1"), expected="queued"), 32)
    }


def commands(definitions: int) -> dict[str, float]:
    seconds = {}
    with installation() as site:
        pack = plant.pack(
            site.module("benchmarks.destination").url, [*map(plant.delivery, range(definitions))]
        )
        (path := site.folder / "pack.yaml").write_text(json.dumps(pack, indent=1))
        for name, arguments in {
            "messages (on an empty folder)": [],
            "import_pack": [path],
            "import_pack (again)": [path],
            "export_pack": [],
            "expose_tool (all of them)": ["MES", *(f"TOOL_{number}" for number in range(definitions))],
            "list_tools": ["MES"],
            "call_tool": ["MES", "tool_7", json.dumps(plant.ARGUMENTS)],
            "create_api_key": ["key", "--interface", "MES/ORDERS"],
            "backup": [site.folder / "backup.sqlite3"],
        }.items():
            began = time.monotonic()
            site.manage(name.split()[0], *arguments)
            seconds[name] = time.monotonic() - began
    return seconds


def main() -> None:
    print("| Way in | Connections | Calls/s | Of the first row's | Median, ms |\n|---|--:|--:|--:|--:|")
    with installation() as site:
        first = 0.0
        for name, (request, connections) in requests(site).items():
            load.run(request, SECONDS, connections)
            run = load.run(request, SECONDS, connections)
            first = first or run.per_second
            share = f"{run.per_second / first:.0%}" if connections > 1 else ""
            print(
                f"| {name} | {connections} | {run.per_second:,.0f} | {share} | {run.median_ms:.1f} |",
                flush=True,
            )
    usual, large = commands(200), commands(2000)
    print("\n| Command | 200 Definitions, s | 2,000, s |\n|---|--:|--:|")
    for name in usual:
        print(f"| {name} | {usual[name]:.1f} | {large[name]:.1f} |")


if __name__ == "__main__":
    main()
