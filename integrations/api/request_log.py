"""One line for each request. Lines are written together, since a log record costs a tenth of a call."""

import asyncio
import logging
import re
from functools import lru_cache

from integrations.api.http import ApiRequest
from integrations.secrecy import tokens

FLUSH_SECONDS = 0.05

log = logging.getLogger("cms.requests")
_lines: list[str] = []
_UNSAFE = re.compile(rf"(?:{'|'.join(tokens.PREFIXES.values())})\w+|[^!-~]")


def add(request: ApiRequest, status: int, seconds: float) -> None:
    if not _lines:
        asyncio.get_running_loop().call_later(FLUSH_SECONDS, flush)
    _lines.append(f"{request.method} {_safe(request.path)} {status} ms={seconds * 1000:.1f}{request.summary}")


def flush() -> None:
    if _lines:
        log.info("%s", "\n".join(_lines))
        _lines.clear()


@lru_cache(maxsize=1024)
def _safe(path: str) -> str:
    return _UNSAFE.sub("?", path)[:200]
