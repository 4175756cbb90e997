"""HTTP. See docs/connectors/http.md."""
