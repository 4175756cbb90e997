from typing import Any

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from integrations.connectors import KINDS, connector_class
from integrations.connectors.base import Connector, Endpoint
from integrations.connectors.failures import Offline
from integrations.models.application import ApplicationPart
from integrations.models.fields import ExactJSONField, History, Problems
from integrations.models.loops import refuse_loops
from integrations.models.outbound_credential import OutboundCredential


class Connection(ApplicationPart):
    kind = models.CharField(_("kind"), max_length=20)
    url = models.CharField(_("address"), max_length=1000, blank=True)
    settings = ExactJSONField(_("settings"), default=dict, blank=True)
    credential = models.ForeignKey(
        OutboundCredential, models.PROTECT, null=True, blank=True, verbose_name=_("Outbound Credential")
    )
    certificate = models.ForeignKey(
        OutboundCredential,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="certified_connections",
        verbose_name=_("client certificate"),
    )
    timeout_seconds = models.FloatField(
        _("timeout (seconds)"), default=30, validators=[MinValueValidator(0.01), MaxValueValidator(3600)]
    )
    concurrency = models.PositiveIntegerField(
        _("concurrency"),
        default=16,
        validators=[MinValueValidator(1), MaxValueValidator(1000)],
        help_text=_("How many queued messages are sent at once."),
    )
    rate_per_second = models.FloatField(
        _("rate (per second)"),
        null=True,
        blank=True,
        validators=[MinValueValidator(0.001)],
        help_text=_("How fast queued messages are sent. Empty means as fast as the system answers."),
    )
    writes_frozen = models.BooleanField(
        _("Freeze writes"), default=False, help_text=_("New writes are refused, and waiting ones cancelled.")
    )
    history = History()

    class Meta(ApplicationPart.Meta):
        verbose_name = _("Connection")
        verbose_name_plural = _("Connections")

    @property
    def connector(self) -> type[Connector]:
        return connector_class(self.kind)

    def parsed_settings(self) -> Any:
        return self.connector.Settings.model_validate(self.settings)

    def endpoint(self) -> Endpoint:
        """The only way a secret reaches a connector. Raises Offline if it is unset or barred there."""
        settings = self.parsed_settings()
        login, certificate = None, ""
        for credential in filter(None, (self.credential, self.certificate)):
            if reason := credential.why_unusable(self.connector.addresses(self.url, settings)):
                raise Offline(reason)
            if credential.kind == OutboundCredential.Kind.CERTIFICATE:
                certificate = credential.secret
            else:
                login = credential.as_login()
        return Endpoint(self.url, self.timeout_seconds, settings, login, certificate, self.pk)

    def clean(self) -> None:
        super().clean()
        problems = Problems()
        if self.kind not in KINDS:
            problems.add("kind", _("The kinds are: %s.") % ", ".join(KINDS))
            problems.raise_any()
        if self.pk and self.definition_set.exclude(connection__kind=self.kind).exists():
            problems.add("kind", _("It cannot change while Definitions use this Connection."))
        with problems.of("url"):
            self.connector.check_url(self.url)
        with problems.of("settings"):
            self.settings = self.parsed_settings().model_dump(exclude_defaults=True, by_alias=True)
        if "settings" not in problems.by_field:
            with problems.of("credential"):
                self.connector.check_login(
                    self.parsed_settings(), self.credential.kind if self.credential else None
                )
        if self.pk and not problems.by_field:
            with problems.of("url"):
                refuse_loops(self)
        certificates = ("certificate",) if self.connector.takes_certificate else ()
        for field, kinds in (
            ("credential", self.connector.login_kinds + certificates),
            ("certificate", certificates),
        ):
            if (credential := getattr(self, field)) and credential.kind not in kinds:
                problems.add(field, _("The kinds that fit here are: %s.") % (", ".join(kinds) or "-"))
        problems.raise_any()


class Outage(models.Model):
    """A stretch of time in which a Connection could not be reached."""

    connection = models.ForeignKey(Connection, models.CASCADE, related_name="outages")
    detail = models.TextField()
    started_at = models.DateTimeField(default=timezone.now)
    ended_at = models.DateTimeField(null=True)
    probes = models.PositiveIntegerField(default=0)
    next_probe_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(
                fields=["connection"], condition=models.Q(ended_at=None), name="one_open_outage"
            )
        ]

    def __str__(self) -> str:
        return f"{self.connection} since {self.started_at:%Y-%m-%d %H:%M:%S}"
