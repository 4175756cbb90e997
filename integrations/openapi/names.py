"""Codes and aliases from whatever a description calls things."""

import re
from collections.abc import Container
from hashlib import sha256
from itertools import count
from unicodedata import normalize

from integrations.contracts import IDEMPOTENCY_KEY
from integrations.contracts.portable import PROPERTY_NAME
from integrations.models.exposure import LONG_TOOL_NAME

VARIABLE = re.compile(r"\{([^{}]+)\}")  # in a path or a server's address
_WORD = re.compile(r"[A-Z]+(?![a-z])[0-9]*|[A-Z]?[a-z]+[0-9]*|[0-9]+")


def _ascii(text: str) -> str:
    return normalize("NFKD", text).encode("ascii", "ignore").decode()


def code_from(text: str) -> str:
    """`getOrderByID` becomes GET_ORDER_BY_ID."""
    code = "_".join(_WORD.findall(_ascii(text))).upper()
    return code if len(code) <= LONG_TOOL_NAME else marked(code, text)


def marked(code: str, identity: str) -> str:
    """Told apart by what it stands for, not by a count, so that it is the same at the next import."""
    return f"{code[: LONG_TOOL_NAME - 7].rstrip('_')}_{sha256(identity.encode()).hexdigest()[:6].upper()}"


def alias_for(name: str, place: str, taken: Container[str]) -> str:
    if not PROPERTY_NAME.fullmatch(name):
        name = re.sub(r"[^A-Za-z0-9_.-]+", "_", _ascii(name)).strip("_")[:52] or "argument"
    if name not in taken and name != IDEMPOTENCY_KEY:
        return name
    numbered = (f"{place}_{name[:52]}{f'_{number}' if number > 1 else ''}" for number in count(1))
    return next(alias for alias in numbered if alias not in taken)
