from argparse import ArgumentParser
from typing import Any

from audit.log import TERMINAL
from integrations import exact_json
from integrations.management.base import HubCommand
from integrations.packs import export_pack, json_schema


class Command(HubCommand):
    help = "Print the configuration as a Pack, without secrets."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("applications", nargs="*", metavar="APP", help="by default, every Application")
        parser.add_argument("--schema", action="store_true", help="print the format's JSON Schema instead")

    def handle(self, *args: Any, **options: Any) -> str:
        if options["schema"]:
            return exact_json.pretty(json_schema())
        return export_pack(TERMINAL, options["applications"])
