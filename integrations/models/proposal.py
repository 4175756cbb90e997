from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from integrations.models.application import Interface
from integrations.models.fields import ExactJSONField


class Proposal(models.Model):
    """A Pack from an agent, kept until a person applies or rejects it. See integrations.packs.proposals."""

    class Status(models.TextChoices):
        PENDING = "pending", _("Waiting")
        APPLIED = "applied", _("Applied")
        REJECTED = "rejected", _("Rejected")
        OUTDATED = "outdated", _("Out of date")

    status = models.CharField(_("status"), max_length=8, choices=Status, default=Status.PENDING)
    subject = models.TextField(_("changes"))
    note = models.TextField(_("note"), blank=True)
    author = models.CharField(_("proposed for"), max_length=150)
    created_at = models.DateTimeField(_("proposed"), default=timezone.now)
    decided_by = models.CharField(_("decided by"), max_length=150, blank=True)
    decided_at = models.DateTimeField(_("decided"), null=True)

    pack = ExactJSONField()  # YAML text, or plain data
    review = ExactJSONField()  # what the person is shown
    fingerprint = models.CharField(max_length=64)  # of all that the review is about
    # Those it bears on. With none, only a Role with all Interfaces reaches it.
    interfaces = models.ManyToManyField(Interface, blank=True)

    class Meta:
        verbose_name = _("Proposal")
        verbose_name_plural = _("Proposals")
        ordering = ["-id"]
        default_permissions = ["view"]
        permissions = [
            ("configure_over_mcp", _("MCP Configuration")),
            ("decide_proposal", _("Can apply and reject proposals")),
        ]

    def __str__(self) -> str:
        return f"#{self.pk} {self.subject}"

    @property
    def is_pending(self) -> bool:
        return self.status == self.Status.PENDING
