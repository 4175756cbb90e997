"""The hub against itself: large, on PostgreSQL, with a slow destination, and over time."""

import argparse
import asyncio
import json
import statistics
import sys
import threading
import time

import aiohttp

from benchmarks import load, plant, setups
from benchmarks.harness import Installation, Process, installation
from tests.hub import HubClient
from tests.programs import eventually

SECONDS, ROUNDS = 3, 3
_NUMBERS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {})"


def started(site: Installation, key: str) -> tuple[Process, load.Request, float]:
    began, process = time.monotonic(), site.serve()
    assert HubClient(process.port).call(key, "tool_7", plant.ARGUMENTS)["status"] == "done"
    return process, plant.call(f"{process.url}/api/mcp/applications/MES", key), time.monotonic() - began


def fill(site: Installation, credentials: int, messages: int) -> None:
    site.query(f"""INSERT INTO integrations_credential (kind, name, access, digest, secret, created_at)
        {_NUMBERS.format(credentials)}
        SELECT 'api_key', 'key ' || i, 'both', hex(randomblob(32)), '', datetime() FROM n""")
    site.query("""INSERT OR IGNORE INTO integrations_credential_interfaces (credential_id, interface_id)
        SELECT id, 1 FROM integrations_credential""")
    columns = {
        "uid": "printf('00000000-0000-7000-8000-%012x', i)",
        "definition_id": "1 + i % 2000",
        "caller": "'credential:' || (1 + i % 1000)",
        "payload": f"'{json.dumps(plant.ARGUMENTS)}'",
        "status": "'done'",
        **dict.fromkeys(["origin", "caller_name", "tool"], "'mcp'"),
        **dict.fromkeys(["created_at", "updated_at"], f"datetime('now', (i - {messages}) || ' seconds')"),
        **dict.fromkeys(["attempts", "claims", "tried_once", "reveals_reply"], "1"),
        **dict.fromkeys(["prepared", "reason", "detail", "claimed_by"], "''"),
        **dict.fromkeys(["encrypted", "attempts_forgiven", "has_turn"], "0"),
    }
    site.query(f"""INSERT INTO integrations_message ({", ".join(columns)}) {_NUMBERS.format(messages)}
        SELECT {", ".join(columns.values())} FROM n""")
    site.query("""INSERT INTO integrations_attempt
        (message_id, number, started_at, finished_at, outcome, detail, request, reply)
        SELECT uid, 1, created_at, created_at, 'done', '', payload, payload FROM integrations_message""")


def stall_ms(site: Installation, process: Process, key: str) -> float:
    """The first call after another process switches a tool: it waits for the catalogue's reload."""
    client, waits = HubClient(process.port), []
    for switch in (["--off"], [], ["--off"]):
        site.manage("expose_tool", "MES", "TOOL_0", *switch)  # the hub's own look may come first, so:
        site.query("UPDATE integrations_installation SET revision = revision + 1")
        began = time.perf_counter()
        assert client.call(key, "tool_7", plant.ARGUMENTS)["status"] == "done"
        waits.append((time.perf_counter() - began) * 1000)
    return max(waits)


async def all_at_once(request: load.Request, count: int) -> float:
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:

        async def call() -> None:
            async with session.post(request.url, json=request.body, headers=request.headers) as response:
                assert request.expected in await response.text()

        began = time.monotonic()
        await asyncio.gather(*(call() for _ in range(count)))
        return time.monotonic() - began


def soak(process: Process, request: load.Request, seconds: int) -> list[float]:
    samples, loading = [], threading.Thread(target=load.run, args=(request, seconds))
    loading.start()
    for _ in range(10):
        time.sleep(seconds / 10 - 0.05)
        samples.append(process.megabytes("VmRSS"))
    loading.join()
    return samples


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=1_000_000)
    parser.add_argument("--soak", type=int, default=600, metavar="SECONDS")
    options = parser.parse_args()
    with installation() as empty, installation() as large, setups.running("cluster") as cluster:
        destination = empty.module("benchmarks.destination").url
        cluster.hub.environment["REDIS_URL"] = ""
        print("Filling the large hub…", file=sys.stderr)
        large_key = large.configure(
            plant.pack(destination, [plant.delivery(number) for number in range(2000)])
        )
        fill(large, 1000, options.messages)
        keys = [site.configure(plant.pack(destination)) for site in (empty, cluster.hub)]
        hubs = [started(empty, keys[0]), started(large, large_key), started(cluster.hub, keys[1])]
        rounds = [[load.run(request, SECONDS).per_second for _, request, _ in hubs] for _ in range(ROUNDS)]
        rates = [statistics.median(each) for each in zip(*rounds, strict=True)]
        print("| Hub | Calls/s | Of the first | Start to first call, s | Peak MB |\n|---|--:|--:|--:|--:|")
        names = (
            "Empty",
            f"2,000 tools, 1,000 credentials, {options.messages:,} messages",
            "Empty, on PostgreSQL",
        )
        for name, rate, (process, _, start) in zip(names, rates, hubs, strict=True):
            print(
                f"| {name} | {rate:,.0f} | {rate / rates[0]:.0%} | {start:.1f} | {process.megabytes():.0f} |"
            )
        stall = stall_ms(large, hubs[1][0], large_key)
        print(f"\nThe first call after a change of configuration, on the large hub: {stall:.0f} ms.")
    with installation() as site:
        slow = site.module("benchmarks.destination", 1).url
        _, request, _ = started(site, site.configure(plant.pack(slow)))
        seconds = asyncio.run(all_at_once(request, 1000))
        eventually(lambda: site.query("SELECT count(*) FROM integrations_attempt") == [(1001,)])
        print(
            f"1,000 calls at once to a destination that takes 1 s: all done in {seconds:.1f} s.", flush=True
        )
    if options.soak:
        with installation() as site:
            key = site.configure(plant.pack(site.module("benchmarks.destination").url))
            process, request, _ = started(site, key)
            megabytes = ", ".join(f"{each:.0f}" for each in soak(process, request, options.soak))
            print(f"Memory in MB at each tenth of {options.soak} s under full load: {megabytes}.")


if __name__ == "__main__":
    main()
