"""One revision of the configuration. Loading the next reuses whatever did not change."""

from collections import defaultdict
from collections.abc import Hashable
from typing import Any
from urllib.parse import unquote, urlsplit

from django.conf import settings
from django.utils.module_loading import import_string

from integrations import revision
from integrations.access.callers import Caller, load_callers
from integrations.catalogue.link import Link
from integrations.catalogue.route import Route
from integrations.models import (
    Application,
    Connection,
    Definition,
    HubSettings,
    Interface,
    OAuthGrant,
    Outage,
    OutboundCredential,
)
from integrations.secrecy import scan, vault

# What higher layers keep in the catalogue: `load(catalogue, what it returned the last time or None)`.
ADDITIONS = {"offers": "mcp_server.offers.shelf.load"}


class Catalogue:
    def __init__(self, previous: "Catalogue | None") -> None:
        self.revision = revision.read()
        self.settings = HubSettings.load()
        self.applications = {application.code: application for application in Application.objects.all()}
        self._interfaces: dict[int, list[int]] = defaultdict(list)
        for interface_id, application_id in Interface.objects.order_by().values_list("pk", "application"):
            self._interfaces[application_id].append(interface_id)
        self.callers = load_callers()
        self.caller_ids = {caller.id: caller for caller in self.callers.values()}
        self.outages = set(Outage.objects.filter(ended_at=None).values_list("connection", flat=True))
        self.links: dict[int, Link] = _load_links(previous.links if previous else {})
        self.routes: dict[int, Route] = _load_routes(previous.routes if previous else {}, self.links)

        self.by_code: dict[int, dict[str, Route]] = defaultdict(dict)  # both by Application id
        self.tools: dict[int, dict[str, Route]] = defaultdict(dict)
        self.groups: dict[tuple[int, str], list[Route]] = defaultdict(list)
        for route in self.routes.values():
            definition = route.definition
            self.by_code[definition.application_id][definition.code] = route
            if definition.exposed:
                self.tools[definition.application_id][definition.tool_name] = route
            if definition.ordering_group:
                self.groups[definition.application_id, definition.ordering_group].append(route)

        self._secrets = _own_secrets(self.settings)
        self.scanner: scan.Scanner  # the hub's own secrets
        self.agent_scanner: scan.Scanner  # those, and whatever looks like anyone's token
        if previous and previous._secrets == self._secrets:
            self.scanner, self.agent_scanner = previous.scanner, previous.agent_scanner
        else:
            issued = list(scan.issued_token_shapes())
            self.scanner = scan.Scanner(self._secrets, issued)
            self.agent_scanner = scan.Scanner(self._secrets, [*issued, *scan.TOKEN_SHAPES])
        self.additions: dict[str, Any] = {
            name: import_string(load)(self, previous.additions[name] if previous else None)
            for name, load in ADDITIONS.items()
        }
        self.memo: dict[Hashable, Any] = {}  # what higher layers derive from this revision

    @classmethod
    def load(cls, previous: "Catalogue | None" = None) -> "Catalogue":
        """Its queries see different moments, so it is read again if the configuration changed meanwhile."""
        while True:
            previous = cls(previous)
            if previous.revision == revision.read():
                return previous

    def application_for(self, caller: Caller, code: str) -> Application | None:
        """One in which the caller has no Interface does not exist for them."""
        if application := self.applications.get(code):
            for interface_id in self._interfaces[application.pk]:
                if interface_id in caller.interfaces:
                    return application
        return None

    def caller_of(self, caller_id: str, name: str) -> Caller:
        """Who began a stored message. Only a live credential is given with what it reaches."""
        return self.caller_ids.get(caller_id) or Caller(caller_id, name, frozenset())

    def is_down(self, link: Link) -> bool:
        return link.set_offline or link.id in self.outages


def _load_links(known: dict[int, Link]) -> dict[int, Link]:
    links = {}
    for connection in Connection.objects.select_related("application", "credential", "certificate", "grant"):
        link = known.get(connection.pk)
        unchanged = link and link.fingerprint == Link.fingerprint_of(connection)
        links[connection.pk] = link if link and unchanged else Link(connection)
    return links


def _load_routes(known: dict[int, Route], links: dict[int, Link]) -> dict[int, Route]:
    versions = dict(Definition.objects.order_by().values_list("pk", "changed_at"))
    current = {
        pk: route
        for pk, route in known.items()
        if route.definition.changed_at == versions.get(pk) and links.get(route.link.id) is route.link
    }
    routes = {
        pk: route for pk, route in current.items() if all(each.id in current for each in route.destinations)
    }
    changed = Definition.objects.order_by().in_bulk(versions.keys() - routes.keys())
    for definition in sorted(changed.values(), key=lambda each: not each.is_delivery):
        if link := links.get(definition.connection_id):  # else it is newer than this revision
            destinations = [routes[pk] for pk in definition.forward_to if pk in routes]
            routes[definition.pk] = Route(definition, link, destinations)
    return routes


def _own_secrets(hub_settings: HubSettings) -> set[str]:
    secrets = {hub_settings.ai_api_key, *vault.key_material(), settings.DATABASES["default"].get("PASSWORD")}
    secrets.add(unquote(urlsplit(settings.REDIS_URL).password or ""))
    for kind, secret in OutboundCredential.objects.values_list("kind", "secret"):
        if kind == OutboundCredential.Kind.CERTIFICATE:  # only its private key is secret
            key = secret.partition("PRIVATE KEY-----")[2].partition("-----END")[0]
            secrets.update(line for line in key.split() if len(line) > 30)
        else:
            secrets.add(secret)
    secrets.update(*OAuthGrant.objects.values_list("access_token", "refresh_token"))
    # A short one is looked for only in what its own Connection answers: see Link.scanner.
    return {secret for secret in secrets if secret and len(secret) >= scan.Scanner.SHORT}
