from contextlib import ExitStack
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.core.management.base import CommandParser
from django.db import IntegrityError, connection, transaction
from django.utils.crypto import get_random_string

from audit.log import HUB, record
from cms import server, sole_server
from integrations.management.base import HubCommand

ADMINISTRATOR = "admin"


class Command(HubCommand):
    help = "Serve the admin, MCP and the producer API, and run the queue."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (127.0.0.1)")
        parser.add_argument("--port", type=int, default=8000, help="(8000)")
        parser.add_argument(
            "--demo", action="store_true", help="with a simulated plant, in a database of its own"
        )

    def handle(self, *args: Any, host: str, port: int, demo: bool, **options: Any) -> None:
        with ExitStack() as stack:
            stack.enter_context(sole_server.held())
            listener = stack.enter_context(server.bind(host, port))
            url = settings.CMS_PUBLIC_URL or _own_url(host, port)
            with transaction.atomic():  # a start that fails leaves no administrator whose password is lost
                password = _create_first_administrator()
                lines = [f"The hub is at {url}/admin/"]
                if demo:
                    from cms import demo as plant

                    lines = stack.enter_context(plant.running(url, ADMINISTRATOR, password))
                elif password:
                    lines.append(
                        f"Sign in as {ADMINISTRATOR} with the password {password} (shown only this once)."
                    )
            connection.close()
            server.run_until_stopped(server.serving(listener, server.engine_class()), "\n".join(lines))


def _own_url(host: str, port: int) -> str:
    name = "127.0.0.1" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    settings.ALLOWED_HOSTS.append(name)
    return f"http://{name}:{port}"


def _create_first_administrator() -> str | None:
    if User.objects.filter(is_superuser=True).exists():
        return None
    password = get_random_string(20)
    try:
        with transaction.atomic():
            record(HUB, "created", User.objects.create_superuser(ADMINISTRATOR, password=password))
    except IntegrityError:  # another server was first, or the name is someone else's
        return None
    return password
