from django.apps import AppConfig
from django.db.models.signals import post_migrate
from django.utils.translation import gettext_lazy as _


class IntegrationsConfig(AppConfig):
    name = "integrations"
    verbose_name = _("Integration Config")

    def ready(self) -> None:
        from integrations import revision
        from integrations.access.default_roles import create_default_roles

        revision.watch_configuration()
        post_migrate.connect(create_default_roles, sender=self)
