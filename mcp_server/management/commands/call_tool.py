from typing import Any

from django.core.management.base import CommandError, CommandParser

from integrations import exact_json
from integrations.access.callers import TERMINAL_CALLER
from integrations.management.base import HubCommand
from integrations.management.finding import find_application
from mcp_server.integration.server import ask
from mcp_server.protocol.errors import RpcError


class Command(HubCommand):
    help = "Call an exposed tool for real. A queued message is sent by `serve`."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("application", metavar="APP")
        parser.add_argument("tool", metavar="TOOL")
        parser.add_argument("arguments", metavar="JSON", nargs="?", default="{}")
        parser.add_argument("--json", action="store_true", help="the result as an agent gets it")

    def handle(
        self, *args: Any, application: str, tool: str, arguments: str, json: bool, **options: Any
    ) -> None:
        try:
            asked = {"name": tool, "arguments": exact_json.loads(arguments)}
            result = ask(find_application(application), TERMINAL_CALLER, "command", "tools/call", **asked)
        except exact_json.InvalidJson as error:
            raise CommandError(f"The arguments are not JSON: {error}.") from None
        except RpcError as error:
            raise CommandError(f"{error.message} See `list_tools {application}`.") from None
        fields = result.get("structuredContent") or {"content": result["content"]}
        if "_meta" in result:  # the tool's own content, with the hub's fields apart
            fields = (
                result
                if json
                else result["_meta"] | {"content": result.get("structuredContent") or result["content"]}
            )
        if json:
            self.stdout.write(exact_json.pretty(fields))
        else:
            for name, value in fields.items():
                plain = isinstance(value, str) and value.isprintable()
                self.stdout.write(f"{name}: {value if plain else exact_json.pretty(value)}")
        if result["isError"]:
            raise SystemExit(1)
