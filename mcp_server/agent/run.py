"""The loop: ask the model, make the calls that it wants, and ask again until it answers."""

import asyncio
from collections.abc import Collection
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Protocol

from django.utils.translation import gettext_lazy as _

from audit.log import record
from integrations import exact_json
from integrations.ai import client as ai
from integrations.catalogue import Catalogue
from integrations.connectors.mcp_content import Result, error_result
from integrations.database import Unavailable
from integrations.language import english, filled
from integrations.mcp_client.api import read_arguments, text_of
from integrations.models import Application
from integrations.pipeline.hub import Hub
from integrations.printable import printable
from mcp_server.agent.conversation import APIS, Request
from mcp_server.agent.reach import Reach
from mcp_server.agent.toolbox import Tool, Toolbox
from mcp_server.integration.server import SWITCHED_OFF, IntegrationServer

DEFAULT_STEPS, MAX_STEPS = 15, 100
DEFAULT_SECONDS, MAX_SECONDS = 300, 3600
MAX_QUESTION = 20_000
_DECLINED = error_result("Nothing was sent: the person declined this call. Do not try it again.")
_AUDITED_CHARACTERS = 1000


class Stopped(Exception):
    """The run ends without an answer. Its text is for the person."""


class Person(Protocol):
    """Whoever watches the run: a browser or a terminal."""

    async def reach(self) -> Reach:
        """As it is now. Raises Stopped if they may no longer run an agent."""

    async def show(self, event: dict[str, Any]) -> None:
        """Its `type` is tools, says, call, result, answer or stopped. Every value is plain text."""

    async def allows(self, step: int) -> bool:
        """Asked after the write's `call` event was shown."""


@dataclass(frozen=True)
class Question:
    application: str
    text: str
    connections: Collection[int]
    api: str = "chat"
    steps: int = DEFAULT_STEPS  # tool calls
    seconds: float = DEFAULT_SECONDS  # not counting waits for the person


