"""Sends messages through real processes while they, and all they depend on, are killed."""

import asyncio
import random
import signal
import sys
import threading
import time
from collections.abc import Coroutine, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import Any

import uvloop

from benchmarks import setups
from benchmarks.crash import producers
from benchmarks.crash.destination import FAULTS, Destination
from benchmarks.crash.ledger import Attempt, Evidence
from benchmarks.crash.producers import KEYS, Producers
from benchmarks.harness import Process
from tests.programs import eventually

PATIENCE_SECONDS = 90  # with no progress for this long, the ledger is drawn up as it stands
_PENDING = "'queued', 'processing', 'retrying', 'destination_offline'"


def run(setup_name: str, messages: int, kills: int) -> Evidence:
    with setups.running(setup_name) as setup, _other_thread() as loop:
        return _Run(setup, loop, messages // KEYS, kills).to_the_end()


@contextmanager
def _other_thread() -> Iterator[asyncio.AbstractEventLoop]:
    """The producers and the destination go on while this thread waits for processes."""
    loop, stop = uvloop.new_event_loop(), asyncio.Event()

    def serve() -> None:
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            runner.run(stop.wait())

    (thread := threading.Thread(target=serve)).start()
    try:
        yield loop
    finally:
        loop.call_soon_threadsafe(stop.set)
        thread.join()


class _Run:
    def __init__(self, setup: setups.Setup, loop: asyncio.AbstractEventLoop, each: int, kills: int) -> None:
        self.setup, self.hub, self.loop, self.each = setup, setup.hub, loop, each
        self.destination = Destination()
        self.soon(self.destination.start()).result()
        token = self.hub.configure(producers.pack(self.destination.port))
        self.processes = [self.hub.serve()]
        if setup.postgres:
            self.processes += [self.hub.serve(), self.hub.worker()]
        self.producers = Producers([each.url for each in self.processes if each.port], token)
        self.at_kills: list[set[Attempt]] = []
        self.at_database_restarts: list[set[Attempt]] = []
        self.redis_restarts = 0
        self.blows = [self.kill_the_sender] * kills
        if setup.postgres:
            self.blows[1::2] = [self.kill_any] * (kills // 2)
            for place in range(1, kills, 10):
                self.blows[place:place] = [self.kill_redis, self.crash_postgres]

    def soon(self, work: Coroutine[Any, Any, Any]) -> Future[Any]:
        return asyncio.run_coroutine_threadsafe(work, self.loop)

    def to_the_end(self) -> Evidence:
        producing = self.soon(self.producers.run(self.each))
        with suppress(_Stuck):
            for number, blow in enumerate(self.blows):
                self.round(number, blow)
            self.producers.allowed = self.each
            self.wait_for(producing.done)
            producing.result()
            pending = f"select 1 from integrations_message where status in ({_PENDING}) limit 1"
            self.wait_for(lambda: time.sleep(0.2) or not self.hub.query(pending))
        self.soon(self.destination.stop()).result()
        return self.evidence()

    def round(self, number: int, blow: Any) -> None:
        """Each blow lands while calls come in and messages go out."""
        ledger, accepted = self.destination.ledger, self.producers.accepted
        share = self.each // (len(self.blows) + 1)
        self.producers.allowed += share // 2
        applied = len(ledger)
        self.wait_for(lambda: len(accepted) == self.producers.allowed * KEYS and len(ledger) > applied + 20)
        while applied < (
            applied := len(ledger)
        ):  # catch up, so that the blows are spread over the whole drain
            time.sleep(0.1)
        misbehaving = [self.soon(self.destination.misbehave(each)) for each in self.faults_of(number)]
        self.producers.allowed += share - share // 2
        applied, enough = len(ledger), len(accepted) + random.randrange(1, share * KEYS // 4)
        self.wait_for(lambda: len(accepted) >= enough and len(ledger) > applied + 20)
        print(f"{len(accepted):,} accepted, {len(ledger):,} applied: {blow.__name__}", file=sys.stderr)
        blow()
        for each in misbehaving:
            each.result()

    def faults_of(self, number: int) -> tuple[str, ...]:
        turns = min(len(FAULTS), len(self.blows))
        return FAULTS[number % turns :: turns]

    def wait_for(self, look: Any) -> None:
        seen, since = None, time.monotonic()
        while not look():
            if seen != (seen := (len(self.destination.ledger), len(self.producers.accepted))):
                since = time.monotonic()
            if time.monotonic() > since + PATIENCE_SECONDS:
                print("Stuck.", *(each.log.read_text()[-2000:] for each in self.processes), file=sys.stderr)
                raise _Stuck
            time.sleep(0.002)

    def in_flight(self, process: Process | None = None) -> set[Attempt]:
        claimed = "select uid, attempts, claimed_by from integrations_message where status = 'processing'"
        mark = f":{process.popen.pid}:" if process and self.setup.postgres else ""
        return {(uid, attempt) for uid, attempt, by in self.hub.query(claimed) if mark in by}

    def kill_the_sender(self) -> None:
        self.kill(max(self.processes, key=lambda each: len(self.in_flight(each))))

    def kill_any(self) -> None:
        self.kill(random.choice(self.processes))

    def kill(self, victim: Process) -> None:
        victim.stop(signal.SIGKILL)
        if self.setup.postgres:  # which may still be committing what the dead process asked for
            time.sleep(0.3)
        self.at_kills.append(self.in_flight(victim))
        self.processes.remove(victim)
        self.processes.append(self.hub.serve(port=victim.port) if victim.port else self.hub.worker())

    def crash_postgres(self) -> None:
        assert self.setup.postgres
        for each in self.processes:  # one that is still starting would end, as it has no database
            eventually(lambda each=each: each.port or "running" in each.log.read_text(), 60)
        self.setup.postgres.stop(signal.SIGQUIT)
        time.sleep(1)
        for each in self.processes:  # held still, so that the claims can be read as the crash left them
            each.popen.send_signal(signal.SIGSTOP)
        self.setup.postgres.start()
        self.at_database_restarts.append(self.in_flight())
        for each in self.processes:
            each.popen.send_signal(signal.SIGCONT)

    def kill_redis(self) -> None:
        assert self.setup.redis
        self.setup.redis.kill()
        time.sleep(1)
        self.setup.redis.start()
        self.redis_restarts += 1

    def evidence(self) -> Evidence:
        stored = self.hub.query("select uid, status, reason from integrations_message")
        abandoned = "select message_id, number from integrations_attempt where detail like 'The hub stopped%'"
        return Evidence(
            self.each * KEYS,
            dict(self.producers.accepted),
            self.producers.repeats,
            self.destination.ledger,
            self.destination.faults,
            {uid: (status, reason) for uid, status, reason in stored},
            set(self.hub.query(abandoned)),
            self.at_kills,
            self.at_database_restarts,
            self.redis_restarts,
        )


class _Stuck(Exception):
    pass
