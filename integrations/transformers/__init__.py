"""Transformers reshape a payload. See docs/transformers.md."""

from integrations.transformers.kinds import Transformer, TransformerError, TransformerSpec
from integrations.transformers.steps import for_producer, read_body, reshape

__all__ = ["Transformer", "TransformerError", "TransformerSpec", "for_producer", "read_body", "reshape"]
