"""The request and the answer of the fast path. Django's own would cost a third of a tool call."""

from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.http import HttpRequest

from integrations import exact_json


class ApiRequest(HttpRequest):
    """Enough of a request for DRF. Header names are in lower case."""

    def __init__(self, scope: dict[str, Any], headers: dict[str, str], body: bytes) -> None:
        self.scope = scope
        self.method = scope["method"]
        self.path = self.path_info = scope["path"]
        self.headers = headers  # type: ignore[assignment]
        self._body = body
        self.summary = ""  # what a view adds to the request's log line: never an argument or a secret

    @property
    def base_url(self) -> str:
        return f"{self.scope['scheme']}://{self.headers['host']}"

    @property
    def public_url(self) -> str:
        return settings.CMS_PUBLIC_URL or self.base_url

    @property
    def client_address(self) -> str:
        return (self.scope.get("client") or ["-"])[0]


@dataclass(slots=True)
class Answer:
    status: int
    body: bytes | AsyncIterator[bytes] = b""
    headers: Sequence[tuple[bytes, bytes]] = ()
    content_type: bytes = b"application/json"


def json_answer(data: Any, status: int = 200) -> Answer:
    return Answer(status, exact_json.encode(data))


class ApiError(Exception):
    def __init__(
        self, status: int, error: str, message: str, headers: Sequence[tuple[str, str]] = ()
    ) -> None:
        super().__init__(message)
        self.status, self.error, self.message, self.headers = status, error, message, headers

    def answer(self) -> Answer:
        body = exact_json.encode({"error": self.error, "message": self.message})
        return Answer(self.status, body, [(name.encode(), value.encode()) for name, value in self.headers])
