from typing import Any, ClassVar

from django.db import models
from django.utils.translation import gettext_lazy as _

from integrations.connectors.base import Options, Traits
from integrations.contracts import Contract
from integrations.models.application import ApplicationPart, Interface
from integrations.models.connection import Connection
from integrations.models.definition_rules import clean_definition
from integrations.models.exposure import Exposure
from integrations.models.fields import ExactJSONField, History
from integrations.models.queueing import EQUIPMENT_EXPIRY_SECONDS, Mode, Queueing
from integrations.models.transforming import Transforming


class Definition(ApplicationPart, Queueing, Transforming, Exposure):
    """A Delivery or a Collector.

    Its parameters, rules and destinations are part of the row, so that one validation sees all of
    a change and one history record holds all of a version.
    """

    class Type(models.TextChoices):
        DELIVERY = "delivery", _("Delivery")
        COLLECTOR = "collector", _("Collector")

    type = models.CharField(_("type"), max_length=9, choices=Type, editable=False)
    interface = models.ForeignKey(Interface, models.PROTECT, verbose_name=_("Interface"))
    active = models.BooleanField(
        _("active"), default=True, help_text=_("An inactive Definition takes no calls, and its queue waits.")
    )
    connection = models.ForeignKey(Connection, models.PROTECT, verbose_name=_("Connection"))
    operation = ExactJSONField(_("operation"), default=dict, blank=True)
    content_type = models.CharField(_("Content-Type"), max_length=200, default="application/json")
    # With neither of these a Delivery takes the finished body. An empty list means no arguments.
    parameters = ExactJSONField(_("parameters"), null=True, blank=True)
    input_schema = ExactJSONField(_("JSON Schema"), null=True, blank=True)
    business_errors = ExactJSONField(_("Business Error rules"), default=list, blank=True)
    equipment_write = models.BooleanField(
        _("equipment write"), default=False, help_text=_("It changes a device or posts to an ERP.")
    )
    forward_to = ExactJSONField(_("forward to"), default=list, blank=True)  # ids of Deliveries
    split = models.CharField(
        _("split"),
        max_length=500,
        blank=True,
        help_text=_("An expression that gives a list, such as content.rows. Each item is forwarded alone."),
    )
    encrypt_content = models.BooleanField(
        _("encrypt content"), default=False, help_text=_("Stored encrypted, and never shown to an agent.")
    )
    webservice = models.BooleanField(
        _("Enable WebService (WSDL)"), default=False, help_text=_("Producers can also call it over SOAP.")
    )
    changed_at = models.DateTimeField(auto_now=True)  # tells the catalogue what to compile again
    history = History(excluded_fields=["changed_at"])

    fixed_type: ClassVar[str] = ""
    known_destinations: "list[Definition] | None" = None  # set by whoever has them loaded already

    class Meta(ApplicationPart.Meta):
        verbose_name = _("Definition")
        verbose_name_plural = _("Definitions")
        default_permissions = ()
        permissions = [
            ("use_mcp_tools", _("MCP Integration Tools")),
            ("view_mcp_servers", _("Can view MCP Servers")),
            ("switch_mcp_tools", _("Can enable and disable MCP tools")),
        ]
        constraints = [
            *ApplicationPart.Meta.constraints,
            models.UniqueConstraint(
                fields=["application", "tool_name"],
                condition=~models.Q(tool_name=""),
                name="tool_name_unique",
            ),
        ]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if self.fixed_type and not args:
            kwargs["type"] = self.fixed_type
        super().__init__(*args, **kwargs)

    def save(self, *args: Any, **kwargs: Any) -> None:
        self.application_id = self.interface.application_id
        if fields := kwargs.get("update_fields"):
            kwargs["update_fields"] = [*fields, "changed_at"]
        super().save(*args, **kwargs)

    @staticmethod
    def every_kind() -> "models.QuerySet[Definition]":
        return Definition.objects.all()

    def clean_fields(self, exclude: Any = None) -> None:
        if self.interface_id:
            self.application_id = self.interface.application_id
        super().clean_fields(exclude)

    def clean(self) -> None:
        if self.interface_id and self.connection_id:  # else the fields' own errors say what is missing
            self.application_id = self.interface.application_id
            super().clean()
            clean_definition(self)

    def validate_constraints(self, exclude: Any = None) -> None:
        """`clean` has checked both, names the rival, and takes a third of the time."""

    @property
    def is_delivery(self) -> bool:
        return self.type == self.Type.DELIVERY

    @property
    def is_queued(self) -> bool:
        return self.is_delivery and self.mode == Mode.ASYNC

    @property
    def operation_class(self) -> "type[Options] | None":  # type: ignore[valid-type]
        connector = self.connection.connector
        return connector.DeliveryOperation if self.is_delivery else connector.CollectorOperation

    def parsed_operation(self) -> Any:
        operation_class: Any = self.operation_class
        return operation_class.model_validate(self.operation)

    @property
    def traits(self) -> Traits:
        return self.connection.connector.traits(self.parsed_operation())

    @property
    def contract(self) -> Contract:
        if self.input_schema is not None:
            return Contract.from_schema(self.input_schema)
        if self.parameters is None and self.is_delivery:
            return Contract.for_finished_body(self.content_type)
        return Contract.from_parameters(self.parameters or [])

    def destinations(self) -> "list[Definition]":
        """The Deliveries it forwards to."""
        if self.known_destinations is not None or not self.forward_to:
            return self.known_destinations or []
        found = Definition.objects.select_related("connection", "application").in_bulk(self.forward_to)
        return [found[pk] for pk in self.forward_to if pk in found]

    @property
    def is_equipment_write(self) -> bool:
        if self.equipment_write or self.traits.equipment_write:
            return True
        return any(each.is_delivery and each.is_equipment_write for each in self.destinations())

    @property
    def writes_to_connection(self) -> bool:
        """What "Freeze writes" stops."""
        return self.is_delivery or self.equipment_write or not self.traits.read_only

    @property
    def is_idempotent(self) -> bool:
        """Whether an unknown outcome may be tried again. For an equipment write only if a person said so."""
        if self.idempotent is not None:
            return self.idempotent
        traits = self.traits
        return traits.idempotent and not (self.equipment_write or traits.equipment_write)

    @property
    def expiry_seconds(self) -> float | None:
        return self.expires_after_seconds or (EQUIPMENT_EXPIRY_SECONDS if self.is_equipment_write else None)


class OfFixedType(models.Manager[Any]):
    def get_queryset(self) -> models.QuerySet[Any]:
        return super().get_queryset().filter(type=self.model.fixed_type)


class Delivery(Definition):
    fixed_type = Definition.Type.DELIVERY
    objects: ClassVar[OfFixedType] = OfFixedType()

    class Meta:
        proxy = True
        verbose_name = _("Delivery")
        verbose_name_plural = _("Deliveries")


class Collector(Definition):
    fixed_type = Definition.Type.COLLECTOR
    objects: ClassVar[OfFixedType] = OfFixedType()

    class Meta:
        proxy = True
        verbose_name = _("Collector")
        verbose_name_plural = _("Collectors")
