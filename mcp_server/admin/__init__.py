"""The MCP Servers screen and the Playground."""

from mcp_server.admin import offer, offers, playground, servers, tool  # noqa: F401 - each registers its pages
