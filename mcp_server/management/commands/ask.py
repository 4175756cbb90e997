import asyncio
import sys
from threading import Thread
from typing import Any

from django.core.management.base import CommandError, CommandParser, OutputWrapper

from integrations.management.base import HubCommand
from integrations.management.finding import find_application
from integrations.pipeline import runtime
from integrations.printable import printable
from mcp_server.agent import run
from mcp_server.agent.conversation import APIS
from mcp_server.agent.reach import Reach, reach_of, usable_connections


class Command(HubCommand):
    help = "Let the configured AI answer a question with an Application's tools. Each write asks first."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("application", metavar="APP")
        parser.add_argument("question", metavar="QUESTION")
        parser.add_argument(
            "--api", choices=list(APIS), default="chat", help="which OpenAI API (default: chat)"
        )
        parser.add_argument(
            "--steps", type=int, default=run.DEFAULT_STEPS, help="most tool calls (%(default)s)"
        )
        parser.add_argument(
            "--seconds", type=int, default=run.DEFAULT_SECONDS, help="longest run (%(default)s)"
        )
        parser.add_argument(
            "--connections",
            nargs="*",
            metavar="APP/CODE",
            help="the MCP Connections whose tools it also gets; name none for none (default: all)",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        for name, most in (("steps", run.MAX_STEPS), ("seconds", run.MAX_SECONDS)):
            if not 1 <= options[name] <= most:
                raise CommandError(f"--{name} must be from 1 to {most}.")
        if not 0 < len(text := options["question"].strip()) <= run.MAX_QUESTION:
            raise CommandError(f"Give a question of at most {run.MAX_QUESTION} characters.")
        known = {str(each): each.pk for each in usable_connections(None)}
        chosen = known if options["connections"] is None else options["connections"]
        if unknown := [name for name in chosen if name not in known]:
            raise CommandError(
                f"There is no MCP Connection {unknown[0]}. There are: {', '.join(known) or 'none'}."
            )
        code = find_application(options["application"]).code
        limits = (options["api"], options["steps"], options["seconds"])
        question = run.Question(code, text, [known[name] for name in chosen], *limits)
        terminal = Terminal(self.stdout, self.stderr, reach_of(None))

        async def on_this_thread() -> bool:  # where Ctrl+C reaches it
            async with runtime.running() as hub:
                return await run.Run(hub, terminal, question).run()

        try:
            answered = asyncio.run(on_this_thread())
        except KeyboardInterrupt:
            raise CommandError("Stopped.") from None
        if not answered:
            raise CommandError(terminal.why_stopped)


class Terminal:
    """The answer goes to standard output, and everything before it to standard error."""

    def __init__(self, answer: OutputWrapper, progress: OutputWrapper, reach: Reach) -> None:
        self._answer, self._progress, self._reach = answer, progress, reach
        self._progress.style_func = None
        self.why_stopped = ""

    async def reach(self) -> Reach:
        return self._reach

    async def show(self, event: dict[str, Any]) -> None:
        match event["type"]:
            case "tools":
                left_out = (f"Left out {each}" for each in event["left_out"])
                text = "\n".join([f"Tools: {', '.join(event['names'])}", *left_out])
            case "call":
                text = (
                    f"[{event['step']}] {event['tool']} ({event['source'] or 'unknown'}) {event['arguments']}"
                )
            case "answer":
                return self._answer.write(printable(event["text"]))
            case "stopped":
                self.why_stopped = printable(event["text"])
                return None
            case _:  # indented, so that it cannot pass for a line of the hub's own
                text = "\n".join(f"  | {line}" for line in event["text"].splitlines())
        self._progress.write(printable(text))

    async def allows(self, step: int) -> bool:
        self._progress.write(f"Call {step} writes. Send it? [y/N] ", ending="")
        self._progress.flush()
        line: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        loop = line.get_loop()
        # A daemon, or the exit after Ctrl+C would wait for a line.
        Thread(
            target=lambda: loop.call_soon_threadsafe(line.set_result, sys.stdin.readline()), daemon=True
        ).start()
        if not (typed := await line).endswith("\n") or not sys.stdin.isatty():
            self._progress.write(typed.strip())
        return typed.strip().lower() in ("y", "yes")
