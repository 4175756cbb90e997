from django.contrib.admin.apps import SimpleAdminConfig


class HubAdminConfig(SimpleAdminConfig):
    """The screens load with cms/urls.py, so that a command does not pay for them."""

    default_site = "cms.admin_site.HubAdminSite"
