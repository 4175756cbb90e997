"""The exposed offers, as the catalogue holds them."""

from collections import defaultdict
from functools import cached_property
from typing import Any

from integrations.access.callers import Caller
from integrations.catalogue import Catalogue
from integrations.templating.template import Template
from mcp_server.models import OFFERS, Prompt, Resource, ResourceFolder
from mcp_server.uris import UriTemplate


class Served:
    """An offer, ready to serve. It outlives a reload that does not change it."""

    access_needed = "read"

    def __init__(self, row: Any) -> None:
        self.row = row
        self.key: str = row.key
        self.interface_id: int = row.interface_id
        self.memo: dict[str, Any] = {}

    @cached_property
    def uri_template(self) -> UriTemplate:
        return UriTemplate(self.row.uri)

    @cached_property
    def template(self) -> Template:
        return self.row.compiled_template()


class Shelf:
    """What callers of one reach see of one Application, each kind in the order of its codes."""

    def __init__(self, offers: list[Served]) -> None:
        resources = [each for each in offers if isinstance(each.row, Resource)]
        self.resources = {each.row.uri: each for each in resources if not each.row.is_template}
        self.templates = {each.row.uri: each for each in resources if each.row.is_template}
        self.folders = {each.row.code: each for each in offers if isinstance(each.row, ResourceFolder)}
        self.prompts = {each.row.code: each for each in offers if isinstance(each.row, Prompt)}
        self.readable = [*self.resources.values(), *self.templates.values(), *self.folders.values()]

    def template_for(self, uri: str) -> tuple[Served, dict[str, str]] | None:
        for served in self._closest_first:
            if arguments := served.uri_template.match(uri):
                return served, arguments
        return None

    @cached_property
    def _closest_first(self) -> list[Served]:
        return sorted(self.templates.values(), key=lambda each: -each.uri_template.fixed_length)


def shelf_for(catalogue: Catalogue, application_id: int, caller: Caller) -> Shelf:
    key = ("shelf", application_id, caller.interfaces, caller.access)
    if (shelf := catalogue.memo.get(key)) is None:
        offers = catalogue.additions["offers"].get(application_id, ())
        shelf = catalogue.memo[key] = Shelf([each for each in offers if caller.may_use(each)])
    return shelf


def load(catalogue: Catalogue, previous: dict[int, list[Served]] | None) -> dict[int, list[Served]]:
    """By Application id. Content is read only for the rows that changed."""
    known = {(type(each.row), each.row.pk): each for group in (previous or {}).values() for each in group}
    offers = []
    for model in OFFERS:
        exposed, changed = model.objects.filter(exposed=True).order_by(), []
        for pk, changed_at in exposed.values_list("pk", "changed_at"):
            if (served := known.get((model, pk))) and served.row.changed_at == changed_at:
                offers.append(served)
            else:
                changed.append(pk)
        offers += map(Served, exposed.in_bulk(changed).values())
    by_application = defaultdict(list)
    for served in sorted(offers, key=lambda each: each.row.code):
        if not isinstance(served.row, ResourceFolder) or _is_usable(served.row, catalogue):
            by_application[served.row.application_id].append(served)
    return by_application


def _is_usable(folder: ResourceFolder, catalogue: Catalogue) -> bool:
    link = catalogue.links.get(folder.connection_id)
    return link is not None and folder.why_unusable(link.connection) is None
