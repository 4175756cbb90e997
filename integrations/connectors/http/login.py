"""Outbound Credentials as HTTP headers."""

import asyncio
import re
from base64 import b64encode
from collections.abc import Callable
from time import monotonic
from urllib.parse import quote, urlencode

from integrations import exact_json
from integrations.connectors.base import Login
from integrations.connectors.failures import Failure, Offline
from integrations.connectors.outbound.http import HttpClient, absolute

_ASSUMED_LIFETIME_SECONDS = 300
_EARLY_SECONDS = 30


def basic_token(username: str, password: str) -> str:
    return b64encode(f"{username}:{password}".encode()).decode()


def basic(username: str, password: str) -> str:
    return f"Basic {basic_token(username, password)}"


def client_basic(login: Login) -> str:
    """An OAuth2 client's id and secret. A space is %20, since some providers take + as it is."""
    return basic(quote(login.username, safe=""), quote(login.secret, safe=""))


def fixed_header(login: Login | None) -> dict[str, str]:
    if login is None or login.kind in ("oauth2", "oauth2_code", "signing"):
        return {}
    if login.kind == "header":
        return {login.header: login.secret}
    if login.kind == "bearer":
        return {"Authorization": f"Bearer {login.secret}"}
    return {"Authorization": basic(login.username, login.secret)}


class AccessTokens:
    """OAuth2 client credentials (RFC 6749, 4.4). Calls that race share one request for a token."""

    def __init__(
        self, login: Login, client: HttpClient, secret_in_body: bool, on_secret: Callable[[str], None]
    ) -> None:
        self.client = client
        self._url = absolute(login.token_url)
        self._on_secret = on_secret
        self._headers = {"Content-Type": "application/x-www-form-urlencoded", "Accept": "application/json"}
        form = {"grant_type": "client_credentials"} | ({"scope": login.scope} if login.scope else {})
        if secret_in_body:
            form |= {"client_id": login.username, "client_secret": login.secret}
        else:
            self._headers["Authorization"] = client_basic(login)
        self._form = urlencode(form).encode()
        self._token = ""
        self._good_until = 0.0
        self._renewal: asyncio.Task[str | Failure] | None = None

    def current(self) -> str | None:
        return self._token if monotonic() < self._good_until else None

    def forget(self, token: str) -> None:
        if token == self._token:  # else another call has renewed it already
            self._good_until = 0.0

    async def renew(self, deadline: float) -> str:
        """Any trouble is Offline: the message itself has not been sent."""
        if not self._renewal or self._renewal.done():
            self._renewal = asyncio.create_task(self._try_renewal(deadline))
        outcome = await asyncio.shield(self._renewal)
        if isinstance(outcome, Failure):
            raise Offline(f"No OAuth2 token could be obtained. {outcome.detail}")
        return outcome

    async def _try_renewal(self, deadline: float) -> str | Failure:
        asked_at = monotonic()
        try:
            response = await self.client.request("POST", self._url, self._headers, self._form, deadline)
        except Offline as failure:
            return failure
        except Failure:
            return Failure(f"{self.client.peer} gave no complete answer.")
        try:
            answer = dict(exact_json.loads(response.body or b""))
            lifetime = float(answer.get("expires_in") or _ASSUMED_LIFETIME_SECONDS)
        except (ValueError, TypeError):
            answer, lifetime = {}, 0
        token = answer.get("access_token")
        if response.status != 200 or not isinstance(token, str) or not re.fullmatch(r"[ -~]+", token):
            # Only a standard code is quoted: free text could repeat the secret.
            code = re.fullmatch(r"(invalid|unauthorized|unsupported)_[a-z_]{1,12}", str(answer.get("error")))
            return Failure(
                f"{self.client.peer} answered {response.status}: {code[0] if code else 'no token'}."
            )
        self._on_secret(token)
        self._token, self._good_until = token, asked_at + lifetime - min(_EARLY_SECONDS, lifetime / 2)
        return token
