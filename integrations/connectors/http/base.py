"""What every connector that speaks HTTP shares: the client, signing in, and what a status means."""

from collections.abc import AsyncIterator, Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from time import monotonic
from typing import ClassVar, Literal

from pydantic import Field

from integrations.connectors.base import Connector, Endpoint, Options
from integrations.connectors.failures import Failure, Permanent, Reply, Temporary, Unknown
from integrations.connectors.http.login import AccessTokens, fixed_header
from integrations.connectors.outbound import MAX_REPLY_BYTES, PrivateCa
from integrations.connectors.outbound.http import HttpClient
from integrations.connectors.outbound.link import Response

TEMPORARY_STATUSES = frozenset({408, 425, 429, 503})
MAX_RETRY_AFTER_SECONDS = 24 * 3600
_TOKENS_REMEMBERED = 4


class WebSettings(Options):
    ca_certificate: PrivateCa = ""
    oauth2_secret_in: Literal["header", "body"] = Field(
        "header",
        title="OAuth2 secret in",
        description="Where the token address expects the client id and secret.",
    )


class WebConnector(Connector):
    schemes = ("http", "https")
    login_kinds: ClassVar[tuple[str, ...]] = ("basic", "bearer", "header", "oauth2")
    takes_certificate = True
    Settings: ClassVar[type[Options]] = WebSettings

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        login, settings = endpoint.login, endpoint.settings
        self.client = HttpClient(endpoint.url, settings.ca_certificate, endpoint.certificate)
        self.login_header = fixed_header(login)
        self._tokens = None
        if login and login.kind == "oauth2":
            client = HttpClient(login.token_url, settings.ca_certificate, endpoint.certificate)
            self._tokens = AccessTokens(login, client, settings.oauth2_secret_in == "body", self._remember)
        elif login and login.kind in ("basic", "password"):
            self._remember(self.login_header["Authorization"].removeprefix("Basic "))

    def _remember(self, secret: str) -> None:
        self.session_secrets = (secret, *self.session_secrets)[:_TOKENS_REMEMBERED]

    def deadline(self) -> float:
        return monotonic() + self.endpoint.timeout

    async def exchange(
        self,
        method: str,
        url: str,
        headers: dict[str, str],
        body: bytes | None,
        deadline: float,
        client: HttpClient | None = None,
        max_bytes: int = MAX_REPLY_BYTES,
    ) -> Response:
        """One signed-in request. Any status is returned."""
        client = client or self.client
        if not self._tokens:
            return await client.request(method, url, headers | self.login_header, body, deadline, max_bytes)
        if token := self._tokens.current():
            response = await client.request(method, url, _bearing(token, headers), body, deadline, max_bytes)
            if response.status != 401:
                return response
            self._tokens.forget(token)  # revoked early; a 401 says that nothing was done
        token = self._tokens.current() or await self._tokens.renew(deadline)
        return await client.request(method, url, _bearing(token, headers), body, deadline, max_bytes)

    async def download(self, url: str, headers: dict[str, str], max_bytes: int) -> bytes | None:
        """None if it is too large; its Content-Length, if it has one, says so before it is read."""
        response = await self.exchange("GET", url, headers, None, self.deadline(), max_bytes=max_bytes)
        if response.status != 200:
            raise Permanent(f"The document's system answered HTTP {response.status}.")
        return None if response.body is None or len(response.body) > max_bytes else response.body

    async def check(self) -> AsyncIterator[str]:
        deadline = self.deadline()
        yield "Resolve the address"
        await self.client.resolve(deadline)
        yield "Connect with TLS" if self.client.is_secure else "Connect"
        (await self.client.connect(deadline)).close()
        if self._tokens:
            yield "Obtain an OAuth2 token"
            await self._tokens.renew(deadline)

    async def close(self) -> None:
        self.client.close()
        if self._tokens:
            self._tokens.client.close()


def _bearing(token: str, headers: Mapping[str, str]) -> dict[str, str]:
    return {**headers, "Authorization": f"Bearer {token}"}


def failure_of(response: Response, reply: Reply | None, explanation: str = "") -> Failure:
    """What a status outside 2xx means."""
    status = response.status
    detail = f"The destination answered HTTP {status}" + (f": {explanation}" if explanation else ".")
    if status in TEMPORARY_STATUSES:
        return Temporary(detail, reply, retry_after=retry_after(response))
    if status >= 500:
        return Unknown(
            f"{detail} It may have acted on the request.", reply, retry_after=retry_after(response)
        )
    return Permanent(f"{detail} Redirects are not followed." if status < 400 else detail, reply)


def unreadable(response: Response, read_only: bool, why: str = "") -> Failure:
    """For a 2xx whose body cannot be used. A write has probably happened, so it is never just refused."""
    why = why or f"is larger than {MAX_REPLY_BYTES >> 20} MB"
    detail = f"The destination answered HTTP {response.status}, but its reply {why}."
    return (Permanent if read_only else Unknown)(detail, Reply(None, response.status))


def retry_after(response: Response) -> float | None:
    text = response.header(b"retry-after").strip()
    try:
        seconds = float(text) if text.replace(".", "", 1).isdecimal() else _seconds_until(text)
    except (ValueError, OverflowError):
        return None
    return min(max(seconds, 0), MAX_RETRY_AFTER_SECONDS)


def _seconds_until(date: str) -> float:
    moment = parsedate_to_datetime(date)
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - datetime.now(UTC)).total_seconds()
