"""Content blocks as each revision of MCP can carry them."""

from typing import Any

Block = dict[str, Any]

_SINCE = {"audio": "2025-03-26", "resource_link": "2025-06-18"}


def for_revision(block: Block, version: str) -> Block:
    """A client would reject the whole result for one type that its revision lacks."""
    if version >= _SINCE.get(block["type"], ""):
        return block
    if block["type"] == "resource_link":
        return {"type": "text", "text": f"{block['name']}: {block['uri']}"}
    return {"type": "text", "text": f"[A sound was left out: revision {version} of MCP cannot carry it.]"}
