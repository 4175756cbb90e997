"""Two servers and a worker on PostgreSQL and Redis, all real processes."""

import json
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from types import SimpleNamespace

import pytest
from redis import Redis

from benchmarks import plant, setups
from integrations.pipeline import jobs
from tests.connectors.web import serving
from tests.hub import Destination
from tests.programs import eventually, free_port
from tests.real_processes import ORDER, accepted, client, ending, ends_as, hold_back, sent_to, tool

LIMIT = 25
TAKEOVER_SECONDS = 30
MEMBERS = "select count(*) from procrastinate_workers where last_heartbeat > now() - interval '10 seconds'"
RUNNING_SERVICES = "select count(*) from procrastinate_jobs where status = 'doing' and lock not like '%lane%'"


def pack(url):
    keyed = {"mode": "async", "ordering": "key", "ordering_key": "input.order"}
    deliveries = [tool("limited", LIMIT), tool("now"), tool("tick"), tool("later", **keyed)]
    result = plant.pack(url, [*deliveries, tool("repeatable", idempotent=True, **keyed)])
    application = result["applications"][0]
    application["connections"][0]["timeout_seconds"] = 120
    application["connections"].append({"code": "folder", "kind": "file", "url": "file:."})
    watch = {"settle_seconds": 0.1, "poll_seconds": 0.1}
    application["interfaces"][0]["collectors"] = [
        {"code": "FILES", "connection": "folder", "operation": watch}
    ]
    tick = {"code": "TICK", "fires": "TICK", "interval_seconds": 1, "allow_overlap": True, "arguments": ORDER}
    application["triggers"] = [tick]
    return result


@pytest.fixture(scope="module")
def cluster():
    """The worker starts first, so it is the one that runs the listeners and the periodic jobs."""
    destination = Destination()
    held = hold_back(destination)
    with serving(destination.handle) as port, setups.running("cluster", fsync="off") as setup:
        hub = setup.hub
        token = hub.configure(pack(f"http://127.0.0.1:{port}"))
        worker = hub.worker()
        eventually(lambda: sent_to(destination, "/tick") or "Traceback" in worker.log.read_text(), 60)
        assert sent_to(destination, "/tick"), worker.log.read_text()
        servers = [hub.serve(), hub.serve()]
        yield SimpleNamespace(
            **vars(setup), token=token, worker=worker, servers=servers, destination=destination, held=held
        )
        held.clear()


def orders(cluster, path):
    return Counter((each["order"], each["quantity"]) for each in sent_to(cluster.destination, path))


def all_jobs_run(cluster):
    """A Trigger fires, a periodic job runs and a listener takes a file, each after this moment."""
    hub, name = cluster.hub, f"{time.time_ns()}.csv"
    ticks = len(sent_to(cluster.destination, "/tick"))
    hub.query("update integrations_installation set queue_seen_at = null")
    (hub.folder / "data" / "files" / name).write_text(f"name\n{name}\n")
    taken = f"select 1 from integrations_message where origin = 'listener' and payload like '%{name}%'"
    return lambda: (
        len(sent_to(cluster.destination, "/tick")) > ticks + 1
        and hub.query("select 1 from integrations_installation where queue_seen_at is not null")
        and hub.query(taken) == [(1,)]
    )


def test_limits_and_idempotency_keys_are_exact_across_two_servers(cluster):
    def race(tool_name, arguments, calls):
        def call(number):
            return client(cluster.servers[number % 2]).call(cluster.token, tool_name, arguments)

        with ThreadPoolExecutor(10) as callers:
            return list(callers.map(call, range(calls)))

    with Redis.from_url(cluster.redis.url) as counters:
        counters.flushdb()
        results = race("limited", ORDER, 3 * LIMIT)
        windows = [int(counters.get(name)) for name in counters.scan_iter()]
    passed = sum(not each["isError"] for each in results)
    assert passed == len(sent_to(cluster.destination, "/limited"))
    assert all("rate_limited" in json.dumps(each) for each in results if each["isError"])
    # The race may straddle the edge of a window, so it is each window that is held to the limit.
    assert sum(windows) == 3 * LIMIT
    assert passed == sum(min(count, LIMIT) for count in windows)

    repeats = race("now", ORDER | {"order": "once", "idempotency_key": "k"}, 20)
    assert len({each["message_id"] for each in repeats}) == 1
    assert {each["status"] for each in repeats} == {"done"}
    assert orders(cluster, "/now")["once", 25] == 1


@pytest.mark.parametrize("how", ["killed", "frozen"])
def test_with_redis_away_tools_are_refused_and_the_queue_goes_on(cluster, how):
    server, redis, arguments = cluster.servers[0], cluster.redis, ORDER | {"order": how}
    redis.kill() if how == "killed" else redis.process.popen.send_signal(signal.SIGSTOP)
    try:
        with ThreadPoolExecutor(40) as callers:
            began = time.monotonic()
            results = list(
                callers.map(lambda _: client(server).call(cluster.token, "now", arguments), range(40))
            )
        assert time.monotonic() - began < 8, "each call sat out the timeout in turn"
        assert all(each["isError"] and "Redis is away" in json.dumps(each) for each in results)
        ends_as(cluster.hub, accepted(server, cluster.token, "LATER"), "done")
    finally:
        redis.start() if how == "killed" else redis.process.popen.send_signal(signal.SIGCONT)
    eventually(lambda: client(server).call(cluster.token, "now", arguments).get("status") == "done")
    assert orders(cluster, "/now")[how, 25] == 1


