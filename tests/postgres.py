"""A scratch PostgreSQL cluster: take the `postgres` fixture and call `postgres.new_database()`."""

import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import psycopg
import pytest

from tests.programs import eventually, free_port, program

# PostgreSQL refuses to run as root.
_OWNER = {"user": "nobody", "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
# `postgres` signs in freely; any other role needs its password.
_WHO_MAY_SIGN_IN = "host all postgres 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n"


class Cluster:
    def __init__(self, fsync="off"):
        self.fsync = fsync
        self.programs = {name: program(name) for name in ("initdb", "postgres")}
        self.folder = Path(tempfile.mkdtemp(prefix="cms-postgres-"))
        self.port = free_port()
        self.process = None
        self.numbers = count(1)
        if _OWNER:
            shutil.chown(self.folder, _OWNER["user"])
        options = ["--username=postgres", "--encoding=UTF8", "--no-locale", "--no-sync", "--auth=trust"]
        subprocess.run(
            [self.programs["initdb"], *options, self.folder],
            check=True,
            capture_output=True,
            cwd="/",
            **_OWNER,
        )
        (self.folder / "pg_hba.conf").write_text(_WHO_MAY_SIGN_IN)

    def url(self, database="postgres"):
        return f"postgresql://postgres@127.0.0.1:{self.port}/{database}"

    def connect(self, database="postgres", autocommit=True):
        return psycopg.connect(self.url(database), autocommit=autocommit)

    def new_database(self):
        """The URL of an empty database."""
        name = f"scratch_{next(self.numbers)}"
        with self.connect() as connection:
            connection.execute(f"create database {name}")
        return self.url(name)

    def start(self):
        settings = [
            "listen_addresses=127.0.0.1",
            "unix_socket_directories=",
            f"fsync={self.fsync}",
            f"port={self.port}",
        ]
        self.process = subprocess.Popen(
            [self.programs["postgres"], "-D", self.folder, *(f"--{each}" for each in settings)],
            stderr=subprocess.DEVNULL,
            cwd="/",
            **_OWNER,
        )
        eventually(self._answers)

    def stop(self, how=signal.SIGINT):
        """SIGINT does not wait for clients. SIGQUIT leaves the files as a crash would."""
        self.process.send_signal(how)
        self.process.wait()

    def _answers(self):
        assert self.process.poll() is None, "PostgreSQL did not start"
        try:
            self.connect().close()
        except psycopg.OperationalError:
            return False
        return True


@contextmanager
def running_cluster(fsync="off"):
    cluster = Cluster(fsync)
    try:
        cluster.start()
        yield cluster
    finally:
        if cluster.process:
            cluster.stop()
        shutil.rmtree(cluster.folder)


@pytest.fixture(scope="session")
def postgres():
    """One cluster for the whole run. A test that stops it starts it again."""
    with running_cluster() as cluster:
        yield cluster
