"""How a tool of the configuration server is declared, and what it is given."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.urls import reverse

from audit.log import Actor
from integrations import editing
from integrations.access import agents, scope
from integrations.catalogue import Catalogue
from integrations.contracts import Contract
from integrations.contracts.navigation import Schema
from integrations.pipeline.refusals import Refused

Fields = dict[str, Any]


@dataclass(frozen=True)
class Session:
    user: User  # confined to the Interfaces on which it holds "MCP Configuration"
    catalogue: Catalogue
    base_url: str

    @property
    def actor(self) -> Actor:
        return Actor(self.user, agents.AGENT)

    def visible(self, rows: QuerySet[Any]) -> QuerySet[Any]:
        return scope.visible(rows, self.user, editing.permission_for("view", rows.model()))

    def find(self, rows: QuerySet[Any], application: str, code: str) -> Any:
        return self.visible(rows).filter(application__code=application, code=code).first()

    def link(self, row: Any) -> str:
        page = f"admin:{row._meta.app_label}_{row._meta.model_name}_change"
        return self.base_url + reverse(page, args=[row.pk])


def not_found(what: str) -> Refused:
    return Refused("not_found", f"There is no {what} that your user may see.")


def iso(moment: datetime | None) -> str | None:
    return moment.isoformat(timespec="milliseconds") if moment else None


def text(description: str, longest: int = 200, **more: Any) -> Schema:
    return {"type": "string", "description": description, "maxLength": longest, **more}


def texts(description: str) -> Schema:
    return {"type": "array", "items": {"type": "string"}, "description": description, "maxItems": 1000}


APPLICATION = text("The Application's code, such as MES.", 64)


@dataclass(frozen=True)
class Tool:
    run: Callable[..., Any]  # takes a Session and the arguments; unless it is async, runs in a thread
    contract: Contract
    entry: Fields  # as tools/list gives it
    read_only: bool


def tool(
    description: str,
    required: Schema | None = None,
    optional: Schema | None = None,
    *,
    read_only: bool = True,
    reaches_out: bool = False,
) -> Callable[[Callable[..., Any]], Tool]:
    properties = (required or {}) | (optional or {})
    contract = Contract.from_schema({"properties": properties, "required": list(required or ())})
    annotations = {
        "readOnlyHint": read_only,
        "destructiveHint": not (read_only or reaches_out),  # a draft can be overwritten
        "idempotentHint": True,
        "openWorldHint": reaches_out,
    }

    def declare(run: Callable[..., Any]) -> Tool:
        entry = {"name": run.__name__, "description": description, "inputSchema": contract.published}
        return Tool(run, contract, entry | {"annotations": annotations}, read_only)

    return declare