def test_a_silent_process_is_taken_over_and_does_no_harm_when_it_wakes(cluster):
    """Frozen is worse than dead: its sockets stay open, as those of an unplugged machine do."""
    hub, token, processes = cluster.hub, cluster.token, [cluster.worker, *cluster.servers]
    cluster.held.update(["stuck", "stuck too"])
    stuck = accepted(cluster.servers[0], token, "LATER", order="stuck")
    repeatable = accepted(cluster.servers[1], token, "REPEATABLE", order="stuck too")
    behind = accepted(cluster.servers[0], token, "LATER", order="stuck", quantity=2)
    eventually(lambda: orders(cluster, "/later")["stuck", 25] and orders(cluster, "/repeatable"))
    ((name,),) = hub.query(f"select claimed_by from integrations_message where uid = '{stuck}'")
    silent = {cluster.worker, *(each for each in processes if f":{each.popen.pid}:" in name)}
    for each in silent:
        each.popen.send_signal(signal.SIGSTOP)
    try:
        cluster.held.clear()
        jobs_run = all_jobs_run(cluster)
        eventually(
            lambda: jobs_run() and ending(hub, behind) == ending(hub, repeatable) == ("done", ""),
            TAKEOVER_SECONDS,
        )
    finally:
        for each in silent:
            each.popen.send_signal(signal.SIGCONT)
    eventually(lambda: any(f"{stuck} ended as done after" in each.log.read_text() for each in silent))
    eventually(all_jobs_run(cluster))
    assert ending(hub, stuck) == ("error", "outcome_unknown")
    assert [orders(cluster, "/later")["stuck", quantity] for quantity in (25, 2)] == [1, 1]
    assert orders(cluster, "/repeatable")["stuck too", 25] == 2
    assert not [each.log.read_text() for each in processes if "Traceback" in each.log.read_text()]


def test_with_the_database_away_calls_are_refused_and_all_comes_back_by_itself(cluster):
    hub, token, server = cluster.hub, cluster.token, cluster.servers[0]
    cluster.held.add("in flight")
    in_flight = accepted(server, token, "LATER", order="in flight")
    eventually(lambda: orders(cluster, "/later")["in flight", 25])
    cluster.postgres.stop(signal.SIGQUIT)
    try:
        cluster.held.clear()
        for each in cluster.servers:
            assert client(each).request("GET", "/api/mcp/health").status == 503
            refusal = client(each).deliver(token, "NOW", ORDER | {"order": "refused"})
            assert (refusal.status, refusal.headers["Retry-After"]) == (503, "5")
            assert "cannot use its database" in refusal.text
        time.sleep(3)
    finally:
        cluster.postgres.start()
    assert client(server).request("GET", "/api/mcp/health").status == 200
    ends_as(hub, in_flight, "done")
    for each in cluster.servers:  # one of them has not written since its connection was dropped
        ends_as(hub, accepted(each, token, "LATER", order="back"), "done")
    eventually(all_jobs_run(cluster))
    assert (orders(cluster, "/later")["in flight", 25], orders(cluster, "/now")["refused", 25]) == (1, 0)

    hub.environment["REDIS_URL"] = ""
    alone = hub.run("serve", "--port", free_port(), timeout=60)
    hub.environment["REDIS_URL"] = cluster.redis.url
    assert alone.returncode == 1 and "Another `serve` uses this database" in alone.stderr


def test_processes_stop_in_turn_and_no_run_of_a_trigger_has_happened_twice(cluster):
    """It ends the cluster, so it comes last."""
    hub, slow = cluster.hub, cluster.servers[1]
    assert cluster.worker.stop() == 0
    cluster.held.add("slow")
    with ThreadPoolExecutor() as caller:
        answer = caller.submit(client(slow).deliver, cluster.token, "NOW", ORDER | {"order": "slow"})
        try:
            eventually(lambda: orders(cluster, "/now")["slow", 25])
            slow.popen.terminate()
            eventually(lambda: hub.query(MEMBERS) == [(1,)])
            eventually(all_jobs_run(cluster))
            assert slow.popen.poll() is None, "it hands its jobs over while it still waits for its send"
        finally:
            cluster.held.clear()
    assert (answer.result().status, slow.popen.wait(30)) == (200, 0)
    assert hub.query(RUNNING_SERVICES) == [(len(jobs.SERVICES),)]
    assert cluster.servers[0].stop() == 0
    fired = [
        at for (at,) in hub.query("select created_at from integrations_message where origin = 'trigger'")
    ]
    assert len(fired) > 2
    runs = [int(at.timestamp()) for at in sorted(fired)]
    assert all(earlier < later for earlier, later in pairwise(runs))
