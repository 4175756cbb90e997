"""A server as code. See docs/manifests.md."""

from mcp_server.manifest.builder import Argument, Manifest, Remote

__all__ = ["Argument", "Manifest", "Remote"]
