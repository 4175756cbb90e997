"""The Pack format. A new field is one `Key` here; a new section is one class, named in SECTIONS."""

from collections.abc import Iterable
from typing import Any

from django.db.models import Model, Q
from django.utils.translation import gettext_lazy as _

from integrations.connectors import KINDS, connector_class
from integrations.contracts import Parameter, parse_parameters
from integrations.contracts.navigation import Schema
from integrations.contracts.parameters import stored_form
from integrations.exposable import users_of_connections
from integrations.models import (
    Application,
    Collector,
    Connection,
    Delivery,
    Interface,
    OutboundCredential,
)
from integrations.models.definition_rules import COLLECTOR_ONLY, DELIVERY_ONLY
from integrations.packs.keys import Describe, Destinations, Key, ProducerTransformers, Reference, Respelled
from integrations.packs.section import Section
from integrations.rules import BusinessErrorRule
from integrations.transformers import TransformerSpec

NO_SECRETS = _("A Pack holds no secret, nor its hosts: use set_secret or the admin.")
NO_EXPOSING = _("A Pack cannot expose a tool: use expose_tool or the admin.")
STATE = _("This is the state of one hub, which a person sets in its admin.")
DERIVED = _("The hub works this out by itself.")


class Credentials(Section):
    name = "credentials"
    model = OutboundCredential
    keys = (Key("name"), Key("kind"), Key("username"), Key("header"), Key("token_url"), Key("scope"))
    left_out = {"secret": NO_SECRETS, "hosts": NO_SECRETS}

    def bears_on(self, row: Any) -> Iterable[Model]:
        users = Q(connection__credential=row.pk) | Q(connection__certificate=row.pk)
        return users_of_connections(users) if row.pk else []


class Applications(Section):
    name = "applications"
    model = Application
    keys = (
        Key("code"),
        Key("name", harmless=True, always_written=True),
        Key("description", harmless=True),
    )
    left_out = {"offline": STATE}


class Settings(Key):
    def python_type(self, row: Any) -> Any:
        return row.connector.Settings if row.kind in KINDS else dict[str, Any]


class Connections(Section):
    name = "connections"
    model = Connection
    parent, parent_field = Applications, "application"
    keys = (
        Key("code"),
        Key("description", harmless=True),
        Key("kind"),
        Key("url"),
        Reference("credential", by="name"),
        Reference("certificate", by="name"),
        Key("timeout_seconds", harmless=True),
        Key("concurrency", harmless=True),
        Key("rate_per_second", harmless=True),
    )
    other_keys = Settings("settings")
    left_out = {"writes_frozen": STATE}

    def bears_on(self, row: Any) -> Iterable[Model]:
        return users_of_connections(Q(connection=row.pk)) if row.pk else []

    def more_schema(self, describe: Describe) -> Schema:
        kinds = []
        for kind in KINDS:
            settings = connector_class(kind).Settings
            own = describe(settings).get("properties", {})
            names = dict.fromkeys((key.name for key in self.keys), True)
            then = {"properties": names | own, "additionalProperties": False}
            kinds.append({"if": {"properties": {"kind": {"const": kind}}}, "then": then})
        return {"allOf": [{"properties": {"kind": {"enum": list(KINDS)}}}, *kinds]}


class Interfaces(Section):
    name = "interfaces"
    model = Interface
    parent, parent_field = Applications, "application"
    keys = (
        Key("code"),
        Key("description", harmless=True),
        Key("retention_days", harmless=True, always_written=True),
        Key("failed_retention_days", harmless=True),
    )


class Operation(Respelled):
    def python_type(self, row: Any) -> Any:
        return (row.connection_id and row.operation_class) or dict[str, Any]

    def respell(self, row: Any) -> Any:
        return row.parsed_operation().model_dump(exclude_defaults=True, by_alias=True)

    def json_schema(self, model: Any, describe: Describe) -> Schema:
        name = "DeliveryOperation" if model is Delivery else "CollectorOperation"
        operations = dict.fromkeys(getattr(connector_class(kind), name) for kind in KINDS)
        return {"anyOf": [describe(operation) for operation in operations if operation]}


class Parameters(Respelled):
    def respell(self, row: Any) -> Any:
        return row.parameters and [stored_form(each) for each in parse_parameters(row.parameters)]


DEFINITION_KEYS = (
    Key("code"),
    Key("description", harmless=True),
    Key("active"),
    Key("mode", always_written=True),
    Reference("connection"),
    Operation("operation"),
    Key("content_type"),
    Parameters("parameters", holds=list[Parameter]),
    Key("input_schema", holds=dict[str, Any]),
    Key("business_errors", holds=list[BusinessErrorRule]),
    Key("transformer", holds=TransformerSpec),
    ProducerTransformers("producer_transformers", holds=dict[str, TransformerSpec]),
    Destinations("forward_to"),
    Key("split"),
    Key("encrypt_content"),
    Key("equipment_write"),
    Key("webservice", harmless=True),
    Key("idempotent"),
    Key("ordering"),
    Key("ordering_key"),
    Key("ordering_group"),
    Key("hold_on_failure"),
    Key("retry.attempts", harmless=True),
    Key("retry.first_delay_seconds", harmless=True),
    Key("retry.max_delay_seconds", harmless=True),
    Key("expires_after_seconds"),
    Key("requires_approval"),
    Key("approval_timeout_seconds"),
    # Exposing fills these in, and the Pack that a tool came from must still import as unchanged.
    Key("tool.name", kept_without="tool.name"),
    Key("tool.description", kept_without="tool.description"),
    Key("tool.limit_per_minute", kept_without="tool.limit_per_minute"),
    Key("tool.return_content", kept_without="tool"),
)


class InterfaceParts(Section):
    """Rows inside an Interface, whose codes are unique in its Application."""

    parent, parent_field = Interfaces, "interface"

    def place(self, row: Any, parent: Any) -> None:
        row.interface, row.application = parent, parent.application

    def namespace(self, parent: Any) -> dict[str, Any]:
        return {"application": parent.application}


class Definitions(InterfaceParts):
    left_out = {"exposed": NO_EXPOSING, "type": DERIVED, "application": DERIVED, "changed_at": DERIVED}


class Deliveries(Definitions):
    name = "deliveries"
    model = Delivery
    keys = tuple(key for key in DEFINITION_KEYS if key.field not in COLLECTOR_ONLY)
    left_out = Definitions.left_out | dict.fromkeys(COLLECTOR_ONLY, _("Only a Collector has this."))


class Collectors(Definitions):
    name = "collectors"
    model = Collector
    keys = tuple(key for key in DEFINITION_KEYS if key.field not in DELIVERY_ONLY)
    left_out = Definitions.left_out | dict.fromkeys(DELIVERY_ONLY, _("Only a Delivery has this."))
