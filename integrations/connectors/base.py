"""What a connector is given, and what it must provide. Plain values in and out; no models."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from typing import Any, ClassVar
from urllib.parse import urlsplit

from django.utils.translation import gettext as _
from pydantic import BaseModel, ConfigDict

from integrations.connectors.failures import Reply
from integrations.connectors.listening import Sink, State

Request = dict[str, Any]


class Options(BaseModel):
    """Declared settings. Pack keys and form fields follow from these, so none may hold a secret.

    Give each field a `title` and a `description`; mark long text with `json_schema_extra=MULTILINE`.
    """

    model_config = ConfigDict(extra="forbid", frozen=True)


MULTILINE: dict[str, Any] = {"multiline": True}


@dataclass(frozen=True)
class Login:
    """An Outbound Credential, already cleared for every host that the connector will give it to."""

    kind: str
    secret: str = field(repr=False)
    username: str = ""
    header: str = ""
    token_url: str = ""
    scope: str = ""


@dataclass(frozen=True)
class Endpoint:
    url: str
    timeout: float
    settings: Any  # the connector's own Settings
    login: Login | None = None
    certificate: str = field(default="", repr=False)  # PEM: a client certificate and its private key
    connection_id: int | None = None  # for a kind that keeps state of its own, such as tokens


@dataclass(frozen=True)
class CallContext:
    application: str  # its code
    tool: str  # the tool's name, or else the Definition's code
    caller: dict[str, str]  # id, kind and name; never a credential


@dataclass(slots=True)
class Job:
    """One message's input, ready to become a request."""

    operation: Any  # the connector's own DeliveryOperation or CollectorOperation
    content_type: str
    arguments: Any  # a dict, unless forwarded content was something else
    body: str | None = None  # a finished body, to be sent unchanged
    context: Any = None  # a CallContext, if the operation's traits ask for one


@dataclass(frozen=True)
class Traits:
    """What an operation is by its nature, whatever the Definition says."""

    idempotent: bool = False  # a repeat is harmless
    read_only: bool = False
    equipment_write: bool = False
    fired_by_source: bool = False  # the hub runs `listen`, and never `prepare` or `send`
    needs_context: bool = False
    mcp_content: bool = False  # a reply's body is already a tool result: see mcp_content.py
    replayed_by_destination: bool = False  # as a broker does with a retained message
    stores_input: bool = False  # in the hub's own database, readable: so it takes nothing encrypted
    keeps_state: bool = False  # the hub calls `send_with_state` in place of `send`


class Connector(ABC):
    """One instance serves a Connection, on the event loop, until that Connection is changed."""

    label: ClassVar[str]
    schemes: ClassVar[tuple[str, ...]]
    example_url: ClassVar[str]
    login_kinds: ClassVar[tuple[str, ...]] = ()
    takes_certificate: ClassVar[bool] = False
    Settings: ClassVar[type[Options]] = Options
    DeliveryOperation: ClassVar[type[Options] | None] = None
    CollectorOperation: ClassVar[type[Options] | None] = None

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        # Secrets obtained while running, such as OAuth2 access tokens, for the scan to remove.
        self.session_secrets: tuple[str, ...] = ()

    @classmethod
    def check_url(cls, url: str) -> None:
        """Raises ValueError with a sentence for the operator."""
        parts = urlsplit(url)
        if parts.scheme not in cls.schemes or not parts.hostname or parts.port == 0:
            raise ValueError(_("The address must look like %s.") % cls.example_url)
        if "@" in parts.netloc:
            raise ValueError("The address cannot hold a user or a password: use an Outbound Credential.")

    @classmethod
    def check_login(cls, settings: Any, kind: str | None) -> None:
        """Raises ValueError if these settings need another kind of Outbound Credential."""

    @classmethod
    def addresses(cls, url: str, settings: Any) -> list[str]:
        """Every URL whose host would receive the Connection's credential."""
        return [url]

    @classmethod
    def check_operation(cls, operation: Any, always_given: set[str] | None, content_type: str) -> None:
        """Raises ValueError if the operation needs an argument that a call may lack.

        `always_given` holds the aliases that are required or have a default; None means unknown.
        """

    @classmethod
    def check_definition(cls, definition: Any, operation: Any) -> None:
        """For a kind that lives above the models. Raises ValueError if it names something not stored."""

    @classmethod
    def hears(cls, url: str, operation: Any, written_url: str, written: Any) -> bool:
        """Whether a listener's `operation` could be fired by `written`, a Delivery's of this kind."""
        return False

    @classmethod
    @abstractmethod
    def traits(cls, operation: Any) -> Traits: ...

    @classmethod
    @abstractmethod
    def prepare(cls, job: Job, url: str, settings: Any) -> Request:
        """The request as JSON-ready data with no secret in it: previewed, approved and recorded as it is.

        Touches no network. Raises Unsendable.
        """

    @abstractmethod
    async def send(self, request: Request, message_id: str) -> Reply:
        """Tries once, within the endpoint's timeout. Raises a Failure of the right kind."""

    async def send_with_state(self, request: Request, message_id: str, state: State) -> tuple[Reply, State]:
        """As `send`, for a Collector that goes on from where its last run ended.

        The state returned commits with the outcome and the forwarded messages, and only if it is `done`.
        """
        raise NotImplementedError

    async def listen(self, operation: Any, sink: Sink) -> None:
        """Hands what the source sends to `sink` until cancelled, on an instance of its own.

        Raises a Failure when the source is lost: the hub shows it as offline, closes the instance,
        and listens again after a growing delay.
        """
        raise NotImplementedError

    @abstractmethod
    def check(self) -> AsyncIterator[str]:
        """Reaches and signs in to the system, changing nothing: "Test connection" and the offline probe.

        Yields each step's name just before taking it, and raises a Failure if that step fails.
        """

    async def close(self) -> None:
        """Lets go of pooled connections. No send is in flight."""
