"""The three ways in. They share a table, so a name means one credential."""

from datetime import datetime
from typing import Any, ClassVar

from django.conf import settings
from django.core.validators import RegexValidator
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from integrations.models.application import Application, Interface
from integrations.models.fields import EncryptedTextField, History, Problems
from integrations.secrecy import tokens, vault


class Credential(models.Model):
    class Kind(models.TextChoices):
        API_KEY = "api_key", _("API Key")
        INBOUND = "inbound", _("Inbound Credential")
        MCP_TOKEN = "mcp_token", _("MCP token")

    class Access(models.TextChoices):
        READ = "read", _("Read: Collectors")
        WRITE = "write", _("Write: Deliveries")
        BOTH = "both", _("Read and write")

    kind = models.CharField(_("kind"), max_length=9, choices=Kind, editable=False)
    name = models.CharField(  # also an Inbound Credential's Basic user name, which cannot hold a colon
        _("name"),
        max_length=64,
        unique=True,
        validators=[RegexValidator(r"\A\w[\w .@-]*\Z", _("Use letters, digits, spaces and _ . @ -"))],
    )
    access = models.CharField(_("access"), max_length=5, choices=Access, default=Access.READ)
    interfaces = models.ManyToManyField(Interface, blank=True, verbose_name=_("Interfaces"))
    producer = models.ForeignKey(
        Application,
        models.PROTECT,
        null=True,
        blank=True,
        verbose_name=_("producer"),
        help_text=_("The Application that sends with this credential."),
    )
    user = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True, verbose_name=_("user")
    )
    digest = models.CharField(max_length=64, unique=True, editable=False)
    secret = EncryptedTextField(blank=True, editable=False)  # for the Copy button; never an MCP token's
    created_at = models.DateTimeField(_("created"), default=timezone.now, editable=False)
    expires_at = models.DateTimeField(_("expires"), null=True, blank=True)
    revoked_at = models.DateTimeField(_("revoked"), null=True, blank=True, editable=False)
    history = History(excluded_fields=["secret", "digest"], m2m_fields=[interfaces])

    fixed_kind: ClassVar[str] = ""
    issued_secret = ""  # on a new instance only: the one chance to show an MCP token

    class Meta:
        ordering = ["name"]
        default_permissions = ()
        permissions = [("copy_secret", _("Can copy a credential's secret"))]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.fixed_kind and not args and not self.digest:
            self.kind = self.fixed_kind
            self.issued_secret = tokens.generate(self.kind)
            self.digest = vault.digest(self.issued_secret)
            self.secret = "" if self.kind == self.Kind.MCP_TOKEN else self.issued_secret

    def __str__(self) -> str:
        return self.name

    def is_live(self, now: datetime) -> bool:
        return self.revoked_at is None and (self.expires_at is None or self.expires_at > now)

    def clean(self) -> None:
        problems = Problems()
        if self.kind == self.Kind.MCP_TOKEN:
            for field in ("user_id", "expires_at"):
                if getattr(self, field) is None:
                    problems.add(field.removesuffix("_id"), _("An MCP token needs this."), "required")
        if self._state.adding and self.expires_at and self.expires_at <= timezone.now():
            problems.add("expires_at", _("This is in the past."))
        problems.raise_any()


class OfFixedKind(models.Manager[Any]):
    def get_queryset(self) -> models.QuerySet[Any]:
        return super().get_queryset().filter(kind=self.model.fixed_kind)


class ApiKey(Credential):
    fixed_kind = Credential.Kind.API_KEY
    objects: ClassVar[OfFixedKind] = OfFixedKind()

    class Meta:
        proxy = True
        verbose_name = _("API Key")
        verbose_name_plural = _("API Keys")


class InboundCredential(Credential):
    fixed_kind = Credential.Kind.INBOUND
    objects: ClassVar[OfFixedKind] = OfFixedKind()

    class Meta:
        proxy = True
        verbose_name = _("Inbound Credential")
        verbose_name_plural = _("Inbound Credentials")


class McpToken(Credential):
    """Acts as its user: it reaches the Interfaces of the user's Roles, not a list of its own."""

    fixed_kind = Credential.Kind.MCP_TOKEN
    objects: ClassVar[OfFixedKind] = OfFixedKind()

    class Meta:
        proxy = True
        verbose_name = _("MCP token")
        verbose_name_plural = _("MCP tokens")
