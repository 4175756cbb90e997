"""Buttons that do something to a row. Unfold's own run on GET and check no permission."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True)
class Action:
    name: str
    label: Any
    permission: str
    icon: str
    confirm: Any
    when: Callable[[Any], Any]
    danger: bool
    bulk: bool


def action(
    label: Any,
    *,
    permission: str,
    icon: str = "",
    confirm: Any = "",
    when: Callable[[Any], Any] = lambda row: True,
    danger: bool = False,
    bulk: bool = False,
) -> Callable[[F], F]:
    """Makes `method(self, request, row)` a button on the row's page and, with `bulk`, an action of the list.

    It runs only on POST, for someone who has `permission` on that row, and if `when(row)`. It returns a
    sentence to show, or a response. A ValidationError or PermissionDenied is shown as an error.
    """

    def mark(method: F) -> F:
        declared = Action(method.__name__, label, permission, icon, confirm, when, danger, bulk)
        method.__dict__["hub_action"] = declared
        return method

    return mark


def actions_of(screen: type) -> dict[str, Action]:
    members = {name: member for base in reversed(screen.__mro__) for name, member in vars(base).items()}
    marked = (getattr(member, "__dict__", {}).get("hub_action") for member in members.values())
    return {each.name: each for each in marked if each}
