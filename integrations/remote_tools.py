"""The other side of a remote tool: a view for any Django project. See docs/connectors/remote.md.

It imports nothing from the hub, so this one file can be copied. It needs PyJWT 2.16 and msgspec.
"""

import logging
import re
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from inspect import iscoroutinefunction
from typing import Any, TypeVar
from urllib.parse import parse_qs

import msgspec
from asgiref.sync import async_to_sync
from django.db import connections
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.urls import URLPattern, re_path

F = TypeVar("F", bound=Callable[..., Any])

FIELD = "mcpArguments"
CONTENT = "content"  # follows a folder's name, in the address of its documents
MAX_ARGUMENT_BYTES = 1 << 20
NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
ISSUER, ALGORITHM = "integration-cms", "HS256"
MIN_SECRET_LENGTH = 32
CLOCK_SKEW_SECONDS = 30
_MAX_BODY_BYTES = 3 * MAX_ARGUMENT_BYTES + 1024  # a form spells a byte in up to three

_decode = msgspec.json.Decoder(float_hook=Decimal).decode
_encode = msgspec.json.Encoder(decimal_format="number").encode
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Caller:
    id: str  # such as user:7 or credential:12; it outlasts a change of name
    kind: str  # user, api_key, inbound, trigger or terminal; hub if the Connection is not delegated
    name: str
    message_id: str  # the same when the hub sends a message again


class ToolError(Exception):
    """A function may raise this to answer with a code of its own."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class RemoteTools:
    def __init__(self, *, secret: str, audience: str) -> None:
        if len(secret) < MIN_SECRET_LENGTH or not audience:
            raise ValueError(f"Give an audience, and a secret of at least {MIN_SECRET_LENGTH} characters.")
        self._secret, self._audience = secret, audience
        self._functions: dict[str, Callable[..., Any]] = {}
        self._downloads: dict[str, Callable[[Caller, str], HttpResponseBase]] = {}

    def register(self, function: F, name: str = "") -> F:
        """A decorator. The function is called as `function(caller, **arguments)`."""
        name = name or function.__name__
        if not NAME.fullmatch(name) or name in self._functions:
            raise ValueError(f"{name!r} is taken, or is not 1 to 64 letters, digits, _ or -.")
        self._functions[name] = async_to_sync(function) if iscoroutinefunction(function) else function
        return function

    def register_folder(
        self, name: str, listing: Callable[[Caller], Any], download: Callable[[Caller, str], HttpResponseBase]
    ) -> None:
        """`download(caller, id)` returns a response, such as a FileResponse, or raises Http404."""
        self.register(listing, name)
        self._downloads[name] = download

    @property
    def urls(self) -> list[URLPattern]:
        def view(request: HttpRequest, name: str) -> HttpResponseBase:
            if request.method == "GET" and name.endswith(f"/{CONTENT}"):
                return self._download(request, name.removesuffix(f"/{CONTENT}"), request.GET.get("id", ""))
            return HttpResponse(self._answer(request, name.removesuffix("/")), "application/json")

        vars(view).update(csrf_exempt=True, login_required=False)  # the token stands in for both
        return [re_path(r"^(?P<name>[\s\S]*)\Z", view)]

    def _download(self, request: HttpRequest, folder: str, document_id: str) -> HttpResponseBase:
        """A document is no function's result: it has no envelope, and its size is known before it is read."""
        try:
            caller = self._caller(request, f"{folder}/{document_id}")
        except ToolError as error:
            return HttpResponse(str(error), "text/plain", 401)
        if folder not in self._downloads:
            raise Http404
        return self._downloads[folder](caller, document_id)

    def _answer(self, request: HttpRequest, name: str) -> bytes:
        try:
            caller = self._caller(request, name if NAME.fullmatch(name) else None)
            if not NAME.fullmatch(name):
                raise ToolError("missing_tool", "The path does not end in a tool's name.")
            if name not in self._functions:
                raise ToolError("unknown_tool", f"No function is registered as {name}.")
            return _envelope(_call(self._functions[name], caller, _arguments(request)))
        except ToolError as error:
            for database in connections.all(initialized_only=True):
                if database.settings_dict["ATOMIC_REQUESTS"] and database.in_atomic_block:
                    database.set_rollback(True)  # Django would take the 200 for a success
            return _encode({"ok": False, "error": {"code": error.code, "message": str(error)}})

    def _caller(self, request: HttpRequest, name: str | None) -> Caller:
        import jwt

        try:
            claims = jwt.decode(
                request.headers.get("Authorization", "").removeprefix("Bearer "),
                jwt.Key.load(self._secret, ALGORITHM),
                [ALGORITHM],
                audience=self._audience,
                issuer=ISSUER,
                leeway=CLOCK_SKEW_SECONDS,
                options={"require": ["exp", "sub", "name", "kind", "tool", "jti"]},
            )
        except jwt.InvalidTokenError as error:
            raise ToolError("unauthorized", f"The token was refused: {error}.") from None
        if name and claims["tool"] != name:
            raise ToolError("unauthorized", "The token is for another function.")
        return Caller(claims["sub"], claims["kind"], claims["name"], claims["jti"])


def _arguments(request: HttpRequest) -> dict[str, Any]:
    if request.method != "POST" or request.content_type not in ("application/x-www-form-urlencoded", ""):
        raise ToolError("invalid_arguments", f"Send a POST with a URL-encoded form that holds {FIELD}.")
    body = request.read(_MAX_BODY_BYTES + 1)  # request.POST gives up at 2.5 MB
    try:
        text = parse_qs(body.decode(), errors="strict").get(FIELD, [""])[-1]
        if len(body) > _MAX_BODY_BYTES or len(text.encode()) > MAX_ARGUMENT_BYTES:
            raise ToolError("invalid_arguments", f"{FIELD} is larger than 1 MiB.")
        arguments = _decode(text.strip() or "{}")
    except (ValueError, ArithmeticError, RecursionError, msgspec.DecodeError):
        arguments = None
    if not isinstance(arguments, dict):
        raise ToolError("invalid_arguments", f"{FIELD} is not a JSON object.")
    return arguments


def _call(function: Callable[..., Any], caller: Caller, arguments: dict[str, Any]) -> Any:
    try:
        return function(caller, **arguments)
    except ToolError:
        raise
    except Exception as error:
        log.exception("A remote tool failed for message %s", caller.message_id)
        raise ToolError("tool_failed", str(error) or type(error).__name__) from None


def _envelope(result: Any) -> bytes:
    try:
        envelope = _encode({"ok": True, "result": result})
        msgspec.json.decode(envelope, type=msgspec.Raw)  # a Decimal that is NaN is written as no JSON
    except (TypeError, ValueError, RecursionError, msgspec.MsgspecError) as error:
        raise ToolError("result_not_serializable", f"The result cannot be written as JSON: {error}") from None
    return envelope
