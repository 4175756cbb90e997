from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from integrations.models.fields import History, code_validator

_DAYS = [MinValueValidator(1), MaxValueValidator(36_500)]


class Application(models.Model):
    code = models.CharField(
        _("code"),
        max_length=64,
        unique=True,
        validators=[code_validator],
        help_text=_("Part of the Application's MCP and REST addresses."),
    )
    name = models.CharField(_("name"), max_length=200, blank=True)
    description = models.TextField(_("description"), blank=True)
    offline = models.BooleanField(
        _("offline"), default=False, help_text=_("Nothing is sent to it. Queued messages wait.")
    )
    history = History()

    class Meta:
        verbose_name = _("Application")
        verbose_name_plural = _("Applications")
        ordering = ["code"]

    def __str__(self) -> str:
        return self.code


class ApplicationPart(models.Model):
    """Something with a code that is unique in its Application, and that stays there."""

    application = models.ForeignKey(Application, models.PROTECT, verbose_name=_("Application"))
    code = models.CharField(_("code"), max_length=64, validators=[code_validator])
    description = models.TextField(_("description"), blank=True)

    class Meta:
        abstract = True
        ordering = ["application__code", "code"]
        constraints = [
            models.UniqueConstraint(
                fields=["application", "code"],
                name="%(class)s_code_unique",
                violation_error_message=_("This code is already used in this Application."),
            )
        ]

    def __str__(self) -> str:
        return f"{self.application.code}/{self.code}" if self.application_id else self.code

    def clean(self) -> None:
        stored = type(self)._base_manager.filter(pk=self.pk)
        if self.pk and self.application_id and stored.exclude(application=self.application_id).exists():
            raise ValidationError(_("It cannot move to another Application."))


class Interface(ApplicationPart):
    retention_days = models.PositiveIntegerField(
        _("days to keep done messages"), default=30, validators=_DAYS
    )
    failed_retention_days = models.PositiveIntegerField(
        _("days to keep failed messages"), default=90, validators=_DAYS
    )
    history = History()

    class Meta(ApplicationPart.Meta):
        verbose_name = _("Interface")
        verbose_name_plural = _("Interfaces")
