"""The Playground screen, and the socket on which one run is shown and its writes are allowed."""

import asyncio
import logging
from contextlib import suppress
from typing import Annotated, Any, Literal

from django.conf import settings
from django.utils import translation
from django.utils.translation import gettext_lazy as _
from pydantic import BaseModel, Field, StrictBool, StringConstraints

from integrations.access import scope
from integrations.access.callers import USE_MCP_TOOLS
from integrations.admin.base import Page, page, user_of
from integrations.ai.client import why_unconfigured
from integrations.models import Application, HubSettings
from integrations.models.message import Status
from integrations.pipeline import runtime
from mcp_server.admin.sockets import NOT_UNDERSTOOD, AdminSocket, in_thread
from mcp_server.agent import run
from mcp_server.agent.reach import Reach, reach_of, usable_connections

PATH = "admin/playground/run/"
CLICK_SECONDS = 600  # after which a write counts as declined

log = logging.getLogger("cms.playground")


@page("playground/", "playground")
class Playground(Page):
    title = _("Playground")
    permission = USE_MCP_TOOLS
    template_name = "playground/page.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        user, hub = user_of(self.request), HubSettings.load()
        return super().get_context_data() | {
            "applications": scope.visible(Application.objects.all(), user, USE_MCP_TOOLS),
            "connections": usable_connections(user),
            "unconfigured": why_unconfigured(hub),
            "model": hub.ai_model,
            "limits": run,
            "socket_path": f"/{PATH}",
            "statuses": {value: str(label) for value, label in Status.choices},
        }


class Start(BaseModel):
    application: str = Field(max_length=64)
    question: Annotated[
        str, StringConstraints(strip_whitespace=True, min_length=1, max_length=run.MAX_QUESTION)
    ]
    connections: list[int] = Field([], max_length=1000)
    api: Literal["chat", "responses"] = "chat"
    steps: int = Field(run.DEFAULT_STEPS, ge=1, le=run.MAX_STEPS)
    seconds: int = Field(run.DEFAULT_SECONDS, ge=1, le=run.MAX_SECONDS)
    language: str = Field("en", max_length=10)


class Click(BaseModel):
    step: int
    allow: StrictBool


class RunSocket(AdminSocket):
    """Its first message starts the run, the others are clicks, and closing it stops the run."""

    permission = USE_MCP_TOOLS
    _waiting: tuple[int, asyncio.Future[bool]] | None = None

    async def receive(self, text_data: Any = None, bytes_data: Any = None, **kwargs: Any) -> None:
        try:
            if self.task is None:
                self.task = asyncio.create_task(self._run(Start.model_validate_json(text_data or "")))
                return
            click = Click.model_validate_json(text_data or "")
        except ValueError:
            return await self.close(NOT_UNDERSTOOD)
        if self._waiting and self._waiting[0] == click.step and not self._waiting[1].done():
            self._waiting[1].set_result(click.allow)

    async def _run(self, start: Start) -> None:
        question = run.Question(
            start.application, start.question, start.connections, start.api, start.steps, start.seconds
        )
        known = start.language in dict(settings.LANGUAGES)
        try:
            with translation.override(start.language if known else settings.LANGUAGE_CODE):
                await run.Run(runtime.serving_hub(), self, question).run()
        except Exception:
            log.exception("An agent run failed inside the hub")
        await self.close()

    async def reach(self) -> Reach:
        reach = await in_thread(lambda: (user := self.viewer()) and reach_of(user))
        if not reach:
            raise run.Stopped(_("You were signed out, or your Role no longer allows this."))
        return reach

    async def show(self, event: dict[str, Any]) -> None:
        if event.get("waits"):  # before it is shown, so that no click comes too early
            self._waiting = event["step"], asyncio.get_running_loop().create_future()
        await self.send_json(event)

    async def allows(self, step: int) -> bool:
        assert self._waiting and self._waiting[0] == step
        with suppress(TimeoutError):
            return await asyncio.wait_for(self._waiting[1], CLICK_SECONDS)
        return False
