import re
from typing import Any

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from integrations.connectors.outbound import MAX_REPLY_BYTES
from integrations.connectors.script import compiled
from integrations.models import Connection, Definition
from integrations.models.fields import History, Problems
from mcp_server.models.arguments import NAME
from mcp_server.models.offer import Offer

KINDS = ("remote", "file", "http")  # of the Connections that documents can come from


def why_misnamed(name: str, is_a_tool: bool) -> Any:
    """A remote listing is the function of the folder's name."""
    if not re.fullmatch(NAME, name):
        return _("Name a folder like an identifier: letters, digits and _, with no digit first.")
    return _("A folder cannot be named like a tool.") if is_a_tool else None


class ResourceFolder(Offer):
    """Documents that are listed anew for each caller, and fetched through one Connection."""

    connection = models.ForeignKey(Connection, models.PROTECT, verbose_name=_("Connection"))
    path = models.CharField(
        _("path"),
        max_length=500,
        blank=True,
        help_text=_("A remote route, a folder of files, or an HTTP path such as /files/{id}."),
    )
    script = models.TextField(
        _("listing script"),
        blank=True,
        help_text=_("Optional Python. It is given caller, application and documents, and returns the list."),
    )
    shared_account = models.BooleanField(
        _("shared account"),
        default=False,
        help_text=_("The Connection is not delegated, so every caller reads with the hub's own account."),
    )
    max_entries = models.PositiveIntegerField(
        _("most documents"), default=1000, validators=[MinValueValidator(1), MaxValueValidator(100_000)]
    )
    max_document_bytes = models.PositiveIntegerField(
        _("largest document (bytes)"),
        default=10 << 20,
        validators=[MinValueValidator(1), MaxValueValidator(MAX_REPLY_BYTES)],
    )
    history = History(excluded_fields=["changed_at"])

    class Meta(Offer.Meta):
        verbose_name = _("Resource folder")
        verbose_name_plural = _("Resource folders")

    @property
    def uri(self) -> str:
        return f"cms://{self.code}/{{id}}"

    def why_unusable(self, connection: Connection) -> Any:
        """Asked again when it is served, as the Connection may have changed since."""
        if connection.kind not in KINDS:
            return _("Documents come from a Connection of one of these kinds: %s.") % ", ".join(KINDS)
        if not (self.shared_account or connection.settings.get("delegated")):
            return _(
                "Without a delegated Connection all callers would get the same view. "
                'If that is meant, mark the folder "shared account".'
            )
        return None

    def find_problems(self, problems: Problems) -> None:
        named_alike = models.Q(tool_name=self.code) | models.Q(tool_name="", code=self.code)
        tools = Definition.objects.filter(named_alike, application=self.application_id)
        if self.code and self._is_new_name() and (reason := why_misnamed(self.code, tools.exists())):
            problems.add("code", reason)
        with problems.of("script"):
            compiled(self.script)
        if self.connection_id:
            self._check_source(problems)

    def _check_source(self, problems: Problems) -> None:
        kind = self.connection.kind
        if self.connection.application_id != self.application_id:
            problems.add("connection", _("Choose a Connection of the same Application."))
        # Switching off is always possible.
        if (reason := self.why_unusable(self.connection)) and not self._is_only_switched_off():
            problems.add("shared_account" if kind in KINDS else "connection", reason)
        if kind == "http" and not self.script:
            problems.add("script", _("An HTTP Connection cannot list documents, so give a script."))
        if kind == "http" and "{id}" not in self.path:
            problems.add("path", _("Give the path of a document, such as /files/{id}."))
        fixed = self.path.replace("{id}", "") if kind == "http" else self.path
        if ".." in fixed.split("/") or "://" in fixed or (kind != "file" and re.search("[{}?#]", fixed)):
            problems.add("path", _("Give a plain path under the Connection's address."))

    def _is_new_name(self) -> bool:
        """A tool that took the name later must not stop anyone from switching the folder off."""
        return not ResourceFolder.objects.filter(pk=self.pk, code=self.code).exists()

    def _is_only_switched_off(self) -> bool:
        same = {"connection": self.connection_id, "shared_account": self.shared_account}
        return not self.exposed and ResourceFolder.objects.filter(pk=self.pk, exposed=True, **same).exists()
