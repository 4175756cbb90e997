"""What `serve` serves. It needs the running pipeline, so no other ASGI server can be given it."""

from channels.routing import ProtocolTypeRouter, URLRouter
from django.core.asgi import get_asgi_application

from integrations.api.adapter import FastPath

application = ProtocolTypeRouter(
    {
        "http": FastPath(everything_else=get_asgi_application()),
        "websocket": URLRouter([]),
    }
)
