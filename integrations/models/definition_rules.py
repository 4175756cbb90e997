"""The one validation of a Definition, for every screen, command and Pack."""

import re
from typing import TYPE_CHECKING

from django.utils.translation import gettext as _
from pydantic import TypeAdapter

from integrations import expressions
from integrations.contracts.parameters import parse_parameters, stored_form
from integrations.models.fields import Problems
from integrations.models.loops import refuse_loops
from integrations.rules import BusinessErrorRule

if TYPE_CHECKING:
    from integrations.models.definition import Definition

DELIVERY_ONLY = (
    *("mode", "ordering", "ordering_key", "ordering_group", "hold_on_failure", "requires_approval"),
    *("transformer", "producer_transformers", "webservice"),
)
COLLECTOR_ONLY = ("forward_to", "split", "tool_return_content")

_CONTENT_TYPE = re.compile(r"[\w.+-]+/[\w.+-]+( *;[ -~]*)?", re.ASCII)
_parse_rules = TypeAdapter(list[BusinessErrorRule]).validate_python


def clean_definition(definition: "Definition") -> None:
    """Also rewrites structured fields in their one stored spelling."""
    problems = Problems()
    others = definition.every_kind().filter(application=definition.application_id).exclude(pk=definition.pk)
    stored = definition.every_kind().filter(pk=definition.pk).first() if definition.pk else None
    if stored and stored.type != definition.type:
        problems.add("code", _("A Delivery cannot become a Collector, nor the reverse."))
    if others.filter(code=definition.code).exists():
        problems.add("code", _("This code is already used in this Application."))
    if not _CONTENT_TYPE.fullmatch(definition.content_type):
        problems.add("content_type", _("Give a media type, such as application/json."))
    for name in COLLECTOR_ONLY if definition.is_delivery else DELIVERY_ONLY:
        if getattr(definition, name) != definition._meta.get_field(name).get_default():  # type: ignore[union-attr]
            problems.add(name, _("A %s does not have this.") % definition.get_type_display())
    with problems.of("business_errors"):
        rules = _parse_rules(definition.business_errors)
        definition.business_errors = [rule.model_dump(exclude_defaults=True) for rule in rules]
    if definition.split:
        with problems.of("split"):
            expressions.check(definition.split, {"content"})
    definition.clean_queueing(problems)
    if definition.ordering_group:
        group = others.filter(ordering_group=definition.ordering_group)
        if rival := group.exclude(ordering=definition.ordering).first():
            problems.add("ordering", _("It must be the same as in %s, which shares this group.") % rival)

    fundamental = Problems()
    _clean_contract(definition, fundamental)
    _clean_operation(definition, fundamental)
    _clean_destinations(definition, fundamental)
    if not fundamental.by_field:
        with problems.of("operation" if definition.is_delivery else "forward_to"):
            refuse_loops(definition.connection, definition)
        definition.clean_exposure(stored, problems)
    problems.by_field |= fundamental.by_field
    problems.raise_any()


def _clean_contract(definition: "Definition", problems: Problems) -> None:
    if definition.input_schema is not None and definition.parameters is not None:
        problems.add("input_schema", _("Give parameters or a JSON Schema, not both."))
        return
    with problems.of("parameters" if definition.input_schema is None else "input_schema"):
        if definition.parameters is not None:
            definition.parameters = [stored_form(each) for each in parse_parameters(definition.parameters)]
        definition.contract  # noqa: B018 - building it is the check


def _clean_operation(definition: "Definition", problems: Problems) -> None:
    connection = definition.connection
    if connection.application_id != definition.application_id:
        problems.add("connection", _("The Connection must belong to the Interface's Application."))
    elif definition.operation_class is None:
        problems.add("connection", _("A %s cannot use this kind.") % definition.get_type_display())
    else:
        always_given = None if problems.by_field else definition.contract.always_given
        if not problems.by_field and (transformer := definition.clean_transformers(problems)):
            always_given = transformer.always_gives
        elif definition.transformer:
            always_given = None
        with problems.of("operation"):
            operation = definition.parsed_operation()
            definition.operation = operation.model_dump(exclude_defaults=True, by_alias=True)
            if definition.equipment_write and definition.traits.replayed_by_destination:
                problems.add(
                    "operation", _("A command is never retained: it would reach a device again later.")
                )
            # An exposed Collector may lose its last parameter: it is then no longer listed.
            if not definition.is_delivery and not problems.by_field and not definition.contract.properties:
                always_given = None
            connection.connector.check_operation(operation, always_given, definition.content_type)
            connection.connector.check_definition(definition, operation)


def _clean_destinations(definition: "Definition", problems: Problems) -> None:
    definition.forward_to = list(dict.fromkeys(definition.forward_to))
    if sum(each.is_delivery for each in definition.destinations()) != len(definition.forward_to):
        problems.add("forward_to", _("A Collector forwards only to Deliveries."))
