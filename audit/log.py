from dataclasses import dataclass

from django.contrib.auth.models import User
from django.db.models import Model
from django.utils.translation import gettext_noop

from audit.models import AuditEntry


@dataclass(frozen=True)
class Actor:
    """Who acts, and by which door: admin, command, pack, mcp, proposal or hub.

    With no user it is someone at the server's terminal, or the hub itself, and nothing is off limits.
    """

    user: User | None
    via: str

    @property
    def name(self) -> str:
        if self.user:
            return self.user.get_username()
        return "hub" if self.via == "hub" else "terminal"


TERMINAL = Actor(None, "command")
HUB = Actor(None, "hub")


def via_text(via: str) -> str:
    """In English, as the history stores it. A screen translates it."""
    worded = {
        "mcp": "via MCP",
        "proposal": gettext_noop("via MCP proposal"),
        "command": gettext_noop("via command"),
    }
    return worded.get(via, f"via {via}")


def record(actor: Actor, action: str, target: Model | None = None, detail: str = "") -> AuditEntry:
    """`detail` names fields and causes, never a secret."""
    entry = AuditEntry(actor=actor.name, via=actor.via, action=action, detail=detail)
    if target is not None:
        entry.target_type, entry.target_id, entry.target = target._meta.label, str(target.pk), str(target)
    entry.save()
    return entry
