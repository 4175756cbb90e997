"""Makes a value fit for an agent: no secret, no number that JavaScript would round, and not too long."""

import re
from typing import Any

import msgspec

from integrations import bulky, exact_json
from integrations.secrecy.scan import Scanner, map_leaves

MAX_RESULT_BYTES = 80_000
_SAFE_INTEGER = 2**53
_LONG_NUMBER = re.compile(rb"[:,\[]-?\d{16}")
_CUT = "…"


def tool_result(fields: dict[str, Any], scanner: Scanner, is_error: bool = False) -> dict[str, Any]:
    """The same object as structured content and as text: clients show a model one or the other."""
    data = exact_json.encode(fields)
    if scanner.finds(data):
        data = exact_json.encode(fields := scanner.clean(fields))
    if _LONG_NUMBER.search(data):
        data = exact_json.encode(fields := map_leaves(fields, _long_integer_as_text))
    if len(data) > MAX_RESULT_BYTES:  # after the scan, which would miss half a secret
        data = exact_json.encode(shortened(fields, MAX_RESULT_BYTES - 100) | {"truncated": True})
    text = {"type": "text", "text": data.decode()}
    return {"content": [text], "structuredContent": msgspec.Raw(data), "isError": is_error}


def _long_integer_as_text(leaf: Any) -> Any:
    return str(leaf) if type(leaf) is int and abs(leaf) >= _SAFE_INTEGER else leaf


def shortened(value: Any, room: int) -> Any:
    """A value whose JSON takes at most `room` bytes (at least 8): the start of each long text and list."""
    if _size(value, room) <= room:
        return value
    if isinstance(value, str):
        text = value[:room]
        while (size := len(exact_json.encode(text + _CUT))) > room:
            text = text[: len(text) * room // size - 1] if len(text) > 8 else text[:-1]
        return text + _CUT
    if isinstance(value, list):
        return _shortened_list(value, room)
    return _shortened_object(value, room) if isinstance(value, dict) else _CUT


def _shortened_list(items: list[Any], room: int) -> list[Any]:
    kept: list[Any] = []
    left = room - 2
    for item in items:
        if (left := left - _size(item, left) - 1) < 0:
            break
        kept.append(item)
    return kept or ([shortened(items[0], room - 2)] if room >= 10 else [])


def _shortened_object(members: dict[str, Any], room: int) -> dict[str, Any]:
    """Small members stay whole, and the large ones share what is left."""
    kept, left = {}, room - 2
    by_size = sorted(members, key=lambda name: _size(members[name], room))
    for place, name in enumerate(by_size):
        share = max(left // (len(by_size) - place), min(left, 200)) - _size(name, room) - 2
        if share >= 8:
            kept[name] = shortened(members[name], share)
            left -= _size(name, room) + _size(kept[name], room) + 2
    return {name: kept[name] for name in members if name in kept}


def _size(value: Any, room: int) -> int:
    """Exact up to `room`. To measure a large value anew at each of its levels would take minutes."""
    return room + 1 if bulky.outweighs(value, room, per_item=2) else len(exact_json.encode(value))
