"""Who is calling, and the one check of what they may reach."""

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import Protocol

from django.contrib.auth.models import User

from integrations.access import scope
from integrations.models import Credential

USE_MCP_TOOLS = "integrations.use_mcp_tools"


class Scoped(Protocol):
    """A Route, or anything else that a caller may be offered."""

    interface_id: int

    @property
    def access_needed(self) -> str: ...


@dataclass(frozen=True, slots=True)
class Caller:
    id: str  # as stored in Message.caller
    name: str
    interfaces: scope.Scope
    access: str = "both"
    kind: str = ""  # a Credential's kind
    producer_id: int | None = None
    user_id: int | None = None
    expires_at: float = math.inf
    username: str = ""  # of an MCP token's user

    is_authenticated = True

    @property
    def identity(self) -> dict[str, str]:
        """Who a script or a delegated Connection is told is calling. An MCP token stands for its user."""
        if self.username:
            return {"id": f"user:{self.user_id}", "kind": "user", "name": self.username}
        return {"id": self.id, "kind": self.kind or self.id.partition(":")[0], "name": self.name}

    def may_use(self, wanted: Scoped) -> bool:
        return wanted.interface_id in self.interfaces and self.access in (wanted.access_needed, "both")


TERMINAL_CALLER = Caller("terminal", "terminal", scope.EVERYTHING)


def credential_caller_id(credential_id: int) -> str:
    return f"credential:{credential_id}"


def user_caller(user: User, permission: str = USE_MCP_TOOLS) -> Caller:
    """A signed-in person, who reaches the Interfaces on which they hold `permission`."""
    return Caller(
        f"user:{user.pk}", user.get_username(), scope.interfaces_for(user, permission), user_id=user.pk
    )


def load_callers() -> dict[str, Caller]:
    """Every credential that is not revoked, by its digest."""
    reach = defaultdict(list)
    for credential_id, interface_id in Credential.interfaces.through.objects.values_list(
        "credential", "interface"
    ):
        reach[credential_id].append(interface_id)
    live = Credential.objects.filter(revoked_at=None).order_by()
    users = User.objects.filter(is_active=True, pk__in=live.values("user")).in_bulk()
    callers = {}
    columns = ("pk", "digest", "name", "access", "kind", "producer", "user", "expires_at")
    for pk, digest, name, access, kind, producer_id, user_id, expires_at in live.values_list(*columns):
        if kind != "mcp_token":
            interfaces: scope.Scope = frozenset(reach[pk])
        elif user_id in users:
            interfaces = scope.interfaces_for(users[user_id], USE_MCP_TOOLS)
        else:
            continue
        expiry = expires_at.timestamp() if expires_at else math.inf
        caller_id = credential_caller_id(pk)
        username = users[user_id].get_username() if kind == "mcp_token" else ""
        callers[digest] = Caller(
            caller_id, name, interfaces, access, kind, producer_id, user_id, expiry, username
        )
    return callers
