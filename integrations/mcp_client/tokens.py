"""The tokens of a Connection's OAuth2 sign-in: obtained at the token address, and refreshed once for all."""

import asyncio
import re
import time
from collections.abc import Callable
from datetime import timedelta
from typing import Any, TypeVar
from urllib.parse import urlencode

from django import db
from django.utils import timezone

from integrations import exact_json
from integrations.connectors.base import Endpoint
from integrations.connectors.failures import Failure, Offline
from integrations.connectors.http.login import client_basic
from integrations.connectors.outbound.http import HttpClient, absolute
from integrations.database import then_close
from integrations.mcp_client.errors import NeedsAuthorization, WrongConfiguration
from integrations.models import Connection, OAuthGrant

T = TypeVar("T")

TOKEN_SECONDS = 20  # for one request to the provider
_LEASE = timedelta(seconds=3 * TOKEN_SECONDS)  # after which a process that died refreshing is replaced
_EARLY_SECONDS = 30
_POLL_SECONDS = 0.1


class GrantRefused(Offline):
    """The code or the refresh token is no longer good."""


async def request_tokens(endpoint: Endpoint, url: str, form: dict[str, str]) -> dict[str, Any]:
    """Fields of an OAuthGrant. The caller has cleared `url` with the credential's hosts."""
    login = endpoint.login
    assert login
    headers = {"Content-Type": "application/x-www-form-urlencoded", "Accept": "application/json"}
    if login.secret and endpoint.settings.oauth2_secret_in == "header":
        headers["Authorization"] = client_basic(login)
    else:
        form = (
            form | {"client_id": login.username} | ({"client_secret": login.secret} if login.secret else {})
        )
    asked_at, client = timezone.now(), HttpClient(url, endpoint.settings.ca_certificate, endpoint.certificate)
    try:
        body = urlencode(form).encode()
        response = await client.request(
            "POST", absolute(url), headers, body, time.monotonic() + TOKEN_SECONDS
        )
    except Failure as failure:
        raise Offline(f"The OAuth2 provider failed. {failure.detail}") from None
    finally:
        client.close()
    try:
        answer = dict(exact_json.loads(response.body or b""))
        lifetime = min(float(answer.get("expires_in") or 0), 1e9)
    except (ValueError, TypeError):
        answer, lifetime = {}, 0
    access, refresh = answer.get("access_token"), answer.get("refresh_token")
    if response.status == 200 and isinstance(access, str) and re.fullmatch(r"[!-~]+", access):
        good_for = timedelta(seconds=lifetime - min(_EARLY_SECONDS, lifetime / 2))
        fields = {"access_token": access, "renew_at": asked_at + good_for if lifetime > 0 else None}
        return fields | ({"refresh_token": refresh} if refresh and isinstance(refresh, str) else {})
    code = error_code(answer.get("error"))
    said = f"OAuth2 provider answered HTTP {response.status} ({code or 'no token'})."
    if response.status >= 500 or response.status in (408, 429):
        raise Offline(f"The {said}")
    if code == "invalid_grant":
        raise GrantRefused(f"The {said}")
    raise WrongConfiguration(f"the {said}")


def error_code(error: Any) -> str:
    """Only what looks like a standard code is quoted: free text could repeat a secret."""
    return error if isinstance(error, str) and re.fullmatch(r"[a-z]{2,12}(_[a-z]{2,12}){1,3}", error) else ""


async def in_database(work: Callable[..., T], *args: Any) -> T:
    """For rare work on any event loop, so it keeps no connection."""
    try:
        return await asyncio.to_thread(then_close, work, *args)
    except (db.OperationalError, db.InterfaceError):
        raise Offline("The hub cannot use its database.") from None


class GrantTokens:
    """A provider may take each refresh token only once, so the database says who refreshes."""

    def __init__(self, endpoint: Endpoint, on_secret: Callable[[str], None]) -> None:
        self._endpoint, self._on_secret = endpoint, on_secret
        self._grant: OAuthGrant | None = None
        self._refused = ""  # an access token that the server turned down early
        self._renewal: asyncio.Task[str | Failure] | None = None

    def current(self) -> str | None:
        return self._grant.access_token if self._grant and self._is_good(self._grant) else None

    def forget(self, token: str) -> None:
        if self._grant and token == self._grant.access_token:  # else another call has renewed it already
            self._refused = token

    async def renew(self, deadline: float) -> str:
        if not self._renewal or self._renewal.done():
            self._renewal = asyncio.create_task(self._try_renewal())
        # A refresh outlasts a caller that gives up: its answer holds the only good refresh token.
        if (await asyncio.wait([self._renewal], timeout=deadline - time.monotonic()))[1]:
            raise Offline("The OAuth2 provider did not answer in time.")
        if isinstance(outcome := self._renewal.result(), Failure):
            raise outcome
        return outcome

    async def close(self) -> None:
        if self._renewal:
            await asyncio.wait([self._renewal], timeout=TOKEN_SECONDS + 5)

    def _is_good(self, grant: OAuthGrant) -> bool:
        return grant.access_token != self._refused and not grant.is_due

    async def _try_renewal(self) -> str | Failure:
        try:
            grant = await in_database(self._read)
            seen = grant.refreshes
            while grant.refreshes == seen and not self._is_good(grant):
                if not grant.refresh_token:
                    raise NeedsAuthorization(self._endpoint.connection_id)
                if await in_database(grant.take_turn, _LEASE):
                    await self._refresh(grant)
                else:
                    await asyncio.sleep(_POLL_SECONDS)
                grant = await in_database(self._read)
        except Failure as failure:
            return failure
        self._grant, self._refused = grant, ""
        self._on_secret(grant.refresh_token)
        self._on_secret(grant.access_token)
        return grant.access_token

    def _read(self) -> OAuthGrant:
        endpoint = self._endpoint
        grant = OAuthGrant.objects.filter(connection=endpoint.connection_id or 0).first()
        if grant is None or grant.given_for != OAuthGrant.purpose(endpoint):
            raise NeedsAuthorization(endpoint.connection_id)
        credential = Connection.objects.get(pk=grant.connection_id).credential
        if credential and (reason := credential.why_unusable([grant.refresh_url])):
            raise WrongConfiguration(reason)
        return grant

    async def _refresh(self, grant: OAuthGrant) -> None:
        form = {"grant_type": "refresh_token", "refresh_token": grant.refresh_token}
        try:
            fields = await request_tokens(
                self._endpoint, grant.refresh_url, form | {"resource": grant.resource}
            )
        except GrantRefused:
            await in_database(grant.lapse)
        except Failure:
            await in_database(grant.give_up_turn)
            raise
        else:
            await in_database(grant.refreshed, fields)
