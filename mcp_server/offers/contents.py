"""A document as `resources/read` sends it."""

import asyncio
import mimetypes
from base64 import b64encode
from contextlib import suppress
from typing import Any

import msgspec

from integrations import exact_json, media
from integrations.secrecy.scan import Scanner
from mcp_server.protocol.errors import INTERNAL_ERROR, RpcError

_SMALL = 64 << 10  # anything larger is encoded and scanned away from the event loop


def guessed_type(file_name: str) -> str:
    if file_name.lower().endswith((".md", ".log")):  # not every system's table has these
        return "text/markdown" if file_name.lower().endswith(".md") else "text/plain"
    guessed, compression = mimetypes.guess_type(file_name)
    return (None if compression else guessed) or "application/octet-stream"


async def contents_of(uri: str, mime_type: str, content: str | bytes, *scanners: Scanner) -> msgspec.Raw:
    """Raises RpcError."""
    if len(content) <= _SMALL:
        return _encoded(uri, mime_type, content, scanners)
    return await asyncio.to_thread(_encoded, uri, mime_type, content, scanners)


def _encoded(uri: str, mime_type: str, content: str | bytes, scanners: tuple[Scanner, ...]) -> msgspec.Raw:
    if _is_text(mime_type):
        with suppress(UnicodeError, LookupError):  # then it is not the text it claims to be, and stays bytes
            if isinstance(content, bytes):
                content = content.decode(media.charset(mime_type) or "utf-8-sig")
    elif isinstance(content, str):
        content = content.encode()
    fields: dict[str, Any] = {"uri": uri, "mimeType": mime_type}
    if isinstance(content, str):
        fields["text"] = content
    for scanner in scanners:
        fields = scanner.clean(fields)
        if isinstance(content, bytes) and scanner.finds(content):  # a cut would corrupt it
            raise RpcError(INTERNAL_ERROR, "The document is withheld: it holds what looks like a secret.")
    if isinstance(content, bytes):
        fields["blob"] = b64encode(content).decode()
    return msgspec.Raw(exact_json.encode([fields]))


def _is_text(mime_type: str) -> bool:
    return mime_type.lower().startswith("text/") or media.family(mime_type) in ("json", "xml")
