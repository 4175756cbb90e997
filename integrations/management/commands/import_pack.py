from argparse import ArgumentParser
from typing import Any

from integrations.management.importing import ImportCommand, read_file
from integrations.packs.importing import MAX_BYTES


class Command(ImportCommand):
    help = "Apply a Pack: all of it, or none."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", metavar="FILE", help="the Pack, or - for standard input")
        super().add_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        self.apply(read_file(options["file"], MAX_BYTES), options)
