"""A model as shapes and lines for templates/hub/workflows/drawing.svg. Only numbers and text come out."""

import math
import textwrap
from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from integrations.workflows import document
from integrations.workflows.document import BPMN, IMIXS, Xml, name_of, tag_of
from integrations.workflows.reading import is_node

_DI = "{http://www.omg.org/spec/BPMN/20100524/DI}"
_LINE, _LETTER, _MARGIN = 14, 6.6, 24
_SIZES = {"task": (120, 56), "event": (36, 36), "gateway": (44, 44)}
_COLUMN, _ROW = 150, 110

Point = tuple[float, float]


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float

    @property
    def cx(self) -> float:
        return round(self.x + self.width / 2, 1)

    @property
    def cy(self) -> float:
        return round(self.y + self.height / 2, 1)


class Line(NamedTuple):
    x: float
    y: float
    text: str


@dataclass
class Shape:
    id: str
    form: str  # task, event, gateway, pool, note or data
    tag: str
    box: Box
    number: str
    label: list[Line]
    is_link: bool


@dataclass
class Edge:
    tag: str
    points: list[Point]
    condition: str
    label: list[Line]


@dataclass
class Drawing:
    shapes: list[Shape] = field(default_factory=list)
    edges: list[Edge] = field(default_factory=list)

    @property
    def frame(self) -> Box:
        points = [point for edge in self.edges for point in edge.points]
        for box in (shape.box for shape in self.shapes):
            points += [(box.x, box.y), (box.x + box.width, box.y + box.height)]
        labels = [each.label for each in self.shapes if each.form != "pool"] + [
            each.label for each in self.edges
        ]
        for line in (line for label in labels for line in label):
            points += [(line.x + side * len(line.text) * _LETTER / 2, line.y) for side in (-1, 1)]
        xs, ys = zip(*points or [(0, 0)], strict=True)
        left, top = min(xs) - _MARGIN, min(ys) - _MARGIN
        return Box(*map(round, (left, top, max(xs) + _MARGIN - left, max(ys) + _MARGIN - top)))


def draw(bpmn: str) -> Drawing:
    """As its author laid it out; or, if the file does not place every element, in columns from the start."""
    root = document.parse(bpmn)
    elements = {each.get("id", ""): each for each in root.iter(f"{BPMN}*") if each.get("id")}
    nodes = [each.get("id", "") for each in root.iterfind(f"{BPMN}process/{BPMN}*") if is_node(each)]
    placed = {each.get("bpmnElement", ""): each for each in root.iter(f"{_DI}BPMNShape", f"{_DI}BPMNEdge")}
    boxes = {key: box for key, each in placed.items() if key in elements and (box := _box(each))}
    flows = root.findall(f"{BPMN}process/{BPMN}sequenceFlow")
    if not boxes.keys() >= set(filter(None, nodes)):
        placed, boxes = {}, _columns({key: elements[key] for key in nodes if key}, flows)
    drawing = Drawing()
    for key, box in sorted(boxes.items(), key=lambda pair: -pair[1].width * pair[1].height):
        drawing.shapes.append(_shape(elements[key], box, _label_box(placed.get(key))))
    for flow in (*flows, *root.iter(f"{BPMN}association", f"{BPMN}messageFlow")):
        ends = [boxes.get(flow.get(end, "")) for end in ("sourceRef", "targetRef")]
        if ends[0] and ends[1]:
            drawing.edges.append(_edge(flow, ends[0], ends[1], placed.get(flow.get("id", ""))))
    return drawing


def _numbers(element: Xml | None, *names: str) -> list[float]:
    try:
        numbers = [] if element is None else [round(float(element.get(name, "")), 1) for name in names]
    except ValueError:
        return []
    return numbers if all(abs(number) < 1e6 for number in numbers) else []


def _box(placed: Xml | None) -> Box | None:
    numbers = _numbers(None if placed is None else placed.find("{*}Bounds"), *Box._fields)
    return Box(*numbers) if numbers and min(numbers[2:]) > 0 else None


