"""What `serve` serves. It needs the running pipeline, so no other ASGI server can be given it."""

from channels.routing import ProtocolTypeRouter, URLRouter
from django.core.asgi import get_asgi_application
from django.urls import path

from cms.body_cap import BodyCap
from integrations.api.adapter import FastPath
from mcp_server.admin import live, playground

application = ProtocolTypeRouter(
    {
        "http": FastPath(everything_else=BodyCap(get_asgi_application())),
        "websocket": URLRouter(
            [
                path(live.PATH, live.LiveCounters.as_asgi()),
                path(playground.PATH, playground.RunSocket.as_asgi()),
            ]
        ),
    }
)
