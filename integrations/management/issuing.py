"""What the commands that create a credential share."""

from argparse import ArgumentParser, ArgumentTypeError
from datetime import timedelta
from typing import Any, ClassVar

from django.utils import timezone

from audit.log import TERMINAL
from integrations import editing
from integrations.management.base import HubCommand
from integrations.management.finding import find_application, find_interface
from integrations.models import Credential

MAX_DAYS = 3650


def _days(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= MAX_DAYS:
        raise ArgumentTypeError(f"give a whole number from 1 to {MAX_DAYS}")
    return int(text)


class IssueCommand(HubCommand):
    """Prints the secret alone on standard output, so that a script can take it."""

    model: ClassVar[type[Credential]]
    default_days: ClassVar[int | None] = None

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", metavar="NAME")
        parser.add_argument(
            "--access",
            choices=Credential.Access.values,
            default=Credential.Access.READ.value,
            help="read reaches Collectors, write Deliveries (default: read)",
        )
        parser.add_argument(
            "--days",
            type=_days,
            default=self.default_days,
            help=f"days until it expires (default: {self.default_days or 'never'})",
        )

    def issue(self, options: dict[str, Any], related: dict[str, Any] | None = None, **fields: Any) -> str:
        expiry = timezone.now() + timedelta(days=options["days"]) if options["days"] else None
        credential = self.model(name=options["name"], access=options["access"], expires_at=expiry, **fields)
        editing.save(TERMINAL, credential, related=related)
        return credential.issued_secret


class IssueForInterfaces(IssueCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument(
            "--interface",
            action="extend",
            nargs="+",
            required=True,
            metavar="APP/IFACE",
            help="an Interface it may reach; repeat for more",
        )
        parser.add_argument("--producer", metavar="APP", help="the Application that sends with it")

    def handle(self, *args: Any, **options: Any) -> str:
        interfaces = [find_interface(name) for name in options["interface"]]
        producer = find_application(options["producer"]) if options["producer"] else None
        return self.issue(options, {"interfaces": interfaces}, producer=producer)
