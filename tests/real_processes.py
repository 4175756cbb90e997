"""What the tests of crashes and of clusters share."""

import asyncio
import json

from aiohttp import web

from benchmarks import plant
from tests.hub import HubClient
from tests.programs import eventually

ORDER = plant.ARGUMENTS


def tool(name, per_minute=100_000, **fields):
    """A Delivery with the tool `name`, which posts to /name."""
    delivery = plant.delivery(
        0, code=name.upper(), operation={"method": "POST", "path": f"/{name}"}, **fields
    )
    delivery["tool"] |= {"name": name, "limit_per_minute": per_minute}
    return delivery


def client(server):
    return HubClient(server.port)


def accepted(server, token, code, **arguments):
    response = client(server).deliver(token, code, ORDER | arguments)
    assert response.status == 202, response.text
    return response.json["message_id"]


def ending(hub, message_id):
    """The status and reason, read from the database."""
    return hub.query(f"select status, reason from integrations_message where uid = '{message_id}'")[0]


def ends_as(hub, message_id, status, reason="", within=30):
    eventually(lambda: ending(hub, message_id) == (status, reason), within)


def sent_to(destination, path):
    return [each.json for each in destination.received if each.path == path]


def hold_back(destination):
    """From now on the answer to an order waits for as long as that order is in the returned set."""
    held = set()

    async def answer(received, request):
        while json.loads(received.body).get("order") in held:  # noqa: ASYNC110 - another thread changes it
            await asyncio.sleep(0.02)
        return web.json_response({"ok": True})

    destination.answer = answer
    return held
