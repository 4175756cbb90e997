from typing import Any

from django.contrib.admin import autodiscover
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path
from django.utils.translation import gettext_lazy as _
from unfold.sites import UnfoldAdminSite

from cms.menu import menu_for


class HubAdminSite(UnfoldAdminSite):
    index_title = _("Dashboard")

    def extra_urls(self) -> list[URLPattern]:
        from integrations.admin.base.pages import PAGES  # its package registers screens on this site

        return [path(route, self.admin_view(view), name=name) for route, view, name in PAGES]

    def register(self, model_or_iterable: Any, admin_class: Any = None, **options: Any) -> None:
        """Not the queue engine's own screen, whose buttons stop lanes and skip the Audit Log."""
        if not getattr(admin_class, "__module__", "").startswith("procrastinate."):
            super().register(model_or_iterable, admin_class, **options)

    def check(self, app_configs: Any) -> list[Any]:
        autodiscover()  # or there would be no screens to check
        return super().check(app_configs)

    def get_sidebar_list(self, request: HttpRequest) -> list[dict[str, Any]]:
        return menu_for(request)

    def app_index(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        """The menu groups screens by task, so Django's page for each app would only mislead."""
        return redirect("admin:index")
