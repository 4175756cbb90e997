"""The Pack for a model. It is imported with `partial`, so an operator's later edits stay."""

import hashlib
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

from django.apps import apps
from django.utils.translation import gettext as _

from integrations.models import Connection, Definition, Workflow
from integrations.models.exposure import DEFAULT_LIMIT_PER_MINUTE, STATUS_TOOL
from integrations.models.workflow import KIND
from integrations.packs import PackError, Problem
from integrations.workflows import document, support, workitem
from integrations.workflows.graph import ModelError, Node
from integrations.workflows.markup import Tag
from integrations.workflows.reading import read_model

_STEM_LENGTH = 44  # a code has 64 characters, and two ids take up to 20


@dataclass
class Draft:
    version: str
    pack: dict[str, Any] = field(default_factory=dict)
    not_run: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    tools: int = 0
    resources: int = 0


def draft_model(file: str | bytes, application: str, interface: str) -> Draft:
    """Writes nothing: give `.pack` to `import_pack(..., partial=True)`. Raises PackError."""
    try:
        drafter = _Drafter(document.stored_form(file), application, interface)
    except ModelError as error:
        raise PackError(*map(Problem, error.problems)) from None
    return drafter.whole_model()


def draft_tool(workflow: Workflow, task: Node, event: Node) -> tuple[str, dict[str, Any]]:
    """The code of a new Delivery for one event, and its Pack. Raises PackError."""
    drafter = _Drafter(workflow.bpmn, workflow.application.code, workflow.interface.code)
    entry = drafter.new_delivery(task, event)
    return entry["code"], drafter.pack(deliveries=[entry])


def stem_of(version: str) -> str:
    """What the codes of a model begin with: invoice_de_1_0 for invoice-de-1.0."""
    stem = _plain(version).lower().replace("-", "_")
    if 0 < len(stem) <= _STEM_LENGTH:
        return stem
    return f"{stem[: _STEM_LENGTH - 9] or 'model'}_{hashlib.sha256(version.encode()).hexdigest()[:8]}"


def resource_uri(version: str, task: Node, event: Node) -> str:
    return f"imixs://workflow/{quote(version, safe='')}/{task.number}/{event.number}"


def _plain(text: str) -> str:
    unaccented = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return re.sub(r"[^A-Za-z0-9-]+", "_", unaccented).strip("_")


