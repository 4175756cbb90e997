from typing import ClassVar

from django.contrib.auth.models import Group
from django.db import models
from django.utils.translation import gettext_lazy as _

from integrations.models.application import Interface
from integrations.models.fields import History


class Role(Group):
    """A group whose permissions hold on its Interfaces only."""

    all_interfaces = models.BooleanField(_("all Interfaces"), default=False)
    interfaces = models.ManyToManyField(Interface, blank=True, verbose_name=_("Interfaces"))
    history = History(m2m_fields=[interfaces, "permissions"])
    objects: ClassVar[models.Manager["Role"]] = models.Manager()  # type: ignore[assignment]

    class Meta:
        verbose_name = _("Role")
        verbose_name_plural = _("Roles")
        ordering = ["name"]
