"""Real form fields for a structured value: a connector's settings, an operation, parameters, rules."""

from integrations.admin.structure.declared import node_for
from integrations.admin.structure.field import StructuredField

__all__ = ["StructuredField", "node_for"]
