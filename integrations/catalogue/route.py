from functools import cached_property
from typing import Any

from integrations.access.callers import Caller
from integrations.catalogue.link import Link
from integrations.connectors.base import Traits
from integrations.contracts import Contract
from integrations.models import Definition
from integrations.rules import BusinessErrorRule
from integrations.transformers import Transformer


class Route:
    """A Definition, ready to run. Its parts compile on first use, and none of them asks the database."""

    def __init__(self, definition: Definition, link: Link, destinations: list["Route"]) -> None:
        definition.connection, definition.application = link.connection, link.connection.application
        definition.known_destinations = [each.definition for each in destinations]
        self.definition: Definition = definition
        self.link = link
        self.destinations = destinations
        self.id: int = definition.pk
        self.interface_id: int = definition.interface_id
        self.is_delivery = definition.is_delivery
        self.is_queued = definition.is_queued
        self.memo: dict[Any, Any] = {}  # what higher layers derive from it

    def __str__(self) -> str:
        return str(self.definition)

    def takes_calls_from(self, caller: Caller) -> bool:
        return caller.may_use(self) and self.definition.active and not self.traits.fired_by_source

    @cached_property
    def contract(self) -> Contract:
        return self.definition.contract

    @cached_property
    def operation(self) -> Any:
        return self.definition.parsed_operation()

    @cached_property
    def transformer(self) -> Transformer | None:
        return self.definition.own_transformer()

    def producer_transformer(self, caller: "Caller") -> Transformer | None:
        if not self.definition.producer_transformers:
            return None
        if (key := ("producer", caller.producer_id)) not in self.memo:
            self.memo[key] = self.definition.producer_transformer(caller.producer_id)
        return self.memo[key]

    @cached_property
    def traits(self) -> Traits:
        return self.definition.traits

    @cached_property
    def is_equipment_write(self) -> bool:
        return self.definition.is_equipment_write

    @cached_property
    def is_idempotent(self) -> bool:
        return self.definition.is_idempotent

    @cached_property
    def expiry_seconds(self) -> float | None:
        return self.definition.expiry_seconds

    @cached_property
    def writes_to_connection(self) -> bool:
        return self.definition.writes_to_connection

    @cached_property
    def access_needed(self) -> str:
        """A read-only key must not reach a machine by way of a Collector."""
        if self.is_delivery:
            return "write"
        return "both" if self.is_equipment_write else "read"

    @cached_property
    def is_listed(self) -> bool:
        return self.definition.exposed and self.definition.why_not_listed() is None

    @cached_property
    def request_rules(self) -> list[BusinessErrorRule]:
        return [rule for rule in self._rules if not rule.judges_reply]

    @cached_property
    def reply_rules(self) -> list[BusinessErrorRule]:
        return [rule for rule in self._rules if rule.judges_reply]

    @cached_property
    def _rules(self) -> list[BusinessErrorRule]:
        return [BusinessErrorRule.model_validate(rule) for rule in self.definition.business_errors]
