from argparse import ArgumentParser
from typing import Any

from django.core.management.base import CommandError

from audit.log import TERMINAL
from integrations import openapi
from integrations.management.finding import split_interface
from integrations.management.importing import ImportCommand, read_file


class Command(ImportCommand):
    help = "Draft a Connection, Collectors and Deliveries from an OpenAPI file. Nothing is exposed."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("interface", metavar="APP/IFACE", help="created if it does not exist")
        parser.add_argument(
            "file", metavar="FILE", help="OpenAPI 3.0 or 3.1, JSON or YAML; - for standard input"
        )
        parser.add_argument("--list", action="store_true", help="list the operations and import none")
        parser.add_argument(
            "--operation",
            action="append",
            default=[],
            metavar="NAME",
            help='an operationId, a code or "GET /path"; repeat for more (default: all)',
        )
        parser.add_argument("--tag", action="append", default=[], help="every operation with this tag")
        parser.add_argument("--url", default="", help="the API's address (default: the file's first server)")
        parser.add_argument("--connection", default="", metavar="CODE", help="default: IFACE in lower case")
        super().add_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        application, interface = split_interface(options["interface"])
        description = openapi.Description(read_file(options["file"], openapi.MAX_BYTES))
        try:
            picked = description.pick(set(options["operation"]), set(options["tag"]))
        except ValueError as error:
            raise CommandError(f"{error} See --list.") from None
        if options["list"]:
            for each in picked or description.operations:
                self.stdout.write("\t".join([each.code, str(each), ",".join(each.tags), each.summary]))
            return
        place = {"url": options["url"], "connection": options["connection"]}
        draft = openapi.draft(TERMINAL, description, application, interface, operations=picked, **place)
        if draft.drafted:
            self.apply(draft.pack, options, partial=True)
        for note in draft.notes:
            self.stdout.write(f"Note: {note}")
        for name, reason in draft.left_out.items():
            self.stdout.write(f"Left out: {name}: {reason}")
        if not draft.drafted:
            raise CommandError("No operation could be drafted.")
        self.stdout.write(f"Operations: {draft.drafted} drafted, {len(draft.left_out)} left out.")
