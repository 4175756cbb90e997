"""Whatever a person can expose to agents: Definitions, and the models that higher layers give a switch."""

from typing import Any

from django.apps import apps
from django.db.models import Q

from integrations.models.application import ApplicationPart


def exposable_models() -> list[Any]:
    parts = [model for model in apps.get_models() if issubclass(model, ApplicationPart)]
    return [model for model in parts if hasattr(model, "exposed") and not model._meta.proxy]


def users_of_connections(condition: Q) -> list[Any]:
    """The rows of those models that meet a condition on their `connection`."""
    models = [model for model in exposable_models() if hasattr(model, "connection")]
    return [row for model in models for row in model.objects.filter(condition)]
