"""What a Collector that is fired by its source hands to the hub. See docs/listeners.md."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

# What a Collector remembers between runs, such as a cursor: small, JSON-ready, and {} at first.
# It outlives edits of the Definition, so it should name whatever it depends on.
State = dict[str, Any]


@dataclass(slots=True)
class Item:
    """One message's content. An item is dropped if a stored message of this Collector has its `key`."""

    content: Any
    key: str | None = None
    source: str = ""  # where it came from, such as a file and a line, shown with the message


@dataclass(slots=True)
class Problem:
    """A message for an operator, never forwarded: in `error`, or `cancelled` if it is a duplicate."""

    reason: Literal["bad_input", "gap", "duplicate"]
    detail: str
    content: Any = None  # what arrived, so that it is not lost
    key: str | None = None


class Sink(ABC):
    name: str  # the same in every process and after a restart, and no other Collector's or hub's
    state: State  # as last committed
    stale_after: float | None = None  # seconds, if what it collects becomes an equipment write

    @abstractmethod
    async def connected(self) -> None:
        """The source is reached and subscribed to: it no longer shows as offline."""

    @abstractmethod
    async def has(self, key: str) -> bool:
        """Whether a stored message of this Collector has this key."""

    @abstractmethod
    async def commit(self, items: Sequence[Item | Problem], state: State | None = None) -> None:
        """Stores the items in order, their forwarded messages and any new state: all of it or none.

        Acknowledge or archive only after it returns, and let what it raises end `listen`.
        Each call waits for the disk, so hand over all that has arrived, up to about a thousand items.
        """
