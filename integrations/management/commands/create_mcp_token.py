from argparse import ArgumentParser
from typing import Any

from django.contrib.auth.models import User
from django.core.management.base import CommandError

from integrations.access import scope
from integrations.management.finding import find
from integrations.management.issuing import IssueCommand
from integrations.models import McpToken


class Command(IssueCommand):
    help = "Create a user's MCP token and print it. It cannot be shown again."
    model = McpToken
    default_days = 90

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--user", required=True, help="the token reaches what this user's Roles do")

    def handle(self, *args: Any, **options: Any) -> str:
        user = find(User.objects.all(), "username", options["user"])
        if not user.is_active:
            raise CommandError(f"{user} is deactivated, so the token would not work.")
        token = self.issue(options, user=user)
        if not scope.interfaces_for(user, "integrations.use_mcp_tools"):
            self.stderr.write(
                f'It reaches no integration until a Role of {user} has "MCP Integration Tools".'
            )
        return token
