"""What one person's run may use."""

from dataclasses import dataclass

from django.contrib.auth.models import User

from audit.log import TERMINAL, Actor
from integrations.access import scope
from integrations.access.callers import TERMINAL_CALLER, USE_MCP_TOOLS, Caller, user_caller
from integrations.models import Connection, Origin


@dataclass(frozen=True)
class Reach:
    actor: Actor
    caller: Caller
    origin: str
    connections: frozenset[int]


def usable_connections(user: User | None) -> list[Connection]:
    """Nobody has exposed a Connection's own tools, so they are for those who could change it anyway."""
    connections = list(Connection.objects.filter(kind="mcp").select_related("application"))
    needed = (USE_MCP_TOOLS, "integrations.change_connection")
    return [
        each for each in connections if not user or all(scope.controls(user, one, each) for one in needed)
    ]


def reach_of(user: User | None) -> Reach:
    """With no user it is the terminal's."""
    connections = frozenset(each.pk for each in usable_connections(user))
    if user is None:
        return Reach(TERMINAL, TERMINAL_CALLER, Origin.COMMAND.value, connections)
    return Reach(Actor(user, "admin"), user_caller(user), Origin.ADMIN.value, connections)
