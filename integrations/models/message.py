from typing import Any

from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from integrations import exact_json
from integrations.models.definition import Definition
from integrations.secrecy import vault


class Status(models.TextChoices):
    QUEUED = "queued", _("Queued")
    PROCESSING = "processing", _("Processing")
    DONE = "done", _("Done")
    RETRYING = "retrying", _("Retrying")
    ERROR = "error", _("Error")
    BUSINESS_ERROR = "business_error", _("Business error")
    CANCELLED = "cancelled", _("Cancelled")
    SOURCE_OFFLINE = "source_offline", _("Source offline")
    DESTINATION_OFFLINE = "destination_offline", _("Destination offline")


OFFLINE = ("source_offline", "destination_offline")
WAITING = ("queued", "retrying", *OFFLINE)
PENDING = (*WAITING, "processing")
FAILED = ("error", "business_error")

AWAITING_APPROVAL = "awaiting_approval"
OUTCOME_UNKNOWN = "outcome_unknown"


class Origin(models.TextChoices):
    MCP = "mcp", _("MCP")
    REST = "rest", _("REST")
    SOAP = "soap", _("SOAP")
    LISTENER = "listener", _("Listener")
    FORWARD = "forward", _("Forwarded")
    ADMIN = "admin", _("Admin")
    COMMAND = "command", _("Command")
    TRIGGER = "trigger", _("Trigger")


def seal(value: Any, encrypted: bool) -> str:
    """A value as the text that a message's columns hold."""
    text = exact_json.dumps(value)
    return vault.encrypt(text) if encrypted else text


def unseal(text: str, encrypted: bool) -> Any:
    if not text:
        return None
    return exact_json.load_stored(vault.decrypt(text) if encrypted else text)


class Message(models.Model):
    """One unit of work. Only integrations.pipeline writes these rows."""

    uid = models.CharField(_("id"), max_length=36)  # what callers know; the primary key gives the order
    definition = models.ForeignKey(Definition, models.PROTECT, db_index=False, verbose_name=_("Definition"))
    parent_uid = models.CharField(max_length=36, null=True)  # noqa: DJ001 - what forwarded or was resent
    origin = models.CharField(_("origin"), max_length=10, choices=Origin)
    # Who began the chain: "credential:<id>", "user:<id>" or "terminal", and the tool that was called.
    caller = models.CharField(max_length=40)
    caller_name = models.CharField(_("credential"), max_length=150)
    tool = models.CharField(_("tool"), max_length=64, blank=True)
    idempotency_key = models.CharField(max_length=200, null=True)  # noqa: DJ001

    encrypted = models.BooleanField(default=False)
    payload = models.TextField()
    prepared = models.TextField(blank=True)  # a request fixed in advance: approved, or a batch's remainder
    reveals_reply = models.BooleanField(default=False)  # whether the call itself could return the reply

    status = models.CharField(_("status"), max_length=19, choices=Status)
    reason = models.CharField(_("reason"), max_length=30, blank=True)
    detail = models.TextField(_("detail"), blank=True)
    attempts = models.PositiveIntegerField(_("attempts"), default=0)
    attempts_forgiven = models.PositiveIntegerField(default=0)  # used up before a person pressed Retry
    tried_once = models.BooleanField(default=False)  # its caller was told the outcome
    created_at = models.DateTimeField(_("created"), default=timezone.now)
    updated_at = models.DateTimeField(_("updated"), default=timezone.now)
    chain_started_at = models.DateTimeField(null=True)
    expires_at = models.DateTimeField(_("expires"), null=True)

    # Messages that must keep their order share a line, until they are settled. One of them has the turn.
    line = models.CharField(max_length=200, null=True)  # noqa: DJ001
    has_turn = models.BooleanField(default=False)
    due_at = models.DateTimeField(_("next attempt"), null=True)

    # The attempt in flight. `claims` only grows, which fences off a worker that wakes up late.
    claims = models.PositiveIntegerField(default=0)
    claimed_by = models.CharField(max_length=40, blank=True)
    deadline = models.DateTimeField(null=True)

    class Meta:
        verbose_name = _("Message")
        verbose_name_plural = _("Messages")
        default_permissions = ["view"]
        permissions = [
            ("operate_message", _("Can retry, resend, cancel and settle messages")),
            ("approve_message", _("Can approve and deny messages")),
            ("view_encrypted_content", _("Can view encrypted content")),
        ]
        # Each index is paid for by every call. The partial ones cost a synchronous call nothing.
        indexes = [
            models.Index(fields=["status", "definition", "id"], name="message_status"),
            models.Index(fields=["definition", "created_at"], name="message_definition"),
            models.Index(fields=["caller", "id"], name="message_caller"),
            models.Index(fields=["created_at"], name="message_created"),
            models.Index(fields=["parent_uid"], condition=Q(parent_uid__isnull=False), name="message_parent"),
            models.Index(fields=["line", "id"], condition=Q(line__isnull=False), name="message_line"),
            models.Index(fields=["expires_at"], condition=Q(expires_at__isnull=False), name="message_expiry"),
            models.Index(
                fields=["definition", "due_at", "id"],
                condition=Q(has_turn=True, due_at__isnull=False),
                name="message_ready",
            ),
            models.Index(
                fields=["reason", "status", "id"],
                condition=Q(reason=AWAITING_APPROVAL) | Q(reason=OUTCOME_UNKNOWN),
                name="message_needs_a_person",
            ),
        ]
        constraints = [
            models.UniqueConstraint(fields=["uid"], name="message_uid"),
            models.UniqueConstraint(
                fields=["line"], condition=Q(has_turn=True, line__isnull=False), name="one_turn_in_a_line"
            ),
            models.UniqueConstraint(
                fields=["idempotency_key", "caller", "definition"],
                condition=Q(idempotency_key__isnull=False),
                name="idempotency_key_unique",
            ),
        ]

    def __str__(self) -> str:
        return self.uid

    @property
    def input(self) -> Any:
        return unseal(self.payload, self.encrypted)

    @property
    def is_held(self) -> bool:
        """It failed for good, and keeps its line waiting until a person settles it."""
        return self.status in FAILED and self.line is not None

    def blocker(self) -> "Message | None":
        """The message that this one waits behind."""
        if self.line is None or self.has_turn:
            return None
        return Message.objects.filter(line=self.line, has_turn=True).first()


class Attempt(models.Model):
    """One finished try. While it is in flight, the Message's own claim is its record."""

    message = models.ForeignKey(
        Message, models.DO_NOTHING, "tries", to_field="uid", db_constraint=False, db_index=False
    )
    number = models.PositiveIntegerField(_("number"))
    started_at = models.DateTimeField(_("started"))
    finished_at = models.DateTimeField(_("finished"))
    outcome = models.CharField(_("outcome"), max_length=10)  # done, or the kind of failure
    detail = models.TextField(_("detail"), blank=True)
    request = models.TextField(blank=True)  # sealed, as the message's payload is
    reply = models.TextField(blank=True)

    class Meta:
        verbose_name = _("Attempt")
        verbose_name_plural = _("Attempts")
        default_permissions = ()
        indexes = [models.Index(fields=["message"], name="attempt_message")]

    def __str__(self) -> str:
        return f"{self.message_id} #{self.number}"
