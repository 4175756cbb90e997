"""The two ways to run the hub: on one machine with SQLite, or on many with PostgreSQL and Redis."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from benchmarks.harness import Installation, installation
from tests.postgres import Cluster, running_cluster
from tests.programs import free_port, program

NAMES = {"single": "SQLite, one process", "cluster": "PostgreSQL and Redis"}


class Redis:
    def __init__(self, hub: Installation, *options: str) -> None:
        self._hub, self._options, self._port = hub, options, free_port()
        self.url = f"redis://127.0.0.1:{self._port}/0"
        self.start()

    def start(self) -> None:
        place = ["--bind", "127.0.0.1", "--port", self._port, "--dir", self._hub.folder]
        self.process = self._hub.start(
            [program("redis-server"), *place, "--save", "", *self._options], self._port
        )

    def kill(self) -> None:
        self.process.stop(signal.SIGKILL)


@dataclass
class Setup:
    hub: Installation
    postgres: Cluster | None = None
    redis: Redis | None = None


@contextmanager
def running(name: str, fsync: str = "on") -> Iterator[Setup]:
    """With servers of its own, so that they can be killed. No process of the hub is started yet."""
    if name == "single":
        with installation() as hub:
            yield Setup(hub)
        return
    with running_cluster(fsync) as postgres, installation(DATABASE_URL=postgres.new_database()) as hub:
        redis = Redis(hub)
        hub.environment["REDIS_URL"] = redis.url
        yield Setup(hub, postgres, redis)
