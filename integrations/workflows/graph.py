"""A model once it is read, and the way an event takes through it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from integrations.workflows.markup import Tag

Kind = Literal["task", "event", "start", "passage"]  # a passage is crossed at once: a gateway, a link
Items = dict[str, Any]


class ModelError(ValueError):
    def __init__(self, *problems: str) -> None:
        super().__init__(" ".join(problems))
        self.problems = problems


class Stuck(Exception):
    """The event cannot reach a task with these items."""


@dataclass(eq=False)
class Flow:
    target: "Node"
    condition: str = ""
    is_default: bool = False


@dataclass(eq=False)
class Node:
    id: str
    kind: Kind
    name: str
    number: int = 0
    flows: list[Flow] = field(default_factory=list, repr=False)
    sets: Items = field(default_factory=dict)
    leaves_unset: set[str] = field(default_factory=set)  # items that Imixs would set here
    tool: Tag | None = None
    resource: Tag | None = None
    events: dict[int, "Node"] = field(default_factory=dict, repr=False)  # of a task

    def __str__(self) -> str:
        return f"{self.number} ({self.name})" if self.number else self.name


@dataclass
class Model:
    version: str
    name: str
    tasks: dict[int, Node]
    first_tasks: list[Node]  # where an instance may begin
    not_run: dict[str, list[str]]  # a key of support.NOT_RUN, and the places that have it

    def actions(self) -> Iterator[tuple[Node, Node]]:
        for task in self.tasks.values():
            for event in task.events.values():
                yield task, event

    def event(self, task: int, event: int) -> Node | None:
        return self.tasks[task].events.get(event) if task in self.tasks else None


def reach(origins: list[Node], through: tuple[Kind, ...] = ("passage",)) -> list[Node]:
    """Every node that flows lead to from these, going on only past the kinds in `through`."""
    found: dict[Node, None] = {}
    waiting = list(origins)
    while waiting:
        for flow in waiting.pop().flows:
            if flow.target not in found:
                found[flow.target] = None
                if flow.target.kind in through:
                    waiting.append(flow.target)
    return list(found)


def follow(event: Node, items: Items, holds: Callable[[str, Items], bool]) -> tuple[Node, list[Node], Items]:
    """The task it ends in, the events on the way, and the items as those leave them. Raises Stuck."""
    node, passed = event, dict[Node, None]()
    while node.kind != "task":
        if node in passed:
            raise Stuck(f"The model goes in a circle at {node}, and reaches no task.")
        passed[node] = None
        items = items | node.sets if node.sets else items
        node = _next(node, items, holds)
    return node, [each for each in passed if each.kind == "event"], items


def _next(node: Node, items: Items, holds: Callable[[str, Items], bool]) -> Node:
    for flow in node.flows:
        if flow.condition and holds(flow.condition, items):
            return flow.target
    otherwise = [flow for flow in node.flows if not flow.condition]
    if otherwise := otherwise or [flow for flow in node.flows if flow.is_default]:
        return otherwise[0].target
    if node.flows:
        conditions = "; ".join(flow.condition for flow in node.flows)
        raise Stuck(f"The workitem meets no condition of the gateway {node}: {conditions}")
    raise Stuck(f"The model leads from {node} to no task.")
