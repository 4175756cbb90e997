"""What an event's result and documentation say: its tool, its resource, and the items it sets."""

from collections.abc import Callable
from decimal import Decimal
from typing import Any

from integrations import exact_json
from integrations.workflows import markup
from integrations.workflows.graph import Node

Report = Callable[[str, str], None]  # a key of support.REFUSED or support.NOT_RUN, and the place

_FOR_IMIXS_ITSELF = ("action", "comment", "approvedby")  # its screens and plug-ins read these
_TYPES: dict[str, tuple[type, ...]] = {
    "boolean": (bool,),
    **dict.fromkeys(("integer", "long"), (int,)),
    **dict.fromkeys(("double", "float"), (int, Decimal)),
}


def read_result(event: Node, result: str, documentation: str, report: Report) -> None:
    for text in (result, documentation):
        for element in markup.elements(text, markup.AI):
            _read_ai_tag(event, element, report)
    for element in markup.elements(markup.without_ai_tags(result)):
        name = element.attributes.get("name", "").strip().lower()
        if element.tag == "model":
            report("model", str(event))
        elif element.tag == "item" and _is_plain_item(name, element):
            try:
                event.sets[name] = _value(element)
            except ValueError:
                report("item", f"{name} in {event}")
        else:
            report("markup", _described(element, event))
            if element.tag == "item" and name == "approvedby":
                group = (element.inner or "").strip().lower()
                event.leaves_unset |= {f"{group}$approvers", f"{group}$approvedby"}
            elif element.tag == "item" and name not in _FOR_IMIXS_ITSELF:
                event.leaves_unset.add(name)


def _read_ai_tag(event: Node, element: markup.Element, report: Report) -> None:
    kind = element.attributes.get("name", "").strip().upper()
    if kind not in markup.FIELDS:
        return report("markup", _described(element, event))
    if element.inner is None:
        return report("unclosed", _described(element, event))
    try:
        tag = markup.Tag.read(element.inner)
    except ValueError as field:
        return report("unclosed", f"<{field}> in {event}")
    for name in sorted(tag.fields.keys() - markup.FIELDS[kind]):
        report("markup", f"<{name}> in {event}")
    if (first := getattr(event, kind.lower())) is None:
        setattr(event, kind.lower(), tag)
    elif first != tag:
        report("second_tag", str(event))


def _is_plain_item(name: str, element: markup.Element) -> bool:
    return (
        name[:1] not in ("", "$")
        and name not in _FOR_IMIXS_ITSELF
        and element.inner is not None
        and "<" not in element.inner
        and element.attributes.keys() <= {"name", "type"}
        and element.attributes.get("type", "string").lower() in (*_TYPES, "string")
    )


def _value(element: markup.Element) -> Any:
    text = (element.inner or "").strip()
    if (wanted := _TYPES.get(element.attributes.get("type", "").lower())) is None:
        return text
    if type(value := exact_json.loads(text.lower())) not in wanted:
        raise ValueError
    return value


def _described(element: markup.Element, event: Node) -> str:
    name = element.attributes.get("name")
    return f'<{element.tag} name="{name}"> in {event}' if name else f"<{element.tag}> in {event}"
