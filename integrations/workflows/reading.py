"""From a BPMN file to a Model, or to everything that is wrong with it."""

import re
from collections import defaultdict
from functools import lru_cache

from django.utils.translation import gettext as _

from integrations.workflows import conditions, document, support
from integrations.workflows.document import BPMN, IMIXS, Xml, name_of, tag_of, text_of
from integrations.workflows.graph import Flow, Kind, Model, ModelError, Node, reach
from integrations.workflows.results import read_result

MAX_NODES = 2000
MAX_FLOWS = 4000
MAX_ACTIONS = 2000  # pairs of a task and an event
MAX_VERSION_LENGTH = 100

_SUBPROCESSES = ("subProcess", "adHocSubProcess", "transaction", "callActivity")
_GATEWAYS = ("exclusiveGateway", "eventBasedGateway")


@lru_cache(maxsize=32)
def read_model(file: str | bytes) -> Model:
    """Raises ModelError. The result is shared: do not change it."""
    return _Reader(document.parse(file)).read()


def is_node(element: Xml) -> bool:
    tag = tag_of(element)
    return tag in ("task", *_SUBPROCESSES) or tag.endswith(("Task", "Event", "Gateway"))


class _Reader:
    def __init__(self, root: Xml) -> None:
        self.root = root
        self.nodes: dict[str, Node] = {}
        self.elements: dict[Node, Xml] = {}
        self.unset: set[str] = set()
        self.found: dict[str, list[str]] = defaultdict(list)

    def report(self, what: str, place: str) -> None:
        self.found[what].append(place)

    def read(self) -> Model:
        items = document.items_of(self.root)
        version = items.get("txtworkflowmodelversion", [""])[0]
        if not version:
            raise ModelError(_("The model has no version: set the Imixs item txtworkflowmodelversion."))
        if len(version) > MAX_VERSION_LENGTH or not version.isprintable():
            raise ModelError(_("A version is one line of at most %d characters.") % MAX_VERSION_LENGTH)
        for plugin in items.get("txtplugins", []):
            self.report("plugin", plugin.rpartition(".")[2])
        elements = list(filter(is_node, self.root.iterfind(f"{BPMN}process/{BPMN}*")))
        flows = self.root.findall(f"{BPMN}process/{BPMN}sequenceFlow")
        if len(elements) > MAX_NODES or len(flows) > MAX_FLOWS:
            limits = {"nodes": MAX_NODES, "flows": MAX_FLOWS}
            raise ModelError(_("A model has at most %(nodes)d elements and %(flows)d flows.") % limits)
        for element in elements:
            self._add_node(element)
        self.unset = {name for node in self.elements for name in node.leaves_unset}
        for element in flows:
            self._add_flow(element)
        self._join_links()
        tasks = self._tasks()
        first_tasks = self._hang_events(tasks)
        self._check_ways(tasks)
        if problems := support.refusals(self.found):
            raise ModelError(*problems)
        if not tasks:
            raise ModelError(_("The model has no task with an imixs:processid."))
        return Model(version, self._name() or version, tasks, first_tasks, dict(self.found))

    def _of_kind(self, kind: Kind) -> list[Node]:
        return [node for node in self.elements if node.kind == kind]

    def _name(self) -> str:
        processes = self.root.iterfind(f"{BPMN}process/*[@{IMIXS}processid]/..")
        return ", ".join(dict.fromkeys(name_of(each) for each in processes if name_of(each)))

    def _add_node(self, element: Xml) -> None:
        tag, key, triggers = tag_of(element), element.get("id", ""), document.definitions_of(element)
        is_event = tag.endswith("Event")
        number = element.get(f"{IMIXS}activityid" if is_event else f"{IMIXS}processid")
        node = Node(key, "start" if tag == "startEvent" else "passage", name_of(element) or key)
        if number is not None and "link" not in triggers:
            node.kind = "event" if is_event else "task"
            node.number = int(number) if re.fullmatch(r"\s*[0-9]{1,9}\s*", number) else 0
            if not node.number:
                self.report("number", node.name)
        if self.nodes.setdefault(key, node) is not node:
            self.report("same_id", key)
        self.elements[node] = element
        items = document.items_of(element)
        for feature in (*support.features_in(items), *_features_of(element, node, triggers)):
            self.report(feature, str(node))
        if node.kind == "event":
            result = "\n".join(items.get("txtactivityresult") or items.get("workflow.result", []))
            documentation = "\n".join(map(text_of, element.iterfind(f"{BPMN}documentation")))
            read_result(node, result, documentation, self.report)

    def _add_flow(self, element: Xml) -> None:
        source, target = (self.nodes.get(element.get(end, "")) for end in ("sourceRef", "targetRef"))
        if not (source and target):
            return self.report("loose_flow", element.get("id", ""))
        condition = text_of(element.find(f"{BPMN}conditionExpression"))
        if condition and not tag_of(self.elements[source]).endswith("Gateway"):
            self.report("misplaced", str(source))
        elif condition and (problem := conditions.problem_with(condition)):
            self.report("condition", f"{name_of(element) or element.get('id')} ({problem})")
        for name in sorted(conditions.items_named(condition) & self.unset):
            self.report("unset", name)
        source.flows.append(
            Flow(target, condition, self.elements[source].get("default") == element.get("id"))
        )

    def _join_links(self) -> None:
        """A boundary event also gets a flow, from the task it sits on."""
        throwing, catching = [], defaultdict(list)
        for node, element in self.elements.items():
            if (link := element.find(f"{BPMN}linkEventDefinition")) is not None:
                name = name_of(element) or name_of(link)
                if tag_of(element) == "intermediateCatchEvent":
                    catching[name].append(node)
                else:
                    throwing.append((name, node))
            elif (host := element.get("attachedToRef")) and (task := self.nodes.get(host)):
                task.flows.append(Flow(node))
        for name, node in throwing:
            if len(catching[name]) == 1:
                node.flows.append(Flow(catching[name][0]))
            else:
                self.report("link", name or node.name)

    def _tasks(self) -> dict[int, Node]:
        tasks: dict[int, Node] = {}
        for task in sorted(self._of_kind("task"), key=lambda node: node.number):
            if tasks.setdefault(task.number, task) is not task and task.number:
                self.report("same_task", str(task.number))
        return tasks

    def _hang_events(self, tasks: dict[int, Node]) -> list[Node]:
        """Gives each task its events, and returns the tasks where an instance may begin."""
        pairs = []
        for task in tasks.values():
            following = reach([task])
            pairs += [(task, node) for node in following if node.kind == "event"]
            if len(pairs) > MAX_ACTIONS:
                raise ModelError(_("A model has at most %d pairs of a task and an event.") % MAX_ACTIONS)
            if any(node.kind == "task" for node in following):
                self.report("no_event", str(task))
            passages = (node for node in following if node.kind == "passage")
            if any(flow.condition for node in passages for flow in node.flows):
                self.report("early_condition", str(task))
        at_start = reach(self._of_kind("start"))
        entered = {flow.target for node in self.elements for flow in node.flows} - set(at_start)
        loose = [event for event in self._of_kind("event") if event not in entered]
        pairs += [(owner, event) for event in loose if (owner := _task_ahead(event))]
        for task, event in sorted(pairs, key=lambda pair: pair[1].number):
            if task.events.setdefault(event.number, event) is not event:
                self.report("same_event", f"{task.number}.{event.number}")
        first = {_task_ahead(node) for node in at_start if node.kind != "passage"}
        return [task for task in tasks.values() if task in first] or list(tasks.values())[:1]

    def _check_ways(self, tasks: dict[int, Node]) -> None:
        events = list(dict.fromkeys(event for task in tasks.values() for event in task.events.values()))
        used = dict.fromkeys([*events, *reach(events, ("event", "passage"))])
        for node in used:
            if node.kind == "task" or str(node) in self.found.get("gateway", ()):
                continue
            if sum(not flow.condition for flow in node.flows) > 1:
                self.report("ambiguous", str(node))
            elif not node.flows:
                self.report("dead_end", str(node))
        for event in self._of_kind("event"):
            if event not in used:
                self.report("unreachable", str(event))


def _features_of(element: Xml, node: Node, triggers: list[str]) -> list[str]:
    tag = tag_of(element)
    has = {
        "gateway": tag.endswith("Gateway") and tag not in _GATEWAYS,
        "subprocess": tag in _SUBPROCESSES,
        "timer": tag == "boundaryEvent" or "timer" in triggers,
        "signal": bool(set(triggers) - {"link", "timer", "terminate"}),
        "script": bool(text_of(element.find(f"{BPMN}script"))),
        "plain": node.kind == "passage"
        and "link" not in triggers
        and (tag.lower().endswith("task") or tag.startswith("intermediate")),
    }
    return [feature for feature, present in has.items() if present]


def _task_ahead(node: Node) -> Node | None:
    """The task that it is, or that its one way leads to."""
    passed = set()
    while node.kind != "task" and len(node.flows) == 1 and node not in passed:
        passed.add(node)
        node = node.flows[0].target
    return node if node.kind == "task" else None
