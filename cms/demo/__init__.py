"""`serve --demo`: a simulated plant, its Pack, and what a newcomer needs for a first tool call."""

import json
import shlex
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from string import Template
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError

from audit.log import TERMINAL
from cms.demo.devices import create_stock_table, oven, tank
from cms.demo.systems import mes_and_erp
from integrations import editing
from integrations.client_snippets import client_setup
from integrations.models import ApiKey, Application, Connection, Definition, Interface
from integrations.packs import import_pack
from integrations.secrecy.key_files import write_private
from integrations.workflows.drafting import draft_model
from mcp_server.models import Resource

KEY_NAME = "demo-agent"
PACK = Path(__file__).with_name("plant.pack.yaml")
INVOICE_MODEL = Path(__file__).with_name("invoice.bpmn")

# Each takes a port, or 0 for any, and yields the one it listens on. The Pack knows it by this name.
SIMULATORS: dict[str, Callable[[int], AbstractContextManager[int]]] = {
    "web": mes_and_erp,
    "oven": oven,
    "tank": tank,
}


@contextmanager
def running(url: str, administrator: str, new_password: str | None) -> Iterator[list[str]]:
    """Yields the lines to print. Starting again changes nothing, so the demo keeps what you did to it."""
    if not settings.CMS_DEMO:
        raise CommandError("Write the option in full: serve --demo.")
    memory = settings.CMS_DATA_DIR / "demo.json"
    known: dict[str, Any] = json.loads(memory.read_text()) if memory.exists() else {"ports": {}}
    create_stock_table()
    with ExitStack() as stack:
        ports = {
            name: _start(stack, start, known["ports"].get(name, 0)) for name, start in SIMULATORS.items()
        }
        if Application.objects.exists():
            _follow_ports(known["ports"], ports)
        else:
            _configure(ports)
        known |= {"ports": ports, "password": new_password or known.get("password", "(the one you set)")}
        write_private(memory, json.dumps(known))
        yield _welcome(url, administrator, known["password"])


def _start(stack: ExitStack, simulator: Callable[[int], AbstractContextManager[int]], port: int) -> int:
    try:
        return stack.enter_context(simulator(port))
    except OSError:  # something else has taken its port since the last time
        return stack.enter_context(simulator(0))


def _follow_ports(before: dict[str, int], now: dict[str, int]) -> None:
    for name, port in before.items():
        for connection in Connection.objects.filter(url__contains=f"127.0.0.1:{port}"):
            connection.url = connection.url.replace(f":{port}", f":{now[name]}", 1)
            editing.save(TERMINAL, connection)


def _configure(ports: dict[str, int]) -> None:
    import_pack(TERMINAL, Template(PACK.read_text()).substitute(ports))
    import_pack(TERMINAL, draft_model(INVOICE_MODEL.read_bytes(), "ERP", "INVOICES").pack, partial=True)
    for offered in (*Definition.objects.exclude(tool_name=""), *Resource.objects.all()):
        editing.switch_tool(TERMINAL, offered, True, confirmed=True)
    editing.save(
        TERMINAL, ApiKey(name=KEY_NAME, access="both"), related={"interfaces": Interface.objects.all()}
    )


def _welcome(url: str, administrator: str, password: str) -> list[str]:
    key = ApiKey.objects.filter(name=KEY_NAME).first()
    setup = client_setup("MES", url, token=key.secret if key else None)
    call = {"name": "get_order", "arguments": {"order": "WO-1001"}}
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call})
    curl = [
        "curl",
        "-s",
        setup.address,
        "-H",
        setup.header,
        "-H",
        "Content-Type: application/json",
        "-d",
        body,
    ]
    snippet = setup.snippets[0]
    others = ", ".join(Application.objects.exclude(code="MES").values_list("code", flat=True))
    return [
        f"\nThe demo is running, with its own data in {settings.CMS_DATA_DIR}. Stop it with Ctrl-C.\n",
        f"Admin     {url}/admin/\nUser      {administrator}\nPassword  {password}\n",
        f"Connect {snippet.client}. {snippet.place}:\n{snippet.text}\n",
        f"The key also opens {others}. For other clients, see MCP Servers in the admin.",
        "A command works on the demo when you add --demo, as in: messages --demo\n",
        f"Or call a tool now:\n{shlex.join(curl)}\n",
    ]
