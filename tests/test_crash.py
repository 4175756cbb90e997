"""One machine, on real processes: killed, stopped, out of disk, and left by its caller."""

import json
import resource
import signal
import socket
import time
from collections import Counter
from dataclasses import replace

import pytest

from benchmarks import plant
from benchmarks.crash import ledger, run
from benchmarks.crash.destination import FAULTS, Applied
from benchmarks.harness import installation
from tests.programs import eventually, is_listening
from tests.real_processes import ORDER, accepted, client, ending, ends_as, hold_back, sent_to, tool


@pytest.mark.timeout(400)
@pytest.mark.parametrize("setup", ["single", "cluster"])
def test_the_crash_run_loses_doubles_and_reorders_nothing(setup):
    evidence = run.run(setup, messages=2500, kills=2)
    assert not ledger.broken(evidence), ledger.table({setup: evidence})


FIRST, SECOND = Applied(0, 0, "a"), Applied(0, 1, "b")
CLEAN = ledger.Evidence(
    wanted=2,
    accepted={(0, 0): "a", (0, 1): "b"},
    repeats=0,
    applied=[FIRST, SECOND],
    faults=Counter(FAULTS),
    stored={"a": ("error", "outcome_unknown"), "b": ("done", "")},
    abandoned={("a", 1)},
    at_kills=[{("a", 1)}],
    at_database_restarts=[],
    redis_restarts=0,
)


@pytest.mark.parametrize(
    ("change", "broken"),
    [
        ({}, []),
        ({"applied": [FIRST]}, ["Lost"]),
        ({"applied": [SECOND, FIRST]}, ["Out of order within a key"]),
        ({"applied": [FIRST, SECOND, SECOND]}, ["Duplicates, not idempotent"]),
        ({"stored": CLEAN.stored | {"b": ("queued", "")}}, ["Accepted, less done, failed and cancelled"]),
        ({"stored": CLEAN.stored | {"b": ("cancelled", "expired")}}, ["Applied, but called cancelled"]),
        ({"stored": CLEAN.stored | {"c": ("done", "")}}, ["Stored twice for one call"]),
        ({"abandoned": {("a", 1), ("b", 1)}}, ["Left unknown, though not in flight"]),
    ],
)
def test_the_ledger_notices(change, broken):
    assert ledger.broken(replace(CLEAN, **change)) == broken


def test_a_hub_cannot_pass_by_calling_everything_unknown():
    accepted = {(key, 0): str(key) for key in range(50)}
    stored = dict.fromkeys(accepted.values(), ("error", "outcome_unknown"))
    evidence = replace(CLEAN, wanted=50, accepted=accepted, stored=stored, applied=[])
    assert ledger.broken(evidence) == ["Failed, beyond what the faults explain"]


@pytest.fixture
def one_machine(destination):
    held = hold_back(destination)
    with installation() as hub:
        token = hub.configure(plant.pack(destination.url, [tool("now"), tool("later", mode="async")]))
        yield hub, token, hub.serve(), held
    held.clear()


def test_a_full_disk_refuses_calls_and_loses_no_outcome(one_machine, destination):
    hub, token, server, held = one_machine
    held.add("in flight")
    in_flight = accepted(server, token, "LATER", order="in flight")
    waiting = accepted(server, token, "LATER", order="waiting")
    eventually(lambda: destination.received)

    # From here on the process can write to no file.
    resource.prlimit(server.popen.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
    for code in ("NOW", "LATER"):
        refusal = client(server).deliver(token, code, ORDER)
        assert (refusal.status, refusal.headers["Retry-After"]) == (503, "5")
        assert "disk is full" in refusal.text
    result = client(server).call(token, "now", ORDER)
    assert result["isError"] and "disk is full" in json.dumps(result)
    held.clear()
    time.sleep(1.5)
    assert ending(hub, in_flight) == ("processing", "")
    assert len(destination.received) == 1, "nothing is sent that cannot be recorded first"

    resource.prlimit(server.popen.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    for message_id in (in_flight, waiting, accepted(server, token, "LATER", order="after")):
        ends_as(hub, message_id, "done")
    assert [each.json["order"] for each in destination.received] == ["in flight", "waiting", "after"]
    assert hub.query("select count(*) from integrations_message") == [(3,)]


def test_a_send_outlives_its_caller_and_a_sigterm_but_a_kill_leaves_it_unknown(one_machine, destination):
    hub, token, server, held = one_machine

    def call_and_hang_up(order):
        held.add(order)
        body = json.dumps(ORDER | {"order": order})
        with socket.create_connection(("127.0.0.1", server.port)) as caller:
            caller.sendall(
                "POST /api/v1/applications/MES/deliveries/NOW HTTP/1.1\r\nHost: 127.0.0.1\r\n"
                f"Authorization: Bearer {token}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
            )
            eventually(lambda: order in [each["order"] for each in sent_to(destination, "/now")])
        return destination.received[-1].headers["Idempotency-Key"]

    left = call_and_hang_up("left")
    held.add("draining")
    draining, behind = (accepted(server, token, "LATER", order=order) for order in ("draining", "behind"))
    eventually(lambda: sent_to(destination, "/later"))
    server.popen.terminate()
    eventually(lambda: not is_listening(server.port))
    held.clear()
    assert server.popen.wait(30) == 0
    assert [ending(hub, each)[0] for each in (left, draining, behind)] == ["done", "done", "queued"]

    server = hub.serve()
    ends_as(hub, behind, "done")
    killed = call_and_hang_up("killed")
    server.stop(signal.SIGKILL)
    hub.serve()
    assert ending(hub, killed) == ("error", "outcome_unknown")
    assert [each["order"] for each in sent_to(destination, "/now")] == ["left", "killed"]
