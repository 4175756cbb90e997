from typing import Any

from django.core.management.base import CommandError, CommandParser

from integrations import exact_json
from integrations.access.callers import TERMINAL_CALLER
from integrations.management.base import HubCommand
from integrations.management.finding import find_application
from integrations.management.tables import table
from mcp_server.integration.server import ask
from mcp_server.protocol.errors import RpcError


class Command(HubCommand):
    help = "List an Application's tools, as an agent with access to all of it sees them."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("application", metavar="APP")
        parser.add_argument("--json", action="store_true", help="the entries of tools/list")

    def handle(self, *args: Any, application: str, json: bool, **options: Any) -> str:
        try:
            tools = ask(find_application(application), TERMINAL_CALLER, "command", "tools/list")["tools"]
        except RpcError as error:
            raise CommandError(error.message) from None
        if json:
            return exact_json.pretty(tools)
        rows = [(tool["name"], _arguments(tool["inputSchema"]), tool["description"]) for tool in tools]
        return table(("Tool", "Arguments", "Description"), rows)


def _arguments(schema: dict[str, Any]) -> str:
    return " ".join(
        name if name in schema.get("required", []) else f"[{name}]" for name in schema["properties"]
    )
