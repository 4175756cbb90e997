"""The fields that say how a Definition's messages wait, repeat and expire."""

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from integrations import expressions
from integrations.models.fields import Problems, code_validator

EQUIPMENT_EXPIRY_SECONDS = 120
_SECONDS = [MinValueValidator(0.01), MaxValueValidator(365 * 24 * 3600)]


class Mode(models.TextChoices):
    SYNC = "sync", _("Synchronous")
    ASYNC = "async", _("Through the queue")


class Ordering(models.TextChoices):
    STRICT = "strict", _("One at a time, in order")
    KEY = "key", _("In order for each key")
    NONE = "none", _("Any order")


class Queueing(models.Model):
    mode = models.CharField(_("mode"), max_length=5, choices=Mode, default=Mode.ASYNC)
    idempotent = models.BooleanField(
        _("idempotent"),
        null=True,
        blank=True,
        help_text=_("A repeat does no harm, so an unknown outcome is tried again. Unset: by the operation."),
    )
    ordering = models.CharField(_("ordering"), max_length=6, choices=Ordering, default=Ordering.STRICT)
    ordering_key = models.CharField(
        _("ordering key"), max_length=500, blank=True, help_text=_("An expression, such as input.order.")
    )
    ordering_group = models.CharField(
        _("ordering group"),
        max_length=64,
        blank=True,
        validators=[code_validator],
        help_text=_("This Application's Deliveries with the same group keep one order between them."),
    )
    hold_on_failure = models.BooleanField(
        _("hold on failure"),
        default=False,
        help_text=_("After a final failure, later messages with its key wait until a person settles it."),
    )
    retry_attempts = models.PositiveIntegerField(
        _("attempts"), default=8, validators=[MinValueValidator(1), MaxValueValidator(10_000)]
    )
    retry_first_delay_seconds = models.FloatField(_("first delay (seconds)"), default=1, validators=_SECONDS)
    retry_max_delay_seconds = models.FloatField(
        _("longest delay (seconds)"), default=300, validators=_SECONDS
    )
    expires_after_seconds = models.FloatField(
        _("expires after (seconds)"),
        null=True,
        blank=True,
        validators=_SECONDS,
        help_text=_("Empty means 120 for an equipment write, and never for anything else."),
    )
    requires_approval = models.BooleanField(_("requires approval"), default=False)
    approval_timeout_seconds = models.FloatField(
        _("approval timeout (seconds)"), default=900, validators=_SECONDS
    )

    class Meta:
        abstract = True

    def clean_queueing(self, problems: Problems) -> None:
        if (self.ordering == Ordering.KEY) != bool(self.ordering_key):
            problems.add(
                "ordering_key", _("Ordering by key needs an ordering key; no other ordering takes one.")
            )
        elif self.ordering_key:
            with problems.of("ordering_key"):
                expressions.check(self.ordering_key, {"input"})
        if self.ordering == Ordering.NONE:
            for field in ("ordering_group", "hold_on_failure"):
                if getattr(self, field):
                    problems.add(field, _("This needs strict ordering or ordering by key."))
        if self.mode == Mode.SYNC:
            for field in ("requires_approval", "hold_on_failure"):
                if getattr(self, field):
                    problems.add(field, _("Only a Delivery that goes through the queue can have this."))
