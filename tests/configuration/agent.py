"""An AI on the configuration server, and the Packs that it sends."""

from integrations.access.default_roles import DEVELOPER
from integrations.models import HubSettings
from tests import factories

ENGINEER = (*DEVELOPER, "configure_over_mcp")


def switch_on():
    factories.saved(HubSettings(configuration_server_enabled=True))


def engineer(name="ana", interfaces=None, without=()):
    return factories.user(name, set(ENGINEER) - set(without), interfaces)


def pack(application="MES", interface="ORDERS", connections=(), triggers=(), **inside):
    entry = {"code": application, "connections": list(connections), "triggers": list(triggers)}
    return {"pack": 1, "applications": [entry | {"interfaces": [{"code": interface, **inside}]}]}


def new_delivery(code="NEW", **keys):
    return {"code": code, "connection": "api", "operation": {"path": "/new"}, **keys}


class Agent:
    def __init__(self, hub, user, access="both"):
        self.hub, self.token = hub, factories.mcp_token(user, f"{user}-{access}", access)

    def rpc(self, method, **params):
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        return self.hub.request("POST", "/api/mcp", message, self.token)

    def __call__(self, tool, **arguments):
        """The structured content. A refusal has `error`."""
        result = self.rpc("tools/call", name=tool, arguments=arguments).json["result"]
        assert result["isError"] == ("error" in result["structuredContent"])
        return result["structuredContent"]
