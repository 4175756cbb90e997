"""The Pack for chosen operations. It is imported with `partial`, so an operator's later edits stay."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urljoin

import pydantic
from django.utils.translation import gettext as _

from audit.log import Actor
from integrations.access import agents
from integrations.connectors.http.connector import HttpConnector
from integrations.models import Connection, Definition, OutboundCredential
from integrations.models.exposure import DEFAULT_LIMIT_PER_MINUTE, STATUS_TOOL
from integrations.openapi.access import MALFORMED, USER_TO_SET, Access, Route
from integrations.openapi.description import Description, Operation, Unsupported
from integrations.openapi.names import code_from, marked
from integrations.openapi.requests import Request
from integrations.openapi.schemas import brief
from integrations.packs import PackError, Problem

_READS = ("GET", "HEAD", "OPTIONS")
_TOOL_DESCRIPTION_CHARACTERS = 1000


@dataclass
class Draft:
    pack: dict[str, Any] = field(default_factory=dict)
    drafted: int = 0
    left_out: dict[str, str] = field(default_factory=dict)  # by "METHOD /path", with the reason
    notes: list[str] = field(default_factory=list)


def draft(
    actor: Actor,
    description: Description,
    application: str,
    interface: str,
    *,
    operations: Iterable[Operation] | None = None,
    url: str = "",
    connection: str = "",
) -> Draft:
    """Writes nothing: give `.pack` to `import_pack(..., partial=True)`. Raises PackError.

    `url` replaces the file's server. `connection` is the main Connection's code, new or existing.
    """
    drafter = _Drafter(actor, description, application, interface, url, connection or interface.lower())
    result = drafter.result
    if operations is None:
        result.left_out |= description.unreadable
    for operation in description.operations if operations is None else operations:
        try:
            drafter.add(operation)
        except pydantic.ValidationError as invalid:
            result.left_out[str(operation)] = invalid.errors()[0]["msg"].removeprefix("Value error, ")
        except ValueError as reason:
            result.left_out[str(operation)] = str(reason)
        except MALFORMED:
            result.left_out[str(operation)] = _("It does not follow the OpenAPI specification.")
    return drafter.finish()


class _Drafter:
    def __init__(
        self, actor: Actor, description: Description, application: str, interface: str, url: str, code: str
    ) -> None:
        self.description, self.access = description, Access(description)
        self.application, self.interface, self.url, self.code = application, interface, url.rstrip("/"), code
        self.may_add_credentials = actor.via not in agents.DOORS and (
            not actor.user or actor.user.has_perm("integrations.add_outboundcredential")
        )
        stored = Definition.objects.filter(application__code=application).select_related(
            "interface", "connection"
        )
        self.stored = {each.code: each for each in stored}
        self.tool_names = {STATUS_TOOL, *(each.tool_name for each in stored)}
        self.connections = {
            each.code: each for each in Connection.objects.filter(application__code=application)
        }
        self.routes: dict[Route, set[str]] = {}  # with the OAuth2 scopes that its operations need
        self.entries: dict[str, list[dict[str, Any]]] = {"deliveries": [], "collectors": []}
        self.result = Draft()

    def add(self, operation: Operation) -> None:
        route, reads = self.access.route(operation), operation.method in _READS
        if route.server != self.access.main.server:
            HttpConnector.check_url(self._url(route))
        stored, code = self.stored.get(operation.code), self._code(route)
        if stored and (
            stored.interface.code != self.interface
            or stored.connection.code != code
            or stored.is_delivery == reads
        ):
            raise Unsupported(
                _("The code %s is taken by another Definition of this Application.") % stored.code
            )
        credential = self.access.credential(route.scheme, "") if route.scheme else None
        request = Request(self.description, operation, (credential or {}).get("header", ""))
        text = _describe(operation)
        entry = {"code": operation.code, "description": text, "connection": code, **request.keys()}
        if not stored:
            name = operation.code.lower()
            tool = {"description": text, "limit_per_minute": DEFAULT_LIMIT_PER_MINUTE}
            tool |= {} if name in self.tool_names else {"name": name}
            entry |= {"tool": tool | {"return_content": True}} if reads else {"mode": "sync", "tool": tool}
        scopes = self.access.scopes(operation, route.scheme)
        self.routes.setdefault(route, set()).update(scopes)
        self.entries["collectors" if reads else "deliveries"].append(entry)
        self.result.drafted += 1
        self.result.notes += [f"{operation}: {note}" for note in request.notes]

    def finish(self) -> Draft:
        credentials: list[dict[str, str]] = []
        connections = [self._connection(route, credentials) for route in self.routes]
        interface = {"code": self.interface, **self.entries}
        application = {"code": self.application, "connections": connections, "interfaces": [interface]}
        applications = [application] if self.result.drafted else []
        self.result.pack = {"pack": 1, "applications": applications, "credentials": credentials}
        return self.result

    def _code(self, route: Route) -> str:
        if route == self.access.main:
            return self.code
        is_same_server = route.server == self.access.main.server
        code = code_from(f"{self.code} {route.scheme if is_same_server else ''}")
        return (code if is_same_server else marked(code, " ".join(route))).lower()

    def _url(self, route: Route) -> str:
        main, stored = self.access.main.server, self.connections.get(self.code)
        url = self.url or (stored.url if stored else main)
        return url if route.server == main else urljoin(f"{url}/", route.server)

    def _connection(self, route: Route, credentials: list[dict[str, str]]) -> dict[str, Any]:
        code, url = self._code(route), self._url(route)
        is_main_server = route.server == self.access.main.server
        if stored := self.connections.get(code):
            if stored.kind != "http":
                raise PackError(
                    Problem(_("The Connection %s is not an HTTP one. Choose another code.") % stored)
                )
            return {"code": code, "url": url if self.url and is_main_server else stored.url}
        if not url.startswith(("http://", "https://")) or "{" in url:
            raise PackError(
                Problem(_("Give the address of the API in full, such as https://mes.example.com/api."))
            )
        if not is_main_server:
            self.result.notes.append(_("Some operations have a server of their own: %s.") % url)
        entry = {"code": code, "description": self.description.title, "kind": "http", "url": url}
        if not route.scheme:
            return entry
        name = code_from(f"{self.application} {code}").lower().replace("_", "-")
        if OutboundCredential.objects.filter(name=name).exists() or not self.may_add_credentials:
            self.result.notes.append(_("Choose an Outbound Credential for the Connection %s.") % code)
            return entry
        credential = {"name": name, **(self.access.credential(route.scheme, url) or {})}
        if credential["kind"] == "oauth2":
            credential["scope"] = " ".join(sorted(self.routes[route]))
        if credential.get("username") == USER_TO_SET:
            self.result.notes.append(_("Set the user or client id of the Outbound Credential %s.") % name)
        credentials.append(credential)
        return entry | {"credential": name}


def _describe(operation: Operation) -> str:
    summary, details = brief(operation.summary), brief(operation.declared.get("description"), 10**6)
    if summary and details and not details.startswith(summary.rstrip(".")):
        details = f"{summary.rstrip('.')}. {details}"
    lead = "Deprecated. " if operation.deprecated else ""
    return brief(lead + (details or summary or str(operation)), _TOOL_DESCRIPTION_CHARACTERS)
