from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from integrations.api.authentication import CatalogueAuthentication
from integrations.metrics import HubMetrics
from integrations.pipeline import runtime


@require_safe
@never_cache
def metrics(request: HttpRequest) -> HttpResponse:
    """An ordinary view, so that a slow scrape takes none of the threads that calls use."""
    way_in, catalogue = CatalogueAuthentication(), runtime.call(lambda hub: hub.catalogue.fresh())
    if caller := way_in.caller_for(catalogue, request.headers.get("Authorization", "")):
        return HttpResponse(generate_latest(HubMetrics(caller.interfaces)), CONTENT_TYPE_PLAIN_0_0_4)
    challenge = {"WWW-Authenticate": 'Bearer realm="cms"'}
    return HttpResponse(way_in.advice, "text/plain", status=401, headers=challenge)
