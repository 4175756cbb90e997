"""Where each operation is served and how it signs in: one Connection for each such pair."""

from collections import Counter
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import urljoin

from django.utils.translation import gettext as _

from integrations.openapi.description import Description, Operation, Unsupported, text_of
from integrations.openapi.names import VARIABLE

# What reading a part of the file raises when that part has the wrong shape.
MALFORMED = (LookupError, TypeError, AttributeError)
USER_TO_SET = "set-in-the-admin"


class Route(NamedTuple):
    server: str
    scheme: str  # empty if it needs no sign-in


class Access:
    def __init__(self, description: Description) -> None:
        self.description = description
        self.popularity: Counter[str] = Counter()
        routes: Counter[Route] = Counter()
        for operation in description.operations:
            with suppress(Unsupported, *MALFORMED):
                self.popularity.update(filter(None, self._schemes(operation)))
        for operation in description.operations:
            with suppress(Unsupported, *MALFORMED):
                routes[self._own_route(operation)] += 1
        # Judged on the whole file, so that it does not depend on which operations are picked.
        self.main = max(routes, key=lambda route: (bool(route.scheme), routes[route]), default=Route("", ""))

    def route(self, operation: Operation) -> Route:
        """Raises Unsupported."""
        route = self._own_route(operation)
        return self.main if route == (self.main.server, "") else route

    def _own_route(self, operation: Operation) -> Route:
        scheme = max(self._schemes(operation), key=lambda name: self.popularity[name])
        for holder in (operation.declared, operation.shared, self.description.data):
            if holder.get("servers"):
                return Route(_address(holder["servers"][0]), scheme)
        return Route("", scheme)

    def _schemes(self, operation: Operation) -> list[str]:
        """Those that would each be enough."""
        choices = operation.declared.get("security", self.description.data.get("security")) or [{}]
        names = [next(iter(choice), "") for choice in choices if len(choice) <= 1]
        if usable := [name for name in names if not name or self.credential(name, "")]:
            return usable
        raise Unsupported(
            _("It signs in with %s. The hub sends one of: Basic, Bearer, OAuth2, a key in a header.")
            % " / ".join(" + ".join(choice) for choice in choices)
        )

    def _declared(self, scheme: str) -> dict[str, Any]:
        schemes = self.description.data.get("components", {}).get("securitySchemes", {})
        return self.description.resolve(schemes.get(scheme, {}))

    def credential(self, scheme: str, url: str) -> dict[str, str] | None:
        """The keys of its Outbound Credential, or None if the hub cannot sign in that way."""
        match self._declared(scheme):
            case {"type": "http", "scheme": str(name)} if name.lower() == "basic":
                return {"kind": "basic", "username": USER_TO_SET}
            case {"type": "http", "scheme": str(name)} if name.lower() == "bearer":
                return {"kind": "bearer"}
            case {"type": "apiKey", "in": "header", "name": str(name)}:
                return {"kind": "header", "header": name}
            case {"type": "oauth2", "flows": {"clientCredentials": {"tokenUrl": str(token_url)}}}:
                return {"kind": "oauth2", "username": USER_TO_SET, "token_url": urljoin(f"{url}/", token_url)}
            case {"type": "oauth2" | "openIdConnect"}:  # a person signs in elsewhere, and brings the token
                return {"kind": "bearer"}
            case {"type": "mutualTLS"}:
                return {"kind": "certificate"}
        return None

    def scopes(self, operation: Operation, scheme: str) -> set[str]:
        choices = operation.declared.get("security", self.description.data.get("security")) or []
        return {text_of(scope) for choice in choices for scope in choice.get(scheme) or []}


def _address(server: dict[str, Any]) -> str:
    variables = server.get("variables") or {}
    filled = VARIABLE.sub(
        lambda found: text_of(variables.get(found[1], {}).get("default", found[0])),
        text_of(server["url"]),
    )
    return filled.rstrip("/")
