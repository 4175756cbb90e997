from typing import Self

from django.core.validators import RegexValidator
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from integrations.models.fields import EncryptedTextField, History

_plain_address = RegexValidator(  # it is shown and kept in history, so it has no room for a secret
    r"\Ahttps?://([\w.-]+|\[[0-9a-fA-F:.]+\])(:\d{1,5})?(/[\w./~%-]*)?\Z",
    _("Give an address such as http://127.0.0.1:8080/v1, with no password or query in it."),
)
_header_value = RegexValidator(r"\A[!-~]+\Z", _("A key is one word of ASCII characters."))


class Singleton(models.Model):
    id = models.PositiveSmallIntegerField(primary_key=True, default=1, editable=False)

    class Meta:
        abstract = True

    @classmethod
    def load(cls) -> Self:
        """The stored row, or an unsaved one with the defaults."""
        return cls._default_manager.first() or cls()


class HubSettings(Singleton):
    integration_server_enabled = models.BooleanField(
        _("MCP integration server"), default=True, help_text=_("When off, no agent can list or call a tool.")
    )
    ai_base_url = models.CharField(_("base URL"), max_length=500, blank=True, validators=[_plain_address])
    ai_model = models.CharField(_("model"), max_length=200, blank=True)
    ai_api_key = EncryptedTextField(_("API key"), blank=True, validators=[_header_value])
    ai_tool_description_enabled = models.BooleanField(_("AI MCP tool description"), default=False)
    configuration_server_enabled = models.BooleanField(
        _("MCP configuration server"),
        default=False,
        help_text=_("Lets an AI draft integrations at /api/mcp, for a user with “MCP Configuration”."),
    )
    history = History(excluded_fields=["ai_api_key"])

    class Meta:
        verbose_name = verbose_name_plural = _("Settings")
        default_permissions = ["view", "change"]

    def __str__(self) -> str:
        return "Settings"


class Installation(Singleton):
    """Facts about this database that no person edits."""

    revision = models.BigIntegerField(default=0)
    key_proof = models.TextField(blank=True)  # only this installation's keys open it
    queue_seen_at = models.DateTimeField(null=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Revision {self.revision}"

    @property
    def queue_is_running(self) -> bool:
        return bool(self.queue_seen_at and (timezone.now() - self.queue_seen_at).total_seconds() < 20)
