"""Triggers fire a Definition on a schedule. See docs/triggers.md."""
