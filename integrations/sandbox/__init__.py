"""Runs operators' Python in pydantic-monty's worker processes. See docs/scripts.md."""

from integrations.sandbox.running import MAX_SECONDS, Limits, Script, ScriptError

__all__ = ["MAX_SECONDS", "Limits", "Script", "ScriptError"]
