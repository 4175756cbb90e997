"""The `workflow` kind: a Delivery that fires one event of a model."""

import asyncio
import time
from collections.abc import AsyncIterator
from typing import Any

from django.utils.translation import gettext as _
from pydantic import Field

from integrations.connectors.base import Connector, Endpoint, Job, Options, Request, Traits
from integrations.connectors.failures import Offline, Reply, Temporary, Unknown
from integrations.connectors.named_values import object_of
from integrations.database import DatabaseThreads, Unavailable
from integrations.models import Workflow
from integrations.workflows import workitem
from integrations.workflows.moving import Move, reserved_items


class Operation(Options):
    model: str = Field(title="Model", description="The version of a Workflow in this Interface.")
    task: int = Field(ge=1, title="Task", description="The id of the task that the event leaves.")
    event: int = Field(ge=1, title="Event", description="The id of the event.")


class WorkflowConnector(Connector):
    label = "Workflow"
    schemes = ()
    example_url = ""
    DeliveryOperation = Operation

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        self.database = DatabaseThreads(2, "workflows")

    @classmethod
    def check_url(cls, url: str) -> None:
        if url:
            raise ValueError(_("A workflow runs inside the hub, so leave the address empty."))

    @classmethod
    def check_definition(cls, definition: Any, operation: Operation) -> None:
        if definition.encrypt_content:
            raise ValueError(
                _("An instance's items are stored readable, so its content cannot be encrypted.")
            )
        if not definition.active:  # so that a Delivery can outlive its event, and keep its messages
            return
        # Of its own Interface only, or it would be a way into another one's instances.
        workflow = Workflow.objects.filter(interface=definition.interface_id, version=operation.model).first()
        if not workflow:
            raise ValueError(_("This Interface has no Workflow of version %s.") % operation.model)
        if not workflow.model.event(operation.task, operation.event):
            raise ValueError(_("The model has no event %(event)d in task %(task)d.") % operation.model_dump())

    @classmethod
    def traits(cls, operation: Operation) -> Traits:
        return Traits(needs_context=True, stores_input=True)

    @classmethod
    def prepare(cls, job: Job, url: str, settings: Any) -> Request:
        request = {"application": job.context.application, **job.operation.model_dump()}
        uid, items = workitem.take_apart(object_of(job), reserved_items(request))
        return request | {"id": uid, "workitem": items, "caller": job.context.caller["name"]}

    async def send(self, request: Request, message_id: str) -> Reply:
        """A call that loses a race is judged again, in the state that the winner left."""
        give_up_at = time.monotonic() + self.endpoint.timeout
        while time.monotonic() < give_up_at:
            try:
                move = await self.database(Move.look_up, request, message_id)
            except Unavailable as error:
                raise Temporary(str(error)) from None
            if not isinstance(move, Move):
                return Reply(move)
            step = await asyncio.to_thread(move.work_out)
            try:
                if answer := await self.database(move.commit, step):
                    return Reply(answer)
            except Unavailable as error:
                raise Unknown(str(error)) from None
        raise Temporary("Other calls kept moving this instance. Nothing was changed.")

    async def check(self) -> AsyncIterator[str]:
        yield "Read the hub's database"
        try:
            await self.database(Workflow.objects.exists)
        except Unavailable as error:
            raise Offline(str(error)) from None

    async def close(self) -> None:
        self.database.close()
