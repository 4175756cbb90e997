"""A connector says what kind of failure it met; the pipeline alone decides what follows."""

from dataclasses import dataclass
from typing import Any


@dataclass(slots=True)
class Reply:
    """What came back, as plain data. `status` is the protocol's own code, where it has one."""

    body: Any = None
    status: int | str | None = None

    def as_dict(self) -> dict[str, Any]:
        return {"body": self.body} if self.status is None else {"status": self.status, "body": self.body}


class Failure(Exception):
    """`detail` is a sentence for an operator or an agent.

    After a batch that partly succeeded, `remaining` is the request for just the part that did not.
    """

    def __init__(
        self,
        detail: str,
        reply: Reply | None = None,
        *,
        retry_after: float | None = None,
        remaining: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(detail)
        self.detail = detail
        self.reply = reply
        self.retry_after = retry_after
        self.remaining = remaining


class Offline(Failure):
    """Nothing was sent."""


class Temporary(Failure):
    """The destination did not take it, and may later."""


class Permanent(Failure):
    """The destination did not take it, and never will."""


class Business(Failure):
    """A rule, or the destination's own logic, refused it."""


class Unknown(Failure):
    """It may have happened."""


class Unsendable(Failure):
    """`prepare` cannot make a request of this input."""
