"""Sparkplug B. See docs/connectors/sparkplug.md."""
