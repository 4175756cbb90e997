"""Only a person exposes a tool, so an import never leaves one on that now does something else."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from django.core.exceptions import PermissionDenied
from django.utils.translation import gettext as _

from audit.log import Actor
from integrations import editing
from integrations.access import scope
from integrations.models import Definition


class ToolGuard:
    def __init__(self, actor: Actor) -> None:
        self.actor = actor
        self.switched_off: list[Any] = []

    @cached_property
    def _forwarders(self) -> dict[int, list[Definition]]:
        """The exposed Collectors that forward to each Delivery."""
        forwarders = defaultdict(list)
        for collector in Definition.objects.filter(exposed=True).exclude(forward_to=[]):
            for destination in collector.forward_to:
                forwarders[destination].append(collector)
        return forwarders

    def switch_off(self, touched: Iterable[Any]) -> None:
        for row in touched:
            forwarders = self._forwarders.get(row.pk, []) if isinstance(row, Definition) else []
            for tool in (row, *forwarders):
                if tool.exposed and (stored := type(tool).objects.filter(pk=tool.pk, exposed=True).first()):
                    if not may_see(self.actor, stored):
                        raise PermissionDenied(_("Your Role cannot switch off a tool of another Interface."))
                    stored.exposed = False
                    editing.save(self.actor, stored, permission=editing.SWITCH_TOOLS)
                    self.switched_off.append(stored)

    def names(self, asker: Actor) -> list[str]:
        return sorted({_name(tool, asker) for tool in self.switched_off})


def _name(tool: Any, asker: Actor) -> str:
    if not may_see(asker, tool):
        return _("a tool of another Interface")
    return (
        f"{tool.tool_name} ({tool})" if isinstance(tool, Definition) else f"{tool._meta.verbose_name} {tool}"
    )


def may_see(actor: Actor, row: Any) -> bool:
    if actor.user is None:
        return True
    rows = type(row)._base_manager.filter(pk=row.pk)
    return any(
        scope.visible(rows, actor.user, editing.permission_for(verb, row)).exists()
        for verb in ("view", "change")
    )
