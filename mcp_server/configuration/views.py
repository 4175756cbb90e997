from django.contrib.auth.models import User

from integrations.access import agents, scope
from integrations.access.callers import Caller
from integrations.api.authentication import CatalogueAuthentication
from integrations.api.http import Answer, ApiError, ApiRequest
from integrations.api.view import HubView
from integrations.catalogue import Catalogue
from mcp_server.configuration import threads
from mcp_server.configuration.server import ConfigurationServer
from mcp_server.configuration.tool import Session

SWITCHED_OFF = "The MCP configuration server is switched off in the hub's Settings, under AI."
NOT_PERMITTED = 'This token\'s user needs a Role with the permission "MCP Configuration", and an Interface.'


class TokenAuthentication(CatalogueAuthentication):
    advice = 'Send "Authorization: Bearer <MCP token>". An API Key or an Inbound Credential cannot configure.'
    bearer_kinds = ("mcp_token",)

    def caller_for(self, catalogue: Catalogue, header: str) -> Caller | None:
        caller = super().caller_for(catalogue, header)  # which also takes an Inbound Credential
        return caller if caller and caller.kind in self.bearer_kinds else None


class ConfigurationView(HubView):
    authentication_classes = [TokenAuthentication]
    schema = None

    async def post(self, request: ApiRequest) -> Answer:
        if not self.catalogue.settings.configuration_server_enabled:
            raise ApiError(503, "server_disabled", SWITCHED_OFF)
        base_url = request.public_url
        server = await threads.read(self._server, base_url)
        status, body = await server.answer(request.body, request.headers)
        request.summary += server.summary
        return Answer(status, body)

    def _server(self, base_url: str) -> ConfigurationServer:
        user = User.objects.filter(pk=self.caller.user_id or 0).first()
        if not (user and scope.interfaces_for(user, agents.CONFIGURE)):
            raise ApiError(403, "permission_denied", NOT_PERMITTED)
        scope.confine(user, agents.CONFIGURE)
        return ConfigurationServer(Session(user, self.catalogue, base_url), self.caller)
