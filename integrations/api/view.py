import asyncio
from contextlib import suppress
from typing import Any

from rest_framework.exceptions import APIException, AuthenticationFailed
from rest_framework.request import Request
from rest_framework.views import APIView

from integrations.access import limits
from integrations.access.callers import Caller
from integrations.api.authentication import CatalogueAuthentication
from integrations.api.http import Answer, ApiError, ApiRequest
from integrations.catalogue import Catalogue
from integrations.database import Unavailable
from integrations.models import Application
from integrations.pipeline.hub import Hub
from integrations.pipeline.runtime import serving_hub

BAD_CREDENTIALS_PER_MINUTE = 20  # from one address; past that each refusal takes a second
_CHALLENGES = [("www-authenticate", 'Bearer realm="cms"'), ("www-authenticate", 'Basic realm="cms"')]


class HubView(APIView):
    """An async DRF view, served by the adapter. A handler takes an ApiRequest and returns an Answer."""

    authentication_classes: Any = [CatalogueAuthentication]
    permission_classes: Any = []
    http_method_names = ["get", "post"]

    hub: Hub
    catalogue: Catalogue
    caller: Caller

    async def serve(self, request: ApiRequest, **kwargs: Any) -> Answer:
        self.hub = serving_hub()
        origin = request.headers.get("origin")
        if origin is not None and origin not in (request.base_url, request.public_url):
            raise ApiError(403, "forbidden_origin", "A page of another site cannot call the hub.")
        try:
            self.catalogue = await self.hub.catalogue.fresh()
            if self.authentication_classes:
                self._identify(request)
            method = str(request.method).lower()
            if method not in self.http_method_names or not hasattr(self, method):
                allowed = ", ".join(self.allowed_methods)
                raise ApiError(405, "method_not_allowed", f"Use {allowed}.", [("allow", allowed)])
            return await getattr(self, method)(request, **kwargs)
        except Unavailable as error:
            raise ApiError(503, "unavailable", str(error), [("retry-after", "5")]) from None
        except AuthenticationFailed as error:
            await _slow_down(request)
            raise ApiError(401, "unauthorized", str(error.detail), _CHALLENGES) from None
        except APIException as error:
            raise ApiError(error.status_code, error.default_code, str(error.detail)) from None

    def application(self, code: str) -> Application:
        if application := self.catalogue.application_for(self.caller, code):
            return application
        raise ApiError(
            404, "not_found", "There is no Application with this code that this credential can reach."
        )

    def _identify(self, request: ApiRequest) -> None:
        wrapped = Request(request, (), self.get_authenticators(), _UNUSED, {"view": self})
        self.caller = wrapped.user  # type: ignore[assignment]
        request.summary = f' caller="{self.caller.name}"'
        self.check_permissions(wrapped)


_UNUSED: Any = object()  # there is no content negotiation: the answer is JSON whatever Accept says


async def _slow_down(request: ApiRequest) -> None:
    """Only refusals wait, so a good credential from the same address is never locked out."""
    with suppress(Unavailable):
        if await limits.seconds_to_wait("bad credential", request.client_address, BAD_CREDENTIALS_PER_MINUTE):
            await asyncio.sleep(1)


class NothingHere(HubView):
    """JSON, for clients that look for OAuth metadata or mistype an address."""

    authentication_classes = []
    schema = None

    async def serve(self, request: ApiRequest, **kwargs: Any) -> Answer:
        raise ApiError(404, "not_found", "There is nothing at this address. The hub does not use OAuth.")
