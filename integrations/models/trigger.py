from functools import cache
from typing import Any
from zoneinfo import available_timezones

from django.conf import settings
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from integrations.models.application import ApplicationPart
from integrations.models.definition import Definition
from integrations.models.fields import ExactJSONField, History, Problems
from integrations.triggers.schedule import Schedule


@cache
def time_zones() -> list[str]:
    return sorted(available_timezones() - {"localtime", "Factory"})


def hub_time_zone() -> str:
    return settings.TIME_ZONE


class Trigger(ApplicationPart):
    class Missed(models.TextChoices):
        SKIP = "skip", _("Skip them")
        RUN_ONCE = "run_once", _("Run once, as soon as possible")

    definition = models.ForeignKey(Definition, models.PROTECT, verbose_name=_("fires"))
    active = models.BooleanField(_("active"), default=True)
    cron = models.CharField(
        _("cron"),
        max_length=200,
        blank=True,
        help_text=_("Minute, hour, day of month, month, day of week: 30 6 * * mon-fri."),
    )
    interval_seconds = models.PositiveIntegerField(
        _("interval (seconds)"),
        null=True,
        blank=True,
        validators=[MinValueValidator(1), MaxValueValidator(366 * 24 * 3600)],
        help_text=_("In place of cron."),
    )
    time_zone = models.CharField(_("time zone"), max_length=64, default=hub_time_zone)
    arguments = ExactJSONField(_("arguments"), default=dict, blank=True)
    allow_overlap = models.BooleanField(
        _("allow overlap"),
        default=False,
        help_text=_("Otherwise a run is skipped while the message of an earlier one is not settled."),
    )
    missed_runs = models.CharField(
        _("runs missed while the hub was down"), max_length=8, choices=Missed, default=Missed.SKIP
    )
    history = History()

    class Meta(ApplicationPart.Meta):
        verbose_name = _("Trigger")
        verbose_name_plural = _("Triggers")

    def save(self, *args: Any, **kwargs: Any) -> None:
        """A new schedule, or a Trigger made active again, counts from now: it has missed nothing."""
        stored = Trigger.objects.filter(pk=self.pk, clock__isnull=False).first()
        super().save(*args, **kwargs)
        if not stored or (stored.schedule, stored.active) != (self.schedule, self.active):
            due = next(self.schedule.after(timezone.now()), None) if self.active else None
            TriggerClock.objects.update_or_create(trigger=self, defaults={"next_run_at": due})

    @property
    def schedule(self) -> Schedule:
        return Schedule(self.cron, self.interval_seconds, self.time_zone)

    @property
    def caller(self) -> str:
        return f"trigger:{self.pk}"

    def clean_fields(self, exclude: Any = None) -> None:
        if self.definition_id and not self.application_id:
            self.application_id = self.definition.application_id
        super().clean_fields(exclude)

    def clean(self) -> None:
        super().clean()
        problems = Problems()
        self.cron = " ".join(self.cron.split())
        if self.time_zone not in time_zones():
            problems.add("time_zone", _("Give a zone's name, such as Europe/Berlin or UTC."))
        elif bool(self.cron) == (self.interval_seconds is not None):
            problems.add("cron", _("Give either cron or an interval."))
        elif self.cron:
            with problems.of("cron"):
                if not next(self.schedule.after(timezone.now()), None):
                    problems.add("cron", _("This never happens."))
        if self.definition_id:
            self._clean_target(problems)
        problems.raise_any()

    def _clean_target(self, problems: Problems) -> None:
        definition = self.definition
        rivals = Trigger.objects.filter(application=self.application_id, code=self.code).exclude(pk=self.pk)
        if rivals.exists():
            problems.add("code", _("This code is already used in this Application."))
        if definition.application_id != self.application_id:
            problems.add("definition", _("It cannot move to another Application."))
        elif definition.traits.fired_by_source:
            problems.add("definition", _("Its source fires this Collector, so a Trigger cannot."))
        elif self.active:  # one whose arguments no longer fit can still be switched off
            with problems.of("arguments"):
                definition.contract.check(self.arguments)


class TriggerClock(models.Model):
    """Where a Trigger stands. Kept apart, because a run is not a change of configuration."""

    trigger = models.OneToOneField(Trigger, models.CASCADE, primary_key=True, related_name="clock")
    next_run_at = models.DateTimeField(null=True, db_index=True)
    # The last time it was due and no message came of it.
    skipped_at = models.DateTimeField(null=True)
    skipped_because = models.CharField(max_length=10, blank=True)
    skipped_detail = models.TextField(blank=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"{self.trigger_id} at {self.next_run_at}"
