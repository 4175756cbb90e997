"""The helpers with which a script returns images, audio and resources, and the reading of its result."""

from base64 import b64decode, b64encode
from typing import Any
from urllib.parse import urlsplit

from integrations.connectors.mcp_content import Result, result_of, text_block
from integrations.plain_data import as_text, refuse, to_plain

# An instance and not a marked dict, so that no argument which a script hands back can pass for one.
_SOURCE = """
class _Block:
    def __init__(self, *fields):
        self.fields = fields
def image(data, mime_type="image/png"):
    return _Block("image", data, mime_type)
def audio(data, mime_type="audio/wav"):
    return _Block("audio", data, mime_type)
def resource(uri, content, mime_type=None):
    return _Block("resource", uri, content, mime_type)
def resource_link(uri, name, mime_type=None):
    return _Block("resource_link", uri, name, mime_type)
"""
HELPERS = dict.fromkeys(("image", "audio", "resource", "resource_link"), _SOURCE)


class _Bytes(str):
    """Bytes, already written as base64."""


def tool_result(returned: Any) -> Result:
    """Raises ValueError. A helper's value, or a list that holds one, becomes one block for each item."""
    items = list(returned) if isinstance(returned, list | tuple) else [returned]
    if not any(map(_is_block, items)):
        return result_of(to_plain(returned, _explain))
    return {"content": blocks_of(items)}


def blocks_of(items: list[Any]) -> list[dict[str, Any]]:
    """Raises ValueError. What no helper made becomes text."""
    opened = [[_is_block(item), item.attributes.get("fields") if _is_block(item) else item] for item in items]
    plain = to_plain(opened, _encode)  # in one go, so that the limit is on their sum
    try:
        return [_block(*value) if made else text_block(as_text(value)) for made, value in plain]
    except TypeError:
        raise ValueError("a helper was given the wrong arguments") from None


def _is_block(item: Any) -> bool:
    return getattr(item, "name", None) == "_Block" and hasattr(item, "attributes")


def _explain(value: Any) -> Any:
    if _is_block(value):
        raise ValueError("an image, a sound or a resource must be returned alone or in a list")
    if isinstance(value, bytes):
        raise ValueError("bytes must be returned through image(), audio() or resource()")
    return refuse(value)


def _encode(value: Any) -> Any:
    return _Bytes(b64encode(value).decode()) if isinstance(value, bytes) else _explain(value)


def _block(kind: str, *fields: Any) -> dict[str, Any]:
    *given, mime_type = fields
    if not isinstance(mime_type, str | None):
        raise ValueError("a MIME type must be text")
    if kind in ("image", "audio"):
        if not (mime_type or "").startswith(f"{kind}/"):
            raise ValueError(f"the MIME type of {kind}() must start with {kind}/")
        return {"type": kind, "data": _base64(given[0], kind), "mimeType": mime_type}
    uri, content = given
    if not isinstance(uri, str) or not urlsplit(uri).scheme:
        raise ValueError(f"{kind}() needs a URI such as report://daily")
    if kind == "resource_link":
        link = {"type": kind, "uri": uri, "name": as_text(content)}
        return link | {"mimeType": mime_type} if mime_type else link
    if isinstance(content, _Bytes):
        inner = {"mimeType": mime_type or "application/octet-stream", "blob": str(content)}
    else:
        usual = "application/json" if isinstance(content, dict | list) else "text/plain"
        inner = {"mimeType": mime_type or usual, "text": as_text(content)}
    return {"type": "resource", "resource": {"uri": uri} | inner}


def _base64(text: Any, kind: str) -> str:
    try:
        return b64encode(b64decode("".join(text.split()), validate=True)).decode()
    except (ValueError, AttributeError):
        raise ValueError(f"{kind}() needs bytes, or base64 text") from None
