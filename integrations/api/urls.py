from django.urls import path, re_path
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerView

from integrations.api import producers
from integrations.api.webservice.view import WebServiceView

_APPLICATION = r"^v1/applications/(?P<application>[\w-]+)"

urlpatterns = [
    re_path(
        rf"{_APPLICATION}/deliveries/(?P<code>[\w-]+)/?$", producers.DeliveryView.as_view(), name="deliver"
    ),
    re_path(
        rf"{_APPLICATION}/collectors/(?P<code>[\w-]+)/?$", producers.CollectorView.as_view(), name="collect"
    ),
    re_path(r"^v1/messages/(?P<uid>[\w-]+)/?$", producers.MessageView.as_view(), name="message"),
    re_path(r"^soap/applications/(?P<application>[\w-]+)/?$", WebServiceView.as_view(), name="webservice"),
    path("schema/", SpectacularAPIView.as_view(), name="schema"),
    path("docs/", SpectacularSwaggerView.as_view(url_name="schema"), name="api_docs"),
]
