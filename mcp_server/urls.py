from django.urls import re_path

from mcp_server.configuration.views import ConfigurationView
from mcp_server.integration import views

# A trailing slash gets the same answer: a redirect would drop the credential.
_APPLICATION = r"^mcp/applications/(?P<code>[\w-]+)"

urlpatterns = [
    re_path(r"^mcp/?$", ConfigurationView.as_view(), name="mcp_configuration"),
    re_path(rf"{_APPLICATION}/?$", views.McpView.as_view(), name="mcp"),
    re_path(rf"{_APPLICATION}/health/?$", views.ApplicationHealthView.as_view()),
    re_path(rf"{_APPLICATION}/server-info/?$", views.ServerInfoView.as_view()),
    re_path(rf"{_APPLICATION}/test/tools/?$", views.ToolsView.as_view()),
    re_path(rf"{_APPLICATION}/test/resources/?$", views.ResourcesView.as_view()),
    re_path(r"^mcp/health/?$", views.HealthView.as_view()),
]
