"""tools/call and tools/list: the hub, with its default settings, beside its peers."""

import argparse
import urllib.request
from contextlib import suppress
from pathlib import Path

from benchmarks import chart, load, plant
from benchmarks.harness import Installation, installation
from benchmarks.peers.servers import PEERS, Contender

HUB = "The hub"
WORK = {"call": (plant.call, 32), "one": (plant.call, 1), "list": (plant.listing, 32)}


def measure(contender: Contender, work: str, seconds: int) -> load.Load:
    make, connections = WORK[work]
    tool = {"name": contender.tool} if make is plant.call else {}
    return load.run(make(contender.url, contender.key, modern=contender.modern, **tool), seconds, connections)


def in_its_faster_era(peer: Contender) -> Contender:
    rates = {}
    for peer.modern in (True, False):
        with suppress(AssertionError):  # it does not speak this one
            measure(peer, "call", 2)
            rates[peer.modern] = measure(peer, "call", 2).per_second
    peer.modern = max(rates, key=rates.__getitem__, default=False)
    return peer


def race(
    site: Installation, destination: str, contenders: list[Contender], seconds: int, rounds: int
) -> dict[tuple[str, str], load.Load]:
    """Takes turns, so that a slow minute of the machine falls on all alike. Keeps each median round."""
    runs: dict[tuple[str, str], list[load.Load]] = {}
    for work in [*WORK] * rounds:
        for contender in contenders:
            before = posts(destination)
            run = measure(contender, work, seconds)
            assert work == "list" or posts(destination) - before >= run.requests, (
                f"{contender.name} sent too few"
            )
            runs.setdefault((contender.name, work), []).append(run)
    answered = sum(run.requests for work in ("call", "one") for run in runs[HUB, work])
    ((stored,),) = site.query("SELECT count(*) FROM integrations_message WHERE status = 'done'")
    assert stored >= answered, f"the hub answered {answered} calls and stored {stored}"
    return {key: sorted(each, key=lambda run: run.per_second)[len(each) // 2] for key, each in runs.items()}


def posts(destination: str) -> int:
    with urllib.request.urlopen(destination) as response:
        return int(response.read())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--seconds", type=int, default=3)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--chart", type=Path, default=Path("benchmark.svg"))
    options = parser.parse_args()
    with installation() as site:
        destination = site.module("benchmarks.destination").url
        key, process = site.configure(plant.pack(destination)), site.serve()
        contenders = [Contender(HUB, process, f"{process.url}/api/mcp/applications/MES", key)]
        started = (PEERS[name](site, destination) for name in options.peers)
        contenders += [in_its_faster_era(peer) for peer in started if peer]
        results = race(site, destination, contenders, options.seconds, options.rounds)
        print("| Server | Calls/s | Hub's ratio | p99, ms | One connection: median, ms ", end="")
        print("| Lists/s | Hub's ratio | Peak MB |\n|---|--:|--:|--:|--:|--:|--:|--:|")
        for each in contenders:
            call, one, listing = (results[each.name, work] for work in WORK)
            ratios = [results[HUB, work].per_second / results[each.name, work].per_second for work in WORK]
            print(
                f"| {each.name} | {call.per_second:,.0f} | {ratios[0]:.2f} | {call.p99_ms:.0f} "
                f"| {one.median_ms:.2f} | {listing.per_second:,.0f} | {ratios[2]:.2f} "
                f"| {each.process.megabytes():.0f} |"
            )
    titles = {"call": "tools/call a second, 32 connections", "list": "tools/list of 50 tools a second"}
    rates = {
        title: {each.name: results[each.name, work].per_second for each in contenders}
        for work, title in titles.items()
    }
    chart.draw(options.chart, rates, HUB)


if __name__ == "__main__":
    main()
