"""Finds secrets in data and replaces them. The search takes linear time, whatever the data."""

import base64
from collections.abc import Callable, Iterable, Iterator
from typing import Any
from urllib.parse import quote, quote_plus
from xml.sax.saxutils import escape

import re2

from integrations import exact_json
from integrations.secrecy import tokens

REDACTED = "[redacted]"

_NOTHING = r"[^\s\S]"
_BASE64 = "[A-Za-z0-9+/_-]"
TOKEN_SHAPES = (
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*(?:-----END [A-Z ]*PRIVATE KEY-----)?",
    r"eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*",  # JSON Web Token
    r"(?:AKIA|ASIA)[0-9A-Z]{16}\b",  # AWS
    r"AIza[\w-]{35}",  # Google
    r"AccountKey=[A-Za-z0-9+/]{40,}=*",  # Azure
    r"gh[pousr]_[A-Za-z0-9]{36,}|github_pat_\w{40,}|glpat-[\w-]{20,}",
    r"xox[abeprs]-[A-Za-z0-9-]{10,}",  # Slack
    r"(?:\b|\\[nrt])sk-(?:(?:proj|ant|svcacct)-[\w-]{20,}|[A-Za-z0-9]{32,})",  # OpenAI, Anthropic
    r"[sr]k_(?:live|test)_[A-Za-z0-9]{16,}",  # Stripe
    r"Bearer [\w.~+/-]{20,}=*",
    r"(?i:authorization: basic) [A-Za-z0-9+/]{8,}=*",
    r"[a-z][a-z0-9+.-]*://[^\s/:@\"]*:[^\s/@\"]+@",  # a password in a URL
)


class Scanner:
    SHORT = 8  # anything shorter is also an ordinary word or number, and is found only as a whole word

    def __init__(
        self, secrets: Iterable[str], shapes: Iterable[str] = (), then: "Scanner | None" = None
    ) -> None:
        self.next = then
        options = re2.Options()
        options.max_mem, options.longest_match, options.never_capture = 256 << 20, True, True
        patterns = [*(pattern for secret in set(secrets) if secret for pattern in _patterns(secret)), *shapes]
        self._pattern = re2.compile(("|".join(patterns) or _NOTHING).encode(), options)

    def finds(self, encoded_json: bytes) -> bool:
        return bool(self._pattern.search(encoded_json) or (self.next and self.next.finds(encoded_json)))

    def clean_text(self, text: str) -> str:
        text = self.next.clean_text(text) if self.next else text
        return self._pattern.sub(REDACTED.encode(), text.encode(errors="replace")).decode(errors="replace")

    def clean(self, value: Any) -> Any:
        """One search over the JSON; the value is taken apart only if that finds something."""
        return map_leaves(value, self._clean_leaf) if self.finds(exact_json.encode(value)) else value

    def _clean_leaf(self, leaf: Any) -> Any:
        text = leaf if isinstance(leaf, str) else exact_json.dumps(leaf)
        cleaned = self.clean_text(text)
        return leaf if cleaned == text else cleaned


def map_leaves(value: Any, change: Callable[[Any], Any]) -> Any:
    """Keys count as leaves."""
    if isinstance(value, dict):
        return {change(key): map_leaves(inner, change) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [map_leaves(inner, change) for inner in value]
    return change(value)


def issued_token_shapes() -> Iterator[str]:
    """The hub's own keys, found by their prefix: it has no copy of an MCP token."""
    for prefix in tokens.PREFIXES.values():
        yield f"{prefix}[A-Za-z0-9]{{{tokens.RANDOM_LENGTH}}}"
        yield f"(?i:{prefix.encode().hex()})[0-9a-fA-F]{{{2 * tokens.RANDOM_LENGTH}}}"
        for core in _base64_cores(prefix.encode()):
            yield f"{re2.escape(core)}{_BASE64}{{{tokens.RANDOM_LENGTH},}}=*"


def _patterns(secret: str) -> Iterator[str]:
    spellings = {secret, quote(secret), quote(secret, safe=""), quote_plus(secret)}
    spellings |= {escape(secret), escape(secret, {'"': "&quot;"}), secret.replace("/", "\\/")}
    for _ in range(2):  # as the search sees it in JSON, and in JSON text held in a string
        spellings |= {exact_json.dumps(spelling)[1:-1] for spelling in spellings}
    data = secret.encode()
    if len(secret) < Scanner.SHORT:
        before = r"(?:\b|\\[nrt])" if secret[0].isascii() and secret[0].isalnum() else ""
        after = r"\b" if secret[-1].isascii() and secret[-1].isalnum() else ""
        yield from (before + re2.escape(spelling) + after for spelling in spellings)
        return
    yield from map(re2.escape, spellings | {data.hex(), data.hex().upper()})
    yield from (f"{_BASE64}{{0,2}}{re2.escape(core)}{_BASE64}{{0,2}}=*" for core in _base64_cores(data))


def _base64_cores(data: bytes) -> set[str]:
    """The characters that depend on `data` alone, at each of its three places in a longer base64 text."""
    cores = set()
    for shift in range(3):
        text = base64.b64encode(bytes(shift) + data).decode()
        core = text[-(-shift * 4 // 3) : (shift + len(data)) * 4 // 3]
        cores |= {core, core.replace("+", "-").replace("/", "_")}
    return cores
