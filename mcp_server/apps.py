from typing import Any

from django.apps import AppConfig
from django.db import transaction


class McpServerConfig(AppConfig):
    name = "mcp_server"
    verbose_name = "MCP"

    def ready(self) -> None:
        from integrations import editing
        from integrations.access import scope
        from mcp_server.models import OFFERS

        editing.saved.connect(_announce)
        for model in OFFERS:
            scope.register(model, "interface")


def _announce(changed: list[str], **kwargs: Any) -> None:
    if "exposed" in changed or "revoked_at" in changed:
        from mcp_server.integration.news import announce

        transaction.on_commit(announce)
