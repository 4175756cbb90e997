"""One move of an instance. It is worked out with no lock held, and commits only if nothing else moved."""

import uuid
from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.utils import timezone

from integrations import exact_json
from integrations.connectors.base import Request
from integrations.connectors.failures import Business, Permanent
from integrations.models import Workflow, WorkflowInstance, WorkflowStep
from integrations.workflows import conditions
from integrations.workflows.graph import Items, Node, Stuck, follow

MAX_ITEM_BYTES = 1 << 20

Answer = dict[str, Any]


def reserved_items(request: Request) -> Items:
    return {"$modelversion": request["model"], "$taskid": request["task"], "$eventid": request["event"]}


@dataclass
class Move:
    request: Request
    message_id: str
    workflow: Workflow
    instance: WorkflowInstance  # unsaved, if this move starts it
    tools: dict[tuple[int, int], str]  # the exposed ones, by task and event

    @classmethod
    def look_up(cls, request: Request, message_id: str) -> "Move | Answer":
        """Gives the earlier answer if this message has made its move already."""
        rows = Workflow.objects.filter(application__code=request["application"], version=request["model"])
        if not (workflow := rows.first()):
            raise Permanent(f"There is no model {request['model']}.")
        if request["id"]:
            instance = workflow.instances.filter(uid=request["id"]).first()
        else:
            instance = WorkflowInstance(uid=str(uuid.uuid4()), workflow=workflow, task=request["task"])
        # After the instance is read, so that a twin's move is never mistaken for a rival's.
        if answer := _earlier_answer(message_id):
            return answer
        if not instance:
            raise Business(f"The model {workflow.version} has no instance {request['id'][:64]}.")
        deliveries = workflow.deliveries_by_event()
        tools = {key: each.tool_name for key, each in deliveries.items() if not each.why_not_listed()}
        return cls(request, message_id, workflow, instance, tools)

    def work_out(self) -> WorkflowStep:
        """Runs the conditions, and changes `instance` in memory only."""
        instance, (source, event) = self.instance, self._allowed()
        reserved = reserved_items(self.request) | {"$uniqueid": instance.uid}
        items = _within_limit(instance.items | self.request["workitem"])
        try:
            target, events, items = follow(
                event, items, lambda condition, now: conditions.holds(condition, now | reserved)
            )
        except Stuck as stuck:
            raise Business(f"{stuck} Nothing was changed.") from None
        before, instance.items = instance.items, items
        instance.task, instance.state = target.number, target.name
        return WorkflowStep(
            message_uid=self.message_id,
            caller=self.request["caller"],
            source=str(source),
            events=[str(each) for each in events],
            target=str(target),
            changed_items={
                name: value
                for name, value in items.items()
                if name not in before or exact_json.dumps(value) != exact_json.dumps(before[name])
            },
            reply={
                "id": instance.uid,
                "model": self.workflow.version,
                "task": target.number,
                "state": target.name,
                "events": self._events_of(target),
            },
        )

    def commit(self, step: WorkflowStep) -> Answer | None:
        """None if the instance or its model has changed since `look_up`."""
        instance, now = self.instance, timezone.now()
        with transaction.atomic():
            # An upload takes the same lock before it looks for instances that it would strand.
            same = Workflow.objects.filter(pk=self.workflow.pk, changed_at=self.workflow.changed_at)
            if not same.select_for_update().order_by().values_list("pk"):
                return None
            if answer := _earlier_answer(self.message_id):
                return answer
            if self.request["id"]:
                moved = {"task": instance.task, "state": instance.state, "items": instance.items}
                unmoved = WorkflowInstance.objects.filter(pk=instance.pk, moves=instance.moves)
                if not unmoved.update(**moved, moves=instance.moves + 1, moved_at=now):
                    return None
            else:
                instance.save()
            step.instance, step.at = instance, now
            step.save()
        return step.reply

    def _allowed(self) -> tuple[Node, Node]:
        model, task, number = self.workflow.model, self.request["task"], self.request["event"]
        if not (event := model.event(task, number)):
            raise Permanent(f"The model {model.version} has no event {number} in task {task}.")
        source = model.tasks[task]
        if self.instance.task != task:
            current = model.tasks[self.instance.task]
            raise Business(
                f"Event {event} of task {source} is not valid now: the instance is in task {current}. "
                f"Valid events: {self._named([current]) or 'none, it has ended'}."
            )
        if not self.request["id"] and source not in model.first_tasks:
            raise Business(
                f"Give the id of an instance that is in task {source}. "
                f"A new one starts with: {self._named(model.first_tasks) or 'no event'}."
            )
        return source, event

    def _events_of(self, task: Node) -> list[dict[str, Any]]:
        events = []
        for event in task.events.values():
            tool = self.tools.get((task.number, event.number))
            events.append({"event": event.number, "name": event.name} | ({"tool": tool} if tool else {}))
        return events

    def _named(self, tasks: list[Node]) -> str:
        return ", ".join(
            f"{each['event']} ({each['name']})" + (f" by the tool {each['tool']}" if "tool" in each else "")
            for task in tasks
            for each in self._events_of(task)
        )


def _earlier_answer(message_id: str) -> Answer | None:
    return WorkflowStep.objects.filter(message_uid=message_id).values_list("reply", flat=True).first()


def _within_limit(items: Items) -> Items:
    if len(exact_json.encode(items)) > MAX_ITEM_BYTES:
        raise Business(f"An instance holds at most {MAX_ITEM_BYTES >> 20} MiB of items.")
    return items
