"""Runs operators' Python in pydantic-monty's worker processes. See docs/scripts.md."""

from integrations.sandbox.running import Limits, Script, ScriptError

__all__ = ["Limits", "Script", "ScriptError"]
