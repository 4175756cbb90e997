from typing import Any

from django.apps import AppConfig
from django.db.models.signals import post_delete


class McpServerConfig(AppConfig):
    name = "mcp_server"
    verbose_name = "MCP"

    def ready(self) -> None:
        from integrations.access import scope
        from mcp_server.models import OFFERS

        for model in OFFERS:
            scope.register(model, "interface")
            post_delete.connect(_forget_usage, sender=model)


def _forget_usage(instance: Any, **kwargs: Any) -> None:
    from mcp_server.models import OfferUsage

    OfferUsage.objects.filter(offer=instance.key).delete()
