import sys
from argparse import ArgumentParser
from getpass import getpass
from typing import Any

from django.core.management.base import CommandError

from audit.log import TERMINAL
from integrations import editing
from integrations.management.base import HubCommand
from integrations.management.finding import find
from integrations.models import OutboundCredential

MAX_CHARACTERS = 100_000


class Command(HubCommand):
    help = "Store an Outbound Credential's secret, read from standard input."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", metavar="NAME")
        parser.add_argument(
            "--host",
            action="extend",
            nargs="+",
            metavar="HOST[:PORT]",
            help="where the secret may be sent; repeat for more (default: the hosts it has)",
        )

    def handle(self, *args: Any, **options: Any) -> str:
        credential = find(OutboundCredential.objects.all(), "name", options["name"])
        credential.hosts = options["host"] or credential.hosts
        if not credential.hosts:
            raise CommandError("Say with --host where the secret may be sent.")
        credential.secret = _read_secret()
        editing.save(TERMINAL, credential)
        return f"The secret of {credential} is stored, for {', '.join(credential.hosts)}."


def _read_secret() -> str:
    text = getpass("Secret: ") if sys.stdin.isatty() else sys.stdin.read(MAX_CHARACTERS + 1)
    if len(text) > MAX_CHARACTERS:
        raise CommandError(f"A secret has at most {MAX_CHARACTERS} characters.")
    if secret := text.removeprefix("\ufeff").rstrip("\r\n"):
        return secret
    raise CommandError("Standard input was empty, so the secret is as it was.")
