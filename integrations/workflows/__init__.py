"""Imixs BPMN models, read, drawn and run. See docs/workflows.md."""
