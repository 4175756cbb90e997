"""The "Expose as MCP tool" fields of a Definition, and their rules."""

import re
from typing import TYPE_CHECKING, Any, cast

from django.core.validators import MinValueValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from integrations.models.fields import Problems, code_validator

if TYPE_CHECKING:
    from integrations.models.definition import Definition

STATUS_TOOL = "cms_message_status"
DEFAULT_LIMIT_PER_MINUTE = 30
LONG_TOOL_NAME = 50  # clients add a prefix, then cap the name at 64
NEEDS_CONFIRMATION = "needs_confirmation"


class Exposure(models.Model):
    exposed = models.BooleanField(_("Expose as MCP tool"), default=False)
    tool_name = models.CharField(_("tool name"), max_length=64, blank=True, validators=[code_validator])
    tool_description = models.TextField(_("description for the AI"), blank=True)
    tool_limit_per_minute = models.PositiveBigIntegerField(
        _("limit per minute"), null=True, blank=True, validators=[MinValueValidator(1)]
    )
    tool_return_content = models.BooleanField(_("Return collected content to the AI"), default=False)

    # Not stored: whoever saves sets it after a person agreed that an agent may write to equipment.
    equipment_write_confirmed = False

    class Meta:
        abstract = True

    @property
    def _definition(self) -> "Definition":
        return cast("Definition", self)

    @property
    def is_disabled_tool(self) -> bool:
        return bool(self.tool_name) and not self.exposed

    @property
    def returns_content(self) -> bool:
        return self.tool_return_content and not self._definition.encrypt_content

    def suggest_tool_name(self) -> str:
        base = re.sub(r"[^a-z0-9_-]+", "_", self._definition.code.lower())[:60] or "tool"
        taken = {
            STATUS_TOOL,
            *self._siblings().filter(tool_name__startswith=base).values_list("tool_name", flat=True),
        }
        candidates = (base if number == 1 else f"{base}_{number}" for number in range(1, len(taken) + 2))
        return next(name for name in candidates if name not in taken)

    def why_not_exposable(self) -> Any | None:
        definition = self._definition
        if definition.is_delivery:
            return None
        if definition.traits.fired_by_source:
            return _("Its source fires this Collector, so an agent cannot call it.")
        if not definition.contract.properties:
            return _("A Collector needs at least one Input Parameter to be a tool.")
        return None

    def why_not_listed(self) -> Any | None:
        """Why agents cannot see this tool, or None if they can."""
        if not self.exposed:
            return _("The switch is off.")
        if not self._definition.active:
            return _("The Definition is inactive.")
        return self.why_not_exposable()

    def clean_exposure(self, stored: "Definition | None", problems: Problems) -> None:
        was_exposed = stored is not None and stored.exposed
        if self.exposed and not was_exposed:
            self.tool_name = self.tool_name or self.suggest_tool_name()
            if self.tool_limit_per_minute is None:
                self.tool_limit_per_minute = DEFAULT_LIMIT_PER_MINUTE
            if reason := self.why_not_exposable():
                problems.add("exposed", reason)
        if self.tool_name == STATUS_TOOL:
            problems.add("tool_name", _("The hub's own tool has this name."))
        elif self.tool_name and (rival := self._siblings().filter(tool_name=self.tool_name).first()):
            problems.add("tool_name", _("%s already has a tool with this name.") % rival)
        if not self.equipment_write_confirmed and self._opens_an_equipment_write(stored):
            warning = _("An agent will be able to trigger this equipment write. Confirm that to go on.")
            problems.add("exposed", warning, NEEDS_CONFIRMATION)
        if not self.exposed:
            return
        self.tool_description = self.tool_description.strip()
        for field in ("tool_name", "tool_description", "tool_limit_per_minute"):
            if getattr(self, field) in ("", None):
                problems.add(field, _("An exposed tool needs this."), "required")

    def _opens_an_equipment_write(self, stored: "Definition | None") -> bool:
        """Whether saving puts one within an agent's reach that nobody has agreed to."""
        definition = self._definition
        if self.exposed:
            agreed = _equipment_writes(stored) if stored and stored.exposed else set()
            return bool(_equipment_writes(definition) - agreed)
        if (
            not (stored and definition.is_delivery and definition.is_equipment_write)
            or stored.is_equipment_write
        ):
            return False
        forwarders = definition.every_kind().filter(exposed=True).exclude(forward_to=[])
        return any(self.pk in each for each in forwarders.values_list("forward_to", flat=True))

    def _siblings(self) -> "models.QuerySet[Definition]":
        definition = self._definition
        return definition.every_kind().filter(application=definition.application_id).exclude(pk=self.pk)


def _equipment_writes(definition: "Definition") -> set[int]:
    """The ids of those that a call would make, its own included."""
    made = {each.pk for each in definition.destinations() if each.is_equipment_write}
    return made | {definition.pk} if definition.is_equipment_write else made
