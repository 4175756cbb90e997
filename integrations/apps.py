from django.apps import AppConfig
from django.db.models.signals import post_migrate
from django.utils.translation import gettext_lazy as _


class IntegrationsConfig(AppConfig):
    name = "integrations"
    verbose_name = _("Integration Config")

    def ready(self) -> None:
        from integrations import editing, revision
        from integrations.access.default_roles import create_default_roles
        from integrations.pipeline.withdrawal import cancel_after_edit

        editing.saved.connect(cancel_after_edit)
        revision.watch_configuration()
        post_migrate.connect(create_default_roles, sender=self)
