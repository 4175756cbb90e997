"""How fast a backlog drains, beside Celery, and in how much memory: python -m benchmarks.queue"""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection

from redis import Redis

from benchmarks import plant, setups
from benchmarks.harness import ROOT, Installation, Process, installation
from benchmarks.peers.environment import installed
from tests.hub import HubClient
from tests.programs import eventually

ORDERS = [plant.ARGUMENTS | {"order": f"WO-{1000 + key}", "line": "L1"} for key in range(50)]
CELERY = "celery[redis]==5.7.0"
POOLS = {"solo": 1, "threads": 16, "gevent": 16, "prefork": 2}  # and the concurrency of each
TARGET = 2
FLAT = 1.15  # the most that memory may grow between the first tenth of a drain and its end


def posts(destination: Process) -> Iterator[int]:
    """How many it has taken, 50 times a second."""
    with closing(HTTPConnection("127.0.0.1", destination.port)) as link:
        while True:
            link.request("GET", "/")
            yield int(link.getresponse().read())
            time.sleep(0.02)


def reached(destination: Process, count: int) -> tuple[int, float]:
    seen, since = 0, time.perf_counter()
    for taken in posts(destination):
        now = time.perf_counter()
        if taken >= count:
            break
        if taken > seen:
            seen, since = taken, now
        assert now < since + 60, f"the drain stopped at {taken:,}"
    return taken, now


def drain_rate(destination: Process, count: int) -> float:
    """Counted at the destination, from the first POST on, so that no start-up is timed.

    Celery now and then sends one twice, which counts in its favour.
    """
    (first, began), (last, ended) = reached(destination, 1), reached(destination, count)
    return (last - first) / (ended - began)


def fill(hub: Installation, count: int) -> None:
    """Copies the stored message of each key, since a million calls would take longer than the drain."""
    columns = (
        "definition_id, origin, caller, caller_name, tool, encrypted, payload, prepared, reveals_reply, "
        "status, reason, detail, attempts, attempts_forgiven, tried_once, created_at, updated_at, line, "
        "due_at, claims, claimed_by"
    )
    hub.query(
        f"with recursive numbers(n) as (select {len(ORDERS)} union all select n + 1 from numbers "
        f"where n + 1 < {count}) insert into integrations_message (uid, has_turn, {columns}) "
        f"select '7fffffff-0000-7000-8000-' || (100000000000 + n), false, {columns} "
        f"from numbers cross join integrations_message where id = 1 + n % {len(ORDERS)}"
    )


@contextmanager
def draining(setup_name: str, count: int) -> Iterator[tuple[Process, Process]]:
    """A hub with default settings and its destination, just after an outage that left `count` waiting."""
    with setups.running(setup_name) as setup:
        hub = setup.hub
        destination = hub.module("benchmarks.destination")
        delivery = plant.delivery(0, mode="async", ordering="key", ordering_key="input.order")
        token = hub.configure(plant.pack(destination.url, [delivery]))
        hub.query("update integrations_application set offline = true")
        server = hub.serve()
        for order in ORDERS:
            assert HubClient(server.port).deliver(token, delivery["code"], order).status == 202
        server.stop()
        fill(hub, count)
        hub.query("update integrations_application set offline = false")
        yield hub.start([sys.executable, "manage.py", "serve", "--port", server.port]), destination
        done = "select count(*) from integrations_message where status = 'done'"
        eventually(lambda: hub.query(done) == [(count,)])
        assert reached(destination, count)[0] == count, "the hub sent some twice"


def hub_rate(setup_name: str, count: int) -> float:
    with draining(setup_name, count) as (_, destination):
        return drain_rate(destination, count)


def celery_rate(pool: str, count: int) -> float:
    python, module = installed("celery", CELERY, "gevent") / "python", "benchmarks.peers.celery_worker"
    with installation() as place:
        redis = setups.Redis(place, "--appendonly", "yes")
        destination = place.module("benchmarks.destination")
        place.environment |= {"REDIS_URL": redis.url, "DESTINATION_PORT": str(destination.port)}
        filling = [python, "-m", module, str(count)]
        subprocess.run(
            filling, input=json.dumps(ORDERS).encode(), env=place.environment, cwd=ROOT, check=True
        )
        with Redis.from_url(redis.url) as broker:
            broker.config_set("appendfsync", "always")
        quiet = ["--without-gossip", "--without-mingle", "--without-heartbeat", "--loglevel", "warning"]
        worker = place.start(
            [python, "-m", "celery", "-A", module, "worker", "-P", pool, "-c", POOLS[pool], *quiet]
        )
        try:
            return drain_rate(destination, count)
        finally:
            worker.stop()  # a kill would leave the children of prefork behind


def beside_celery(setup_names: list[str], count: int) -> bool:
    peers = {f"Celery, {pool} pool, no ordering": celery_rate(pool, count) for pool in POOLS}
    ours = {f"The hub on {setups.NAMES[name]}": hub_rate(name, count) for name in setup_names}
    best = max(peers.values())
    print(f"| {count:,} messages over {len(ORDERS)} keys | Messages a second | Against Celery's best |")
    print("| --- | ---: | ---: |")
    for name, rate in (ours | peers).items():
        print(f"| {name} | {rate:,.0f} | {rate / best:.1f}x |")
    return min(ours.values()) >= TARGET * best


def in_flat_memory(setup_name: str, count: int) -> bool:
    print(f"| Drained of {count:,}, on {setups.NAMES[setup_name]} | Messages a second | Peak memory, MB |")
    print("| --- | ---: | ---: |")
    peaks = []
    with draining(setup_name, count) as (server, destination):
        before, began = reached(destination, 1)
        for tenths in (1, 4, 7, 10):
            taken, now = reached(destination, count * tenths // 10)
            peaks.append(server.megabytes())
            print(
                f"| {tenths * 10}% | {(taken - before) / (now - began):,.0f} | {peaks[-1]:.0f} |", flush=True
            )
            before, began = taken, now
    return peaks[-1] <= FLAT * peaks[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--setup", choices=setups.NAMES, help="only this one")
    parser.add_argument("--messages", type=int, default=10_000, help="for the comparison")
    parser.add_argument("--backlog", type=int, help="in its place, drain this many and watch the memory")
    options = parser.parse_args()
    names = [options.setup] if options.setup else list(setups.NAMES)
    if options.backlog:
        if not all([in_flat_memory(name, options.backlog) for name in names]):  # noqa: C419 - runs them all
            sys.exit("Not met: memory grew with the drain.")
    elif not beside_celery(names, options.messages):
        sys.exit(f"Not met: {TARGET} times the rate of Celery's fastest pool.")


if __name__ == "__main__":
    main()
