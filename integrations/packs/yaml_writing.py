"""Plain data as YAML that reads back the same here, and in tools that follow YAML 1.1."""

from collections.abc import Iterator
from typing import Any

import yaml

from integrations import exact_json
from integrations.packs.scalars import meaning

_ONE_LINE = 90  # a shorter collection of simple values is written on one line
_OLD_YAML = yaml.resolver.Resolver()


def write_yaml(data: Any) -> str:
    start = [yaml.StreamStartEvent(), yaml.DocumentStartEvent()]
    end = [yaml.DocumentEndEvent(), yaml.StreamEndEvent()]
    events = [*start, *_events(data, may_fold=False), *end]
    return str(yaml.emit(events, Dumper=yaml.CBaseDumper, allow_unicode=True, width=1_000_000))


def _events(value: Any, may_fold: bool = True) -> Iterator[yaml.Event]:
    if isinstance(value, dict):
        yield yaml.MappingStartEvent(None, None, True, flow_style=may_fold and _fits_a_line(value))
        for key, inner in value.items():
            yield from _events(key)
            yield from _events(inner)
        yield yaml.MappingEndEvent()
    elif isinstance(value, list):
        yield yaml.SequenceStartEvent(None, None, True, flow_style=may_fold and _fits_a_line(value))
        for item in value:
            yield from _events(item)
        yield yaml.SequenceEndEvent()
    elif isinstance(value, str):
        style = "|" if "\n" in value else None if _is_plain_text(value) else '"'
        yield yaml.ScalarEvent(None, None, (True, True), value, style=style)
    else:
        yield yaml.ScalarEvent(None, None, (True, False), exact_json.dumps(value))


def _is_plain_text(text: str) -> bool:
    old_tag = _OLD_YAML.resolve(yaml.ScalarNode, text, (True, False))
    return old_tag.endswith(":str") and isinstance(meaning(text), str) and not text.isdigit()


def _fits_a_line(collection: dict[str, Any] | list[Any]) -> bool:
    members = collection.values() if isinstance(collection, dict) else collection
    if any(isinstance(member, dict) for member in members):
        return False
    text = exact_json.dumps(collection)
    return len(text) <= _ONE_LINE and "\\n" not in text and "[{" not in text
