from typing import Any

from django.core.management.base import CommandError, CommandParser

from integrations import exact_json
from integrations.catalogue import Catalogue
from integrations.management.base import HubCommand
from integrations.management.finding import find_application
from integrations.management.tables import table
from integrations.message_search import holding
from integrations.models import Message, Status
from integrations.pipeline import receipts

_COLUMNS = (
    "message_id",
    "created_at",
    "definition",
    "origin",
    "credential",
    "status",
    "attempts",
    "situacao",
)


class Command(HubCommand):
    help = "List the newest messages, or show one."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("id", nargs="?", help="one message")
        parser.add_argument("--search", metavar="TEXT", help="a value in the input or a reply")
        parser.add_argument("--application", metavar="APP")
        parser.add_argument("--status", choices=Status.values)
        parser.add_argument("--limit", type=int, default=20, help="(20)")
        parser.add_argument("--json", action="store_true")

    def handle(self, *args: Any, **options: Any) -> str:
        chosen = Message.objects.order_by("-pk")
        if options["id"]:
            chosen = chosen.filter(uid=options["id"])
        if options["search"]:
            chosen = chosen.filter(holding(options["search"], in_replies=True))
        if options["application"]:
            chosen = chosen.filter(definition__application=find_application(options["application"]))
        if options["status"]:
            chosen = chosen.filter(status=options["status"])
        found = receipts.read(
            Catalogue.load(), chosen[: max(options["limit"], 0)], in_full=bool(options["id"])
        )
        if options["id"] and not found:
            raise CommandError(f"There is no message {options['id']}.")
        described = [
            each.fields_with_history()
            | {"definition": str(each.route), "origin": each.row.origin}
            | {"credential": each.row.caller_name, "tool": each.row.tool}
            for each in found
        ]
        if options["json"]:
            return exact_json.pretty(described)
        return (
            table(_COLUMNS, ([each[name] for name in _COLUMNS] for each in described)) if found else "None."
        )
