"""The three ways in. They read the catalogue and nothing else."""

import base64
import time
from typing import Any

from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed

from integrations.access.callers import Caller
from integrations.catalogue import Catalogue
from integrations.secrecy import vault


class CatalogueAuthentication(BaseAuthentication):
    """An API Key as Bearer, or an Inbound Credential as Basic."""

    bearer_kinds: tuple[str, ...] = ("api_key",)
    advice = 'Send "Authorization: Bearer <API Key>", or an Inbound Credential as HTTP Basic.'

    def authenticate(self, request: Any) -> tuple[Caller, None]:
        header = request._request.headers.get("authorization", "")
        if caller := self.caller_for(request.parser_context["view"].catalogue, header):
            return caller, None
        problem = "This credential is wrong, expired or revoked." if header else "There is no credential."
        raise AuthenticationFailed(f"{problem} {self.advice}")

    def caller_for(self, catalogue: Catalogue, header: str) -> Caller | None:
        scheme, _, secret = header.partition(" ")
        scheme, secret, name = scheme.lower(), secret.strip(), None
        if scheme == "basic":
            try:
                name, _, secret = base64.b64decode(secret).decode().partition(":")
            except ValueError:
                return None
        elif scheme != "bearer":
            return None
        caller = catalogue.callers.get(vault.digest(secret))
        if caller is None or caller.expires_at <= time.time():
            return None
        fits = (
            caller.kind in self.bearer_kinds
            if name is None
            else (caller.kind, caller.name) == ("inbound", name)
        )
        return caller if fits else None


class McpAuthentication(CatalogueAuthentication):
    """Also a user's MCP token, which REST refuses: there it would reach what nobody exposed."""

    bearer_kinds = ("api_key", "mcp_token")
    advice = 'Send "Authorization: Bearer <API Key or MCP token>", or an Inbound Credential as HTTP Basic.'
