"""A tool that is a function of another web application. See docs/connectors/remote.md."""

import time
from collections.abc import AsyncIterator
from typing import Any
from urllib.parse import quote_plus

from pydantic import Field

from integrations import exact_json
from integrations.connectors import mcp_content
from integrations.connectors.base import Job, Request, Traits
from integrations.connectors.failures import Business, Failure, Permanent, Reply, Unknown, Unsendable
from integrations.connectors.http import bodies
from integrations.connectors.http import request as http_request
from integrations.connectors.http.base import WebConnector, WebSettings, failure_of, unreadable
from integrations.connectors.http.options import Path
from integrations.connectors.named_values import input_of
from integrations.connectors.outbound.http import url_text
from integrations.connectors.outbound.link import Response
from integrations.remote_tools import ALGORITHM, CONTENT, FIELD, ISSUER, MAX_ARGUMENT_BYTES, NAME

TOKEN_SECONDS = 60
_HUB = {"id": "hub", "kind": "hub", "name": "hub"}
# Any other code is the function's own refusal.
_FAILURES: dict[str, type[Failure]] = {
    **dict.fromkeys(("missing_tool", "unknown_tool", "invalid_arguments", "unauthorized"), Permanent),
    "result_not_serializable": Unknown,  # the function has run
}


class RemoteSettings(WebSettings):
    delegated: bool = Field(
        False, title="Delegated", description="Each call runs as its caller, who is named in a signed token."
    )
    audience: str = Field("", title="Audience", description="Whom the token is for. Empty means the address.")
    test_route: Path = Field(
        "",
        title="Test route",
        description="A route at which “Test connection” checks the sign-in, calling nothing.",
    )


class Operation(mcp_content.ToolOptions):
    route: Path = Field("", title="Route", description="Follows the address. The function's name follows it.")
    function: str = Field(
        "", title="Function", description="Empty means the tool's name.", pattern=f"^({NAME.pattern})?$"
    )
    read_only: bool = Field(False, title="Read-only", description="The function changes nothing.")


class CollectorOperation(Operation):
    read_only: bool = Field(True, title="Read-only", description="The function changes nothing.")


def request_for(
    url: str, settings: RemoteSettings, route: str, function: str, arguments: Any, caller: dict[str, str]
) -> Request:
    """One call, for `RemoteConnector.call`. Raises Unsendable."""
    if not isinstance(arguments, dict):
        raise Unsendable("The arguments of a remote function must be an object.")
    if len(exact_json.encode(arguments)) > MAX_ARGUMENT_BYTES:
        raise Unsendable(f"The arguments are larger than {MAX_ARGUMENT_BYTES >> 20} MiB.")
    address = http_request.join(url, url_text(f"/{route.strip('/')}".rstrip("/") + f"/{function}"), [])
    runs_as = caller if settings.delegated else _HUB
    return {"url": address, "function": function, "arguments": arguments, "runs_as": runs_as}


class RemoteConnector(WebConnector):
    label = "Remote tools"
    example_url = "https://documents.example.com/mcp"
    login_kinds = ("signing", *WebConnector.login_kinds)
    Settings = RemoteSettings
    DeliveryOperation = Operation
    CollectorOperation = CollectorOperation

    @classmethod
    def check_login(cls, settings: RemoteSettings, kind: str | None) -> None:
        if settings.delegated and kind != "signing":
            raise ValueError("A delegated Connection needs an Outbound Credential that is a signing secret.")

    @classmethod
    def check_operation(cls, operation: Operation, always_given: set[str] | None, content_type: str) -> None:
        if {"{", "?"} & set(operation.route):
            raise ValueError("A route is a fixed path: all arguments travel in the body.")

    @classmethod
    def traits(cls, operation: Operation) -> Traits:
        reads = operation.read_only
        return Traits(idempotent=reads, read_only=reads, mcp_content=True, needs_context=True)

    @classmethod
    def prepare(cls, job: Job, url: str, settings: RemoteSettings) -> Request:
        operation, context = job.operation, job.context
        function = operation.function or context.tool
        request = request_for(url, settings, operation.route, function, input_of(job), context.caller)
        return request | operation.model_dump(include={"output_schema", "read_only"})

    async def send(self, request: Request, message_id: str) -> Reply:
        result = mcp_content.result_of(await self.call(request, message_id))
        if problem := mcp_content.misfit(result, request["output_schema"]):
            raise _after_running(request)(problem)
        return Reply(result)

    async def call(self, request: Request, call_id: str) -> Any:
        """The envelope's `result`. Raises a Failure."""
        headers = {"Content-Type": "application/x-www-form-urlencoded", "Idempotency-Key": call_id}
        headers |= self._token(request, call_id)
        body = f"{FIELD}={quote_plus(exact_json.encode(request['arguments']))}".encode()
        response = await self.exchange("POST", request["url"], headers, body, self.deadline())
        if response.body is None and response.status < 300:
            raise unreadable(response, request.get("read_only", True))
        match bodies.read(response.body or b"", "application/json"):
            case {"ok": True} as envelope if response.status < 300:
                return envelope.get("result")
            case {"ok": False, "error": {"code": str(code), "message": str(message)}}:
                text = f"{code}: {message}"
                failure = _FAILURES.get(code, Business)
                failure = _after_running(request) if failure is Unknown else failure
                raise failure(text, Reply(mcp_content.error_result(text)))
        raise _no_envelope(response, request)

    async def document(self, request: Request, call_id: str, max_bytes: int) -> bytes | None:
        """`request` names a folder's listing function, and its one argument is a document's `id`."""
        document_id = request["arguments"]["id"]
        url = http_request.join(request["url"], f"/{CONTENT}", [f"id={quote_plus(document_id)}"])
        token = self._token(request | {"function": f"{request['function']}/{document_id}"}, call_id)
        return await self.download(url, token, max_bytes)

    async def check(self) -> AsyncIterator[str]:
        async for step in super().check():
            yield step
        if route := self.endpoint.settings.test_route:
            yield "Sign in"
            try:
                await self.call(
                    request_for(self.endpoint.url, self.endpoint.settings, route, "", {}, _HUB), "test"
                )
            except Permanent as failure:
                if not failure.detail.startswith("missing_tool:"):  # which is said only to a good token
                    raise

    def _token(self, request: Request, call_id: str) -> dict[str, str]:
        """Made at the send and never stored, so a message that waited still gets a fresh one."""
        import jwt

        login, caller, now = self.endpoint.login, request["runs_as"], int(time.time())
        if not login or login.kind != "signing":
            if self.endpoint.settings.delegated:  # the credential's kind was changed afterwards
                raise Permanent("A delegated Connection needs a signing secret.")
            return {}
        claims = {
            "iss": ISSUER,
            "aud": self.endpoint.settings.audience or self.endpoint.url,
            "sub": caller["id"],
            "name": caller["name"],
            "kind": caller["kind"],
            "tool": request["function"],
            "jti": call_id,
            "iat": now,
            "exp": now + TOKEN_SECONDS,
        }
        return {
            "Authorization": f"Bearer {jwt.encode(claims, jwt.Key.load(login.secret, ALGORITHM), ALGORITHM)}"
        }


def _after_running(request: Request) -> type[Failure]:
    return Permanent if request.get("read_only", True) else Unknown


def _no_envelope(response: Response, request: Request) -> Failure:
    explanation = "no envelope came, where {ok, result} or {ok, error} was expected."
    if response.status >= 300:
        return failure_of(response, None, explanation)
    return _after_running(request)(f"The destination answered HTTP {response.status}, but {explanation}")
