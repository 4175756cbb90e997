"""The entry point of both `manage.py` and the `cms` console script."""

import gc
import os
import sys
from io import TextIOWrapper

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line

from cms.command_list import command_list
from cms.data_dir import data_dir
from integrations import __version__


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "cms.settings"
    for stream in (sys.stdin, sys.stdout):  # a Pack or a secret in a pipe is UTF-8, whatever the locale
        if isinstance(stream, TextIOWrapper):
            stream.reconfigure(encoding="utf-8")
    command = sys.argv[1] if sys.argv[1:] else ""
    if command in ("--version", "version"):
        return print(__version__)
    if command == "runserver":
        sys.exit("Use `serve`: runserver would run neither the queue nor MCP.")
    if "--demo" in sys.argv[2:]:
        _isolate_demo()
    try:
        _set_up()
        if command in ("changepassword", "createsuperuser"):  # Django's, which expect their tables
            from integrations import installation

            installation.prepare()
        if sys.argv[1:] in ([], ["help"], ["--help"], ["-h"]):
            print(command_list(os.path.basename(sys.argv[0])))
        else:
            execute_from_command_line(sys.argv)
    except ImproperlyConfigured as error:
        sys.exit(f"Cannot start: {error}")


def _set_up() -> None:
    """What is loaded here stays, so searching it for garbage, now or at the exit, only costs time."""
    gc.disable()
    django.setup()
    gc.freeze()
    gc.enable()


def _isolate_demo() -> None:
    """Runs before the settings load, so the demo cannot even open a real installation's database."""
    folder = data_dir() / "demo"
    if sys.argv[1] != "serve":
        if not (folder / "demo.json").exists():
            sys.exit("There is no demo yet: start it with `serve --demo`.")
        sys.argv.remove("--demo")
    os.environ["CMS_DATA_DIR"] = str(folder)
    os.environ["CMS_DEMO"] = "true"
    for name in ("DATABASE_URL", "REDIS_URL", "CMS_FILE_ROOTS"):
        os.environ.pop(name, None)