class _Drafter:
    def __init__(self, bpmn: str, application: str, interface: str) -> None:
        self.bpmn, self.application, self.interface = bpmn, application, interface
        self.model = model = read_model(bpmn)
        self.result = Draft(model.version, not_run=support.not_run(model))
        self.stored = Workflow.objects.filter(application__code=application, version=model.version).first()
        self.deliveries = self.stored.deliveries_by_event() if self.stored else {}
        definitions = Definition.objects.filter(application__code=application)
        self.tool_names = dict(definitions.values_list("code", "tool_name"))
        self.tasks_sharing = Counter(event for _task, event in model.actions())
        connections = Connection.objects.filter(application__code=application)
        kinds = dict(connections.values_list("code", "kind"))
        spare = (
            code for code in (KIND, *(f"{KIND}_{n + 2}" for n in range(len(kinds)))) if code not in kinds
        )
        self.connection = next((code for code in kinds if kinds[code] == KIND), None) or next(spare)
        self.new_connections = [] if self.connection in kinds else [{"code": self.connection, "kind": KIND}]

    def whole_model(self) -> Draft:
        model, result = self.model, self.result
        tools = [self._delivery(task, event) for task, event in model.actions() if event.tool]
        resources = [
            self._resource(task, event, event.resource) for task, event in model.actions() if event.resource
        ]
        self._check_resources(resources)
        result.tools, result.resources = len(tools), len(resources)
        workflow = {"code": self.stored.code if self.stored else stem_of(model.version), "bpmn": self.bpmn}
        workflow |= {} if self.stored else {"description": model.name}
        result.pack = self.pack(workflows=[workflow], deliveries=tools + self._retired(), resources=resources)
        return result

    def pack(self, **entries: list[dict[str, Any]]) -> dict[str, Any]:
        application: dict[str, Any] = {"code": self.application}
        application["connections"] = self.new_connections if entries["deliveries"] else []
        application["interfaces"] = [{"code": self.interface, **entries}]
        return {"pack": 1, "applications": [application]}

    def _code(self, task: Node, event: Node) -> str:
        return f"{stem_of(self.model.version)}_{task.number}_{event.number}"

    def _delivery(self, task: Node, event: Node) -> dict[str, Any]:
        if not (self.stored and (delivery := self.deliveries.get((task.number, event.number)))):
            return self.new_delivery(task, event)
        before, entry = self.stored.model.event(task.number, event.number), {"code": delivery.code}
        if before and before.tool == event.tool:
            return entry
        return entry | {"tool": self._tool(task, event, delivery.code)} | ({} if before else {"active": True})

    def new_delivery(self, task: Node, event: Node) -> dict[str, Any]:
        if (code := self._code(task, event)) in self.tool_names:
            raise PackError(
                Problem(_("The code %s is taken by another Definition of this Application.") % code)
            )
        return {
            "code": code,
            "description": f"{task.name}: {event.name}",
            "mode": "sync",
            "connection": self.connection,
            "operation": {"model": self.model.version, "task": task.number, "event": event.number},
            "input_schema": workitem.SCHEMA,
            "tool": self._tool(task, event, code) | {"limit_per_minute": DEFAULT_LIMIT_PER_MINUTE},
        }

    def _tool(self, task: Node, event: Node, code: str) -> dict[str, Any]:
        tag = event.tool or Tag({})
        name = _plain(tag.text("name"))[:54]
        if name and self.tasks_sharing[event] > 1:
            name = f"{name}_{task.number}"
        if name and name != self.tool_names.get(code) and name in (STATUS_TOOL, *self.tool_names.values()):
            note = _("The tool name %(name)s is taken, so this one is named %(code)s.")
            self.result.notes.append(note % {"name": name, "code": code})
            name = ""
        self.tool_names[code] = name or code
        lines = [
            tag.text("description")
            or f'Fires "{event.name}" on an instance of {self.model.name} in "{task.name}".',
            *([f"Tags: {', '.join(tag.tags)}"] if tag.tags else []),
            *(f"Example: {example}" for example in tag.fields.get("example", [])),
        ]
        return {"name": name or code, "description": "\n".join(lines)}

    def _retired(self) -> list[dict[str, Any]]:
        active = [row for row in self.stored.deliveries() if row.active] if self.stored else []
        gone = [row for row in active if not self.model.event(row.operation["task"], row.operation["event"])]
        self.result.notes += [_("%s becomes inactive: its event is gone.") % row.code for row in gone]
        return [{"code": row.code, "active": False} for row in gone]

    def _resource(self, task: Node, event: Node, tag: Tag) -> dict[str, Any]:
        return {
            "code": self._code(task, event),
            "title": event.name[:200],
            "description": tag.text("description"),
            "uri": resource_uri(self.model.version, task, event),
            "mime_type": tag.text("mimetype") or "text/plain",
            "category": tag.text("category"),
            "tags": tag.tags,
            "text": tag.text("content") or tag.text("description") or event.name,
        }

    def _check_resources(self, entries: list[dict[str, Any]]) -> None:
        resources = apps.get_model("mcp_server", "Resource").objects  # of a higher layer
        stored = dict(resources.filter(application__code=self.application).values_list("code", "uri"))
        for entry in entries:
            if stored.get(entry["code"], entry["uri"]) != entry["uri"]:
                raise PackError(Problem(_("The code %s is taken by another resource.") % entry["code"]))
        before = self.stored.model.actions() if self.stored else ()
        dropped = {self._code(task, event) for task, event in before if event.resource}
        for code in sorted(dropped & stored.keys() - {entry["code"] for entry in entries}):
            self.result.notes.append(_("The resource %s stays until you delete it: its tag is gone.") % code)
