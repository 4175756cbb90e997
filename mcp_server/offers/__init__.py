"""Serves resources, folders and prompts. See docs/resources.md and docs/prompts.md."""
