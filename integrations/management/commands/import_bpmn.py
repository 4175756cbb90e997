from argparse import ArgumentParser
from typing import Any

from integrations.management.finding import split_interface
from integrations.management.importing import ImportCommand, read_file
from integrations.workflows.document import MAX_BYTES
from integrations.workflows.drafting import draft_model


class Command(ImportCommand):
    help = "Store an Imixs BPMN model, and draft its tools and resources. Nothing is exposed."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("interface", metavar="APP/IFACE", help="created if it does not exist")
        parser.add_argument("file", metavar="FILE", help="an Imixs BPMN model; - for standard input")
        super().add_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        application, interface = split_interface(options["interface"])
        draft = draft_model(read_file(options["file"], MAX_BYTES), application, interface)
        self.apply(draft.pack, options, partial=True)
        for sentence in draft.not_run:
            self.stdout.write(f"Not supported: {sentence}")
        for note in draft.notes:
            self.stdout.write(f"Note: {note}")
        self.stdout.write(f"Model {draft.version}. Tools: {draft.tools}. Resources: {draft.resources}.")
