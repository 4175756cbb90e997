import signal
from contextlib import ExitStack, suppress
from typing import Any

from django.core.management.base import CommandError, CommandParser

from cms.demo import SIMULATORS
from integrations.management.base import HubCommand

# By simulator: what it is, its usual port, and its address in a Connection.
_SYSTEMS = {
    "web": ("MES and ERP", 9001, "http://127.0.0.1:{port}/mes and /erp"),
    "oven": ("Oven (Modbus)", 5020, "tcp://127.0.0.1:{port}"),
    "tank": ("Tank (OPC UA)", 4841, "opc.tcp://127.0.0.1:{port}"),
}


class Command(HubCommand):
    help = "Run the demo's simulated plant alone, to practise on. It forgets everything when it stops."
    prepares_installation = False

    def add_arguments(self, parser: CommandParser) -> None:
        for name, (label, port, _) in _SYSTEMS.items():
            parser.add_argument(f"--{name}", type=int, default=port, metavar="PORT", help=f"{label} ({port})")

    def handle(self, *args: Any, **options: Any) -> None:
        for number in (signal.SIGINT, signal.SIGTERM):  # a shell's background job starts deaf to the first
            signal.signal(number, signal.default_int_handler)
        with suppress(KeyboardInterrupt), ExitStack() as stack:
            lines = []
            for name, (label, _, address) in _SYSTEMS.items():
                try:
                    port = stack.enter_context(SIMULATORS[name](options[name]))
                except (OSError, OverflowError) as error:
                    raise CommandError(
                        f"Cannot listen on port {options[name]}: {error} (see --{name})"
                    ) from None
                lines.append(f"{label:15}{address.format(port=port)}")
            print(*lines, "Stop it with Ctrl-C.", sep="\n", flush=True)
            signal.pause()
