"""Short ways to use an `mcp` Connection from a test that is not async."""

import asyncio

from audit.log import TERMINAL
from integrations.mcp_client import adoption, api
from integrations.models import Connection
from tests import factories


def on_server(link, work, **options):
    """Each use has a connector of its own, as another process would."""
    stored = Connection.objects.select_related("application", "credential").get(pk=link.pk)

    async def connected():
        async with api.connect(stored, **options) as server:
            return await work(server)

    return asyncio.run(connected())


def said(link, tool, **arguments):
    return api.text_of(on_server(link, lambda server: server.call_tool(tool, arguments)))


def adopted(link, name, reads=False, **fields):
    tool = next(each for each in on_server(link, lambda server: server.list_tools()) if each["name"] == name)
    definition = adoption.adopt(TERMINAL, link, factories.interface(link.application.code), tool, reads)
    for field, value in fields.items():
        setattr(definition, field, value)
    return factories.saved(definition)
