"""Someone else's Django project, with a copy of remote_tools.py. Run as: remote_site.py PORT SECRET"""

import contextlib
import shutil
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

AUDIENCE = "documents"
DOCUMENTS = {"ana": ["Oven manual"], "bo": ["Tank manual", "Shift plan"]}


@contextlib.contextmanager
def running(folder, secret):
    from integrations import remote_tools
    from tests.programs import eventually, free_port, is_listening

    for source in (remote_tools.__file__, __file__):
        shutil.copy(source, folder)
    port = free_port()
    command = [sys.executable, Path(__file__).name, str(port), secret]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) as process:
        try:
            eventually(lambda: is_listening(port))
            yield port
        finally:
            process.kill()


def register(tools):
    from django.db import connection
    from django.http import HttpResponse
    from remote_tools import ToolError

    def add_note(caller, text):
        connection.cursor().execute("insert into note values (%s)", [text])
        if text == "bad":
            raise ValueError("That note is not allowed.")
        return connection.cursor().execute("select count(*) from note").fetchone()[0]

    def locked(caller):
        raise ToolError("locked", "Someone is editing it.")

    async def later(caller):
        return "done"

    def manuals(caller):
        return [
            {"id": name, "name": name, "mimeType": "text/plain"} for name in DOCUMENTS.get(caller.name, [])
        ]

    tools.register_folder("manuals", manuals, lambda caller, name: HttpResponse(f"{name} for {caller.name}"))
    for function in (add_note, locked, later):
        tools.register(function)
    tools.register(lambda caller: DOCUMENTS.get(caller.name, []), "documents")
    tools.register(lambda caller, **arguments: arguments, "echo")
    tools.register(lambda caller, text: len(text), "length")
    tools.register(lambda caller: [caller.id, caller.kind, caller.name], "whoami")
    tools.register(lambda caller: object(), "opaque")
    tools.register(lambda caller: Decimal("NaN"), "not_a_number")


if __name__ == "__main__":
    from django.conf import settings

    settings.configure(
        ROOT_URLCONF=__name__,
        ALLOWED_HOSTS=["127.0.0.1"],
        SECRET_KEY="unused",
        MIDDLEWARE=["django.middleware.common.CommonMiddleware", "django.middleware.csrf.CsrfViewMiddleware"],
        DATABASES={
            "default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "db", "ATOMIC_REQUESTS": True}
        },
    )
    from django.core.servers.basehttp import run
    from django.core.wsgi import get_wsgi_application
    from django.db import connection
    from django.http import HttpResponse
    from django.urls import include, path
    from remote_tools import RemoteTools

    tools = RemoteTools(secret=sys.argv[2], audience=AUDIENCE)
    register(tools)
    urlpatterns = [
        path("mcp/", include(tools.urls)),
        path("page/<name>", lambda request, name: HttpResponse("<h1>Sign in</h1>")),
    ]
    urlpatterns[1].callback.csrf_exempt = True
    connection.cursor().execute("create table note (text)")
    run("127.0.0.1", int(sys.argv[1]), get_wsgi_application(), threading=True)
