import asyncio

from mcp_server.models import Prompt, Resource, ResourceFolder
from tests import factories
from tests.official_client import official_client


def _offer(model, code, within, fields):
    return factories.saved(
        model(interface=factories.interface(code=within), code=code, **{"exposed": True} | fields)
    )


def resource(code="manual", within="ORDERS", **fields):
    content = {} if {"base64", "script"} & fields.keys() else {"text": "Preheat first."}
    return _offer(Resource, code, within, {"uri": f"plant://{code}"} | content | fields)


def prompt(code="handover", within="ORDERS", **fields):
    return _offer(Prompt, code, within, ({} if "script" in fields else {"template": "Sum up."}) | fields)


def folder(connection, code="manuals", within="ORDERS", **fields):
    return _offer(ResourceFolder, code, within, {"connection": connection} | fields)


def read(hub, key, uri):
    """The one document, or the error."""
    reply = hub.rpc(key, "resources/read", {"uri": uri})
    return reply["result"]["contents"][0] if "result" in reply else reply["error"]


def listed(hub, key, what="resources"):
    return [entry["name"] for entry in hub.rpc(key, f"{what}/list")["result"][what]]


def with_official_client(hub, key, mode, talk):
    async def run():
        async with official_client(hub.mcp_url(), key, mode) as client:
            return await talk(client)

    return asyncio.run(run())
