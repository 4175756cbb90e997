"""Finds a server's OAuth2 provider (RFC 9728, then RFC 8414). Importing this module takes seconds."""

from dataclasses import dataclass
from typing import TypeVar
from urllib.parse import urlsplit

import httpx2
from mcp.client.auth import utils
from mcp.shared.auth import OAuthMetadata, ProtectedResourceMetadata
from mcp.shared.auth_utils import check_resource_allowed, resource_url_from_server_url
from pydantic import BaseModel, ValidationError

from integrations.connectors import outbound
from integrations.connectors.base import Endpoint
from integrations.connectors.failures import Offline
from integrations.connectors.outbound.httpx import fenced_client
from integrations.mcp_client.errors import WrongConfiguration
from integrations.mcp_client.options import check_address
from integrations.models import OutboundCredential

M = TypeVar("M", bound=BaseModel)

_SECONDS = 10  # a person is waiting
_HARMLESS = {"jsonrpc": "2.0", "id": 1, "method": "ping"}


@dataclass
class Provider:
    authorization_url: str
    token_url: str
    refresh_url: str
    scope: str
    resource: str
    issuer: str = ""
    names_itself: bool = False  # in its answer, as RFC 9207 has it


async def find_provider(endpoint: Endpoint, credential: OutboundCredential) -> Provider:
    """What a person typed comes before what is published. Raises a Failure."""
    typed, search = endpoint.settings.oauth2, _Search(endpoint, credential)
    resource = resource_url_from_server_url(endpoint.url)
    provider = Provider(typed.authorization_url, typed.token_url, typed.refresh_url, typed.scope, resource)
    if not (provider.authorization_url and provider.token_url):
        try:
            async with search.http:
                await search.complete(provider)
        except httpx2.HTTPError as error:
            raise Offline(
                f"The OAuth2 addresses could not be discovered: {outbound.describe(error)}"
            ) from None
    provider.refresh_url = provider.refresh_url or provider.token_url
    for url in (provider.authorization_url, provider.token_url, provider.refresh_url):
        await search.clear(url)
    return provider


class _Search:
    def __init__(self, endpoint: Endpoint, credential: OutboundCredential) -> None:
        self.url, self.credential, self.headers = endpoint.url, credential, endpoint.settings.headers
        self.http = fenced_client(
            _SECONDS, ca_certificate=endpoint.settings.ca_certificate, client_certificate=endpoint.certificate
        )

    async def clear(self, url: str) -> None:
        """The server chose most of these addresses, so none is used on its word alone."""
        try:
            reason = self.credential.why_unusable([check_address(url)])
        except ValueError:
            raise WrongConfiguration("the server publishes an OAuth2 address that is not one.") from None
        if reason:
            raise WrongConfiguration(f"{reason} If that is the server's provider, add it to the hosts.")
        if self.url.startswith("https:") and not url.startswith("https:"):
            raise WrongConfiguration(f"the server uses HTTPS, so {url} must too.")
        await outbound.resolve(urlsplit(url).hostname or "", _SECONDS)

    async def complete(self, provider: Provider) -> None:
        headers = self.headers | {"Accept": "application/json, text/event-stream"}
        async with self.http.stream("POST", self.url, json=_HARMLESS, headers=headers) as challenge:
            named = utils.extract_resource_metadata_from_www_auth(challenge)
        places = utils.build_protected_resource_metadata_discovery_urls(named, self.url)
        issuer = None
        if server := await self._first(places, ProtectedResourceMetadata):
            if not check_resource_allowed(provider.resource, str(server.resource)):
                raise WrongConfiguration(f"the server calls itself {server.resource}. Use that address.")
            provider.resource, issuer = str(server.resource), str(server.authorization_servers[0])
        places = utils.build_oauth_authorization_server_metadata_discovery_urls(issuer, self.url)
        if not (found := await self._first(places, OAuthMetadata)):
            raise WrongConfiguration(
                "the server publishes no OAuth2 addresses. Enter them in the Connection."
            )
        if issuer and not utils.issuers_match(str(found.issuer), issuer):
            raise WrongConfiguration(f"the provider at {issuer} calls itself {found.issuer}.")
        if "S256" not in (found.code_challenge_methods_supported or ["S256"]):
            raise WrongConfiguration("the provider does not support PKCE with S256.")
        provider.authorization_url = provider.authorization_url or str(found.authorization_endpoint)
        provider.token_url = provider.token_url or str(found.token_endpoint)
        provider.issuer = str(found.issuer)
        provider.names_itself = bool(found.authorization_response_iss_parameter_supported)
        # Never all the scopes that the provider has, which is the client library's last resort.
        asked = utils.extract_scope_from_www_auth(challenge) or " ".join(
            (server and server.scopes_supported) or []
        )
        if asked and not provider.scope:
            offline = {"offline_access"} & set(found.scopes_supported or [])
            provider.scope = " ".join(dict.fromkeys([*asked.split(), *offline]))

    async def _first(self, places: list[str], model: type[M]) -> M | None:
        for url in places:
            await self.clear(url)
            try:
                response = await self.http.get(url, headers={"Accept": "application/json"})
                if response.status_code >= 500:
                    raise Offline(f"{url} answered HTTP {response.status_code}.")
                if response.status_code == 200:
                    return model.model_validate_json(response.content)
            except (ValidationError, httpx2.RemoteProtocolError):  # a page, or a redirect to one
                continue
        return None
