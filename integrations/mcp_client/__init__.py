"""The hub as a client of other MCP servers. See docs/connectors/mcp.md, and `api` for use from Python."""
