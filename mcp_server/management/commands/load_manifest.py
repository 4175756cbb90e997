import runpy
import traceback
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError

from audit.log import TERMINAL, record
from integrations.exposable import exposable_models
from integrations.management.finding import find_interface, split_interface
from integrations.management.importing import ImportCommand
from integrations.packs import PackError
from mcp_server.manifest import Manifest
from mcp_server.manifest.drafting import Draft


class Command(ImportCommand):
    help = "Run a manifest.py, and draft its tools, resources, prompts and folders, all unexposed."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("interface", metavar="APP/IFACE", help="created if it is not there")
        parser.add_argument("file", metavar="FILE", help="Python that sets `manifest`")
        super().add_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        place = split_interface(options["interface"])
        try:
            self.draft = Draft(_run(options["file"]), *place)
        except PackError as error:
            raise CommandError(f"Nothing was imported.\n{error}") from None
        result = self.apply(self.draft.pack, options, partial=True)
        if result.dry_run:
            return
        interface = find_interface(options["interface"])
        if result.changes:
            record(TERMINAL, "manifest_loaded", interface, f"version {self.draft.version}")
        self.stdout.write(f"{interface} has version {self.draft.version} of the manifest.")
        named = {entry["code"] for entries in self.draft.sections.values() for entry in entries}
        exposed = (model.objects.filter(interface=interface, exposed=True) for model in exposable_models())
        if others := {code for rows in exposed for code in rows.values_list("code", flat=True)} - named:
            self.stdout.write(f"Still exposed, though not in the manifest: {', '.join(sorted(others))}.")

    def explain(self, error: PackError) -> PackError:
        return PackError(*map(self.draft.in_own_words, error.problems))


def _run(name: str) -> dict[str, Any]:
    if not Path(name).is_file():
        raise CommandError(f"{name} cannot be read: there is no such file.")
    try:
        manifest = runpy.run_path(name).get("manifest")
        manifest = manifest() if callable(manifest) else manifest
    except (Exception, SystemExit) as error:
        lines = [
            frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == name
        ]
        where = f" in line {lines[-1]}" if lines else ""
        raise CommandError(
            f"Nothing was imported. {name} failed{where}: {type(error).__name__}: {error}"
        ) from None
    if not isinstance(manifest, Manifest | dict):
        raise CommandError(f"Nothing was imported. {name} must set `manifest` to a Manifest or a dict.")
    return manifest.build() if isinstance(manifest, Manifest) else manifest
