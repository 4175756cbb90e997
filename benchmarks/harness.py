"""Real hub processes on a throwaway data folder, for benchmarks and for tests of the whole program."""

import json
import os
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from tests.programs import eventually, free_port, is_listening

ROOT = Path(__file__).resolve().parent.parent
_NOT_INHERITED = ("CMS_", "DJANGO_", "PYTHONDONTWRITEBYTECODE")  # an installed hub has its bytecode
_INHERITED = {name: value for name, value in os.environ.items() if not name.startswith(_NOT_INHERITED)}


class Process:
    def __init__(
        self, command: Sequence[Any], log: Path, environment: dict[str, str] | None, port: int
    ) -> None:
        self.port, self.url, self.log = port, f"http://127.0.0.1:{port}", log
        with log.open("w") as output:
            self.popen = subprocess.Popen(
                [str(part) for part in command], stdout=output, stderr=output, env=environment, cwd=ROOT
            )

    def wait_until_listening(self, seconds: float = 60) -> None:
        eventually(lambda: is_listening(self.port) or self.popen.poll() is not None, seconds)
        assert self.popen.poll() is None, self.log.read_text()[-3000:]

    def stop(self, how: int = signal.SIGTERM) -> int:
        self.popen.send_signal(how)
        try:
            return self.popen.wait(90)
        finally:
            self.popen.kill()

    def megabytes(self, measure: str = "VmHWM") -> float:
        """Resident memory: its peak, or VmRSS for now."""
        status = Path(f"/proc/{self.popen.pid}/status").read_text()
        return int(status.partition(f"{measure}:")[2].split()[0]) / 1024

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.popen.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


class Installation:
    def __init__(self, folder: Path, stack: ExitStack, settings: dict[str, str]) -> None:
        self.folder, self._stack = folder, stack
        defaults = {"CMS_DATA_DIR": str(folder / "data"), "DATABASE_URL": "", "REDIS_URL": ""}
        self.environment = _INHERITED | defaults | settings

    def run(self, *arguments: Any, **options: Any) -> subprocess.CompletedProcess[str]:
        command = [sys.executable, "manage.py", *map(str, arguments)]
        return subprocess.run(
            command, env=self.environment, cwd=ROOT, capture_output=True, text=True, **options
        )

    def manage(self, *arguments: Any, **options: Any) -> str:
        done = self.run(*arguments, **options)
        assert done.returncode == 0, done.stderr or done.stdout
        return done.stdout.strip()

    def configure(self, pack: dict[str, Any]) -> str:
        """Imports the Pack and exposes its tools. Returns an API Key that reaches all of it."""
        (path := self.folder / "pack.yaml").write_text(json.dumps(pack))
        self.manage("import_pack", path)
        reach = []
        for application in pack["applications"]:
            codes = []
            for interface in application["interfaces"]:
                reach += ["--interface", f"{application['code']}/{interface['code']}"]
                definitions = [*interface.get("deliveries", []), *interface.get("collectors", [])]
                codes += [each["code"] for each in definitions if "tool" in each]
            if codes:
                self.manage("expose_tool", application["code"], *codes, "--yes")
        return self.manage("create_api_key", "benchmark", *reach, "--access", "both")

    def start(
        self, command: Sequence[Any], port: int = 0, environment: dict[str, str] | None = None
    ) -> Process:
        """Any program. It is killed with the installation. With a port, waits until it listens."""
        process = Process(
            command, self.folder / f"{time.time_ns()}.log", environment or self.environment, port
        )
        self._stack.callback(process.stop, signal.SIGKILL)
        if port:
            process.wait_until_listening()
        return process

    def serve(self, *arguments: str, port: int = 0) -> Process:
        port = port or free_port()
        return self.start([sys.executable, "manage.py", "serve", "--port", port, *arguments], port)

    def worker(self) -> Process:
        return self.start([sys.executable, "manage.py", "worker"])

    def module(self, name: str, *arguments: Any) -> Process:
        """A Python module that takes a port as its first argument."""
        port = free_port()
        return self.start([sys.executable, "-m", name, port, *arguments], port)

    def query(self, sql: str) -> list[tuple[Any, ...]]:
        database: Any
        if url := self.environment["DATABASE_URL"]:
            import psycopg

            database = psycopg.connect(url, autocommit=True)
        else:
            database = sqlite3.connect(self.folder / "data" / "hub.sqlite3", timeout=30, isolation_level=None)
        with closing(database):
            cursor = database.execute(sql)
            return cursor.fetchall() if cursor.description else []


@contextmanager
def installation(**settings: str) -> Iterator[Installation]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="cms-installation-")))
        yield Installation(folder, stack, settings)