class Run:
    _application: Application
    _toolbox: Toolbox

    def __init__(self, hub: Hub, person: Person, question: Question) -> None:
        self._hub, self._person, self._question = hub, person, question
        self._clock = asyncio.timeout(None)
        self._steps = 0
        self._begun_by: Reach | None = None

    async def run(self) -> bool:
        """Whether the model answered."""
        outcome: object = "stopped by the person"
        try:
            answer = await self._within_time()
            outcome = "answered"
            await self._person.show({"type": "answer", "text": answer})
        except (Stopped, ai.AiError, Unavailable) as error:
            outcome = error
            await self._person.show({"type": "stopped", "text": str(error)})
        finally:
            if self._begun_by:
                with english():
                    ended = self._audit(self._begun_by, "agent_run_ended", f"{self._steps} calls; {outcome}")
                await asyncio.shield(self._hub.spawn(ended))
        return outcome == "answered"

    async def _within_time(self) -> str:
        await asyncio.to_thread(import_module, "openai")  # seconds, in which the hub must go on serving
        try:
            async with asyncio.timeout(self._question.seconds) as self._clock:
                return await self._converse()
        except TimeoutError:
            text = _("The run was stopped at its cap of %g s. A call that had begun still ends by itself.")
            raise Stopped(filled(text, self._question.seconds)) from None

    async def _converse(self) -> str:
        question, (catalogue, reach) = self._question, await self._now()
        if reason := ai.why_unconfigured(catalogue.settings):
            raise Stopped(reason)
        if not (application := catalogue.application_for(reach.caller, question.application)):
            raise Stopped(filled(_("There is no Application %s that you can use."), question.application))
        self._application, self._toolbox = application, Toolbox(self._hub, application)
        text, model = catalogue.scanner.clean_text(question.text), catalogue.settings.ai_model
        await self._audit(reach, "agent_run_began", f"{model}: {text}")
        self._begun_by = reach
        await self._toolbox.fill(catalogue, reach, question.connections)
        tools = self._toolbox.tools
        await self._person.show({"type": "tools", "names": list(tools), "left_out": self._toolbox.left_out})
        instructions = IntegrationServer(self._hub, catalogue, application, reach.caller).instructions()
        async with ai.connect(catalogue.settings) as client:
            conversation = APIS[question.api](client, model, instructions, text, list(tools.values()))
            while True:
                said, requests = await conversation.turn()
                if not requests:
                    return said or str(_("The AI's answer was empty."))
                if said:
                    await self._person.show({"type": "says", "text": said})
                for request in requests:
                    conversation.answer(request, await self._step(request))

    async def _now(self) -> tuple[Catalogue, Reach]:
        reach, catalogue = await self._person.reach(), await self._hub.catalogue.fresh()
        if not catalogue.settings.integration_server_enabled:
            raise Stopped(SWITCHED_OFF)
        return catalogue, reach

    async def _step(self, request: Request) -> str:
        if self._steps >= self._question.steps:
            raise Stopped(
                filled(_("The run was stopped at its cap of %d tool calls, with no answer yet."), self._steps)
            )
        self._steps += 1
        tool = self._toolbox.tools.get(request.name)
        shown = {
            "type": "call",
            "step": self._steps,
            "tool": request.name,
            "source": tool.source if tool else "",
        }
        try:
            if tool is None:
                raise ValueError("Nothing was sent: there is no tool of this name.")
            arguments = read_arguments(request.arguments)
        except ValueError as error:
            await self._person.show(shown | {"arguments": request.arguments, "waits": False})
            result = error_result(str(error))
        else:
            result = await self._call(
                tool, arguments, shown | {"arguments": printable(exact_json.pretty(arguments))}
            )
        fields, text = _hub_fields(result) if tool and tool.route_id else {}, text_of(result)
        event = {"type": "result", "step": self._steps, "text": text, "failed": bool(result.get("isError"))}
        event["declined"] = result is _DECLINED
        await self._person.show(event | {name: fields.get(name, "") for name in ("message_id", "status")})
        return text

    async def _call(self, tool: Tool, arguments: dict[str, Any], shown: dict[str, Any]) -> Result:
        catalogue, reach = await self._now()
        writes = self._toolbox.writes(catalogue, tool)
        await self._person.show(shown | {"waits": writes})
        if writes:
            if not await self._allowed():
                await self._audit(reach, "agent_call_declined", tool.name)
                return _DECLINED
            catalogue, reach = await self._now()
        # Stopping the run does not cut a call short, nor lose its record.
        return await asyncio.shield(self._hub.spawn(self._audited_call(catalogue, reach, tool, arguments)))

    async def _allowed(self) -> bool:
        loop = asyncio.get_running_loop()
        left = (self._clock.when() or 0) - loop.time()
        self._clock.reschedule(None)
        allowed = await self._person.allows(self._steps)
        self._clock.reschedule(loop.time() + left)
        return allowed

    async def _audited_call(self, catalogue: Catalogue, reach: Reach, tool: Tool, arguments: Any) -> Result:
        if tool.is_direct:  # it has no message, so this is the record that comes before the send
            sent = f"{tool.source} {tool.remote_name} {exact_json.dumps(arguments)}"
            await self._audit(reach, "agent_call_allowed", sent)
        result = await self._toolbox.call(catalogue, reach, tool, arguments)
        message = (
            f" message={uid}" if tool.route_id and (uid := _hub_fields(result).get("message_id")) else ""
        )
        await self._audit(
            reach, "agent_called", f"{tool.name}: {'failed' if result.get('isError') else 'ok'}{message}"
        )
        return result

    async def _audit(self, reach: Reach, action: str, detail: str) -> None:
        detail = self._hub.catalogue.current.agent_scanner.clean_text(detail).replace("\0", "")
        await self._hub.database(record, reach.actor, action, self._application, detail[:_AUDITED_CHARACTERS])


def _hub_fields(result: Result) -> dict[str, Any]:
    """The message's id and status, of a call that went through the pipeline."""
    return exact_json.load_stored(
        exact_json.encode(result.get("_meta") or result.get("structuredContent") or {})
    )
