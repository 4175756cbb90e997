from django.contrib import admin
from django.urls import include, path, re_path
from django.views.generic import RedirectView
from django.views.i18n import set_language

from integrations.api.metrics import metrics
from integrations.api.view import NothingHere

admin.autodiscover()

urlpatterns = [
    path("", RedirectView.as_view(pattern_name="admin:index")),
    path("language/", set_language, name="set_language"),
    re_path(r"^mcp-servers/?$", RedirectView.as_view(pattern_name="admin:mcp_servers", query_string=True)),
    path("admin/", admin.site.urls),
    path("metrics", metrics),
    path("api/", include("mcp_server.urls")),
    path("api/", include("integrations.api.urls")),
    re_path(r"^(?:api|\.well-known)/", NothingHere.as_view()),
]

handler403 = "cms.error_pages.forbidden"
handler404 = "cms.error_pages.not_found"