def _label_box(placed: Xml | None) -> Box | None:
    return _box(None if placed is None else placed.find(f"{_DI}BPMNLabel"))


def _form(element: Xml) -> str:
    tag = tag_of(element)
    if is_node(element):
        return "event" if tag.endswith("Event") else "gateway" if tag.endswith("Gateway") else "task"
    return {"participant": "pool", "lane": "pool", "textAnnotation": "note"}.get(tag, "data")


def _lines(text: str, x: float, top: float, width: float, most: int = 3) -> list[Line]:
    wrapped = textwrap.wrap(text[:500], max(int(width / _LETTER), 4), max_lines=max(most, 1), placeholder="…")
    return [Line(x, round(top + _LINE * index + 11, 1), line) for index, line in enumerate(wrapped)]


def _shape(element: Xml, box: Box, label_box: Box | None) -> Shape:
    form, text = _form(element), name_of(element)
    if form == "note":
        text = " ".join(document.text_of(element.find(f"{BPMN}text")).split())
    if form in ("task", "note"):
        lines = _lines(text, box.cx, 0, box.width - 6, int(box.height // _LINE))
        label = [line._replace(y=round(line.y + box.cy - len(lines) * _LINE / 2, 1)) for line in lines]
    elif form == "pool":
        label = [Line(box.x + 18, box.cy, text)]
    elif label_box:
        label = _lines(text, label_box.cx, label_box.y, max(label_box.width, 100))
    else:
        label = _lines(text, box.cx, box.y + box.height + 3, 120)
    number = element.get(f"{IMIXS}processid") or element.get(f"{IMIXS}activityid") or ""
    is_link = "link" in document.definitions_of(element)
    return Shape(element.get("id", ""), form, tag_of(element), box, number.strip(), label, is_link)


def _edge(flow: Xml, source: Box, target: Box, placed: Xml | None) -> Edge:
    given = [] if placed is None else [_numbers(each, "x", "y") for each in placed.iterfind("{*}waypoint")]
    points = [(x, y) for x, y in filter(None, given)]
    if len(points) < 2:
        points = [_border(source, target), _border(target, source)]
    if label_box := _label_box(placed):
        x, top = label_box.cx, label_box.y
    else:
        (x1, y1), (x2, y2) = max(pairwise(points), key=lambda ends: math.dist(*ends))
        x, top = round((x1 + x2) / 2, 1), (y1 + y2) / 2 - _LINE - 3
    condition = document.text_of(flow.find(f"{BPMN}conditionExpression"))
    return Edge(tag_of(flow), points, condition, _lines(name_of(flow), x, top, 120))


def _border(box: Box, toward: Box) -> Point:
    dx, dy = toward.cx - box.cx, toward.cy - box.cy
    scale = max(abs(dx) / box.width, abs(dy) / box.height) * 2 or 1
    return round(box.cx + dx / scale, 1), round(box.cy + dy / scale, 1)


def _columns(nodes: dict[str, Xml], flows: list[Xml]) -> dict[str, Box]:
    following = defaultdict(list)
    for flow in flows:
        following[flow.get("sourceRef")].append(flow.get("targetRef", ""))
    columns: dict[str, int] = {}
    for origin in sorted(nodes, key=lambda key: tag_of(nodes[key]) != "startEvent"):
        beside = next((columns[key] for key in following[origin] if key in columns), 0)
        waiting = deque([(origin, beside)])
        while waiting:
            key, column = waiting.popleft()
            if key in nodes and key not in columns:
                columns[key] = column
                waiting += [(target, column + 1) for target in following[key]]
    boxes, rows = {}, Counter[int]()
    for key, column in columns.items():
        width, height = _SIZES[_form(nodes[key])]
        boxes[key] = Box(column * _COLUMN - width / 2, rows[column] * _ROW - height / 2, width, height)
        rows[column] += 1
    return boxes
