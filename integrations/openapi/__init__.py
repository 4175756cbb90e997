"""Drafts a Pack from an OpenAPI description. See docs/openapi.md."""

from integrations.openapi.description import MAX_BYTES, Description, Operation
from integrations.openapi.drafting import Draft, draft

__all__ = ["MAX_BYTES", "Description", "Draft", "Operation", "draft"]
