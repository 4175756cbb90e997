from argparse import ArgumentParser
from typing import Any

from audit.log import TERMINAL
from integrations import editing
from integrations.management.base import HubCommand
from integrations.management.finding import find
from integrations.models import Credential


class Command(HubCommand):
    help = "Revoke an API Key, an Inbound Credential or an MCP token."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", metavar="NAME")

    def handle(self, *args: Any, **options: Any) -> str:
        credential = find(Credential.objects.all(), "name", options["name"])
        editing.revoke(TERMINAL, credential)
        return f"The {credential.get_kind_display()} {credential} is revoked."
