"""The secrets that the hub issues. Their prefixes let the scan find one without knowing it."""

from django.utils.crypto import get_random_string

PREFIXES = {"api_key": "cms_key_", "inbound": "cms_pwd_", "mcp_token": "cms_mcp_"}
RANDOM_LENGTH = 32


def generate(kind: str) -> str:
    return PREFIXES[kind] + get_random_string(RANDOM_LENGTH)
