"""AVEVA PI Web API. See docs/connectors/pi.md."""
