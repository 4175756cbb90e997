from typing import Any

from django.core.validators import MinValueValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from integrations.models.application import ApplicationPart, Interface
from integrations.models.fields import Problems

DEFAULT_LIMIT_PER_MINUTE = 120


class Offer(ApplicationPart):
    """What a server offers besides tools. Like a tool, it is hidden until a person exposes it."""

    interface = models.ForeignKey(Interface, models.PROTECT, verbose_name=_("Interface"))
    title = models.CharField(_("title"), max_length=200, blank=True, help_text=_("Its name for people."))
    exposed = models.BooleanField(_("Expose over MCP"), default=False)
    limit_per_minute = models.PositiveBigIntegerField(
        _("limit per minute"),
        default=DEFAULT_LIMIT_PER_MINUTE,
        validators=[MinValueValidator(1)],
        help_text=_("For each credential."),
    )
    changed_at = models.DateTimeField(auto_now=True)  # tells the catalogue what to compile again

    class Meta(ApplicationPart.Meta):
        abstract = True

    def save(self, *args: Any, **kwargs: Any) -> None:
        self.application_id = self.interface.application_id
        super().save(*args, **kwargs)

    @property
    def kind(self) -> str:
        return str(self._meta.model_name)

    @property
    def key(self) -> str:
        """Tells it from every other offer, of any kind."""
        return f"{self.kind}:{self.pk}"

    def clean_fields(self, exclude: Any = None) -> None:
        if self.interface_id:
            self.application_id = self.interface.application_id
        super().clean_fields(exclude)

    def clean(self) -> None:
        if self.interface_id:  # else the field's own error says what is missing
            self.application_id = self.interface.application_id
            super().clean()
            problems = Problems()
            if self.siblings().filter(code=self.code).exists():
                problems.add("code", _("This code is already used in this Application."))
            self.find_problems(problems)
            problems.raise_any()

    def find_problems(self, problems: Problems) -> None:
        raise NotImplementedError

    def siblings(self) -> models.QuerySet[Any]:
        return type(self)._base_manager.filter(application=self.application_id).exclude(pk=self.pk)
