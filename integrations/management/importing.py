"""What the commands that go through the Pack path share."""

import shlex
import sys
from argparse import ArgumentParser
from contextlib import nullcontext
from typing import Any

from django.core.management.base import CommandError
from rich.console import Console
from rich.progress import Progress

from audit.log import TERMINAL
from integrations.management.base import HubCommand
from integrations.packs import PackError, Result, ToolsWouldChange, import_pack


def read_file(name: str, limit: int) -> bytes:
    """At most one byte past the limit: enough for the reader to refuse it."""
    try:
        with nullcontext(sys.stdin.buffer) if name == "-" else open(name, "rb") as file:
            return file.read(limit + 1)
    except OSError as error:
        raise CommandError(f"{name} cannot be read: {error.strerror}.") from None


class ImportCommand(HubCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--dry-run", action="store_true", help="show the diff and change nothing")
        parser.add_argument(
            "--switch-off-tools",
            action="store_true",
            help="switch off the exposed tools that would change, instead of refusing",
        )

    def apply(self, pack: bytes | dict[str, Any], options: dict[str, Any], partial: bool = False) -> Result:
        console = Console(stderr=True)
        try:
            with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
                task = bar.add_task("Importing", total=None)
                result = import_pack(
                    TERMINAL,
                    pack,
                    dry_run=options["dry_run"],
                    switch_off_tools=options["switch_off_tools"],
                    partial=partial,
                    progress=lambda done, total: bar.update(task, completed=done, total=total),
                )
        except ToolsWouldChange as error:
            advice = "See how with --dry-run, or apply it with --switch-off-tools and expose them again."
            raise CommandError(f"Nothing was imported. {error}\n{advice}") from None
        except PackError as error:
            raise CommandError(f"Nothing was imported.\n{self.explain(error)}") from None
        self._report(result)
        return result

    def explain(self, error: PackError) -> PackError:
        """For a command whose user never sees the Pack."""
        return error

    def _report(self, result: Result) -> None:
        say = self.stdout.write
        if result.changes:
            say(result.diff if result.dry_run else "\n".join(change.title for change in result.changes))
        say(f"Dry run, nothing was saved: {result.summary}" if result.dry_run else result.summary)
        if tools := ", ".join(result.tools_switched_off):
            lead = "Needs --switch-off-tools, as these would change" if result.dry_run else "Switched off"
            say(f"{lead}: {tools}.")
        if result.secrets_to_set:
            say("Secrets still to set (check each host before you do):")
        for name, hosts in result.secrets_to_set.items():
            say(
                f"  set_secret {name} "
                + " ".join(f"--host {shlex.quote(host)}" for host in hosts or ["HOST"])
            )
