"""Puts each argument of a call in its place: path, query, header or body. None can choose a host."""

import re
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

from integrations.connectors.base import Job, Request
from integrations.connectors.failures import Unsendable
from integrations.connectors.http import bodies
from integrations.connectors.http.bodies import DEFAULT_PLACEMENT, escape, flat, pairs
from integrations.connectors.http.options import Operation, Placement
from integrations.connectors.name_templates import PLACEHOLDER
from integrations.connectors.outbound.http import absolute
from integrations.connectors.written_size import check_written_size
from integrations.xml_data import as_text

# Also behind an escaped slash, since some servers unescape before they route.
_DOT_SEGMENT = re.compile(r"[/\\]\.\.?([/\\;]|$)")


@lru_cache(maxsize=1024)
def _split(url: str) -> tuple[str, str]:
    base, _, query = absolute(url).partition("?")
    return base, query


def join(url: str, path: str, query: list[str]) -> str:
    """The Connection's address, which may have a path and a query of its own, and an operation's."""
    base, own_query = _split(url)
    path, _, path_query = path.partition("?")
    if path:
        base = base.rstrip("/") + path
    if query or own_query or path_query:
        return f"{base}?{'&'.join(filter(None, [own_query, path_query, *query]))}"
    return base


def build(job: Job, url: str, fixed_headers: dict[str, str]) -> Request:
    operation: Operation = job.operation
    given = job.arguments if isinstance(job.arguments, dict) else {}
    headers = dict(fixed_headers)
    query: list[str] = []
    if outside := [alias for alias in given if not operation.is_in_body(alias)]:
        check_written_size({alias: given[alias] for alias in outside})
    if operation.query:
        query += (f"{escape(name)}={escape(text)}" for name, text in _filled(operation.query, given).items())
    if operation.headers:
        headers |= _one_line(_filled(operation.headers, given))
    data = job.arguments
    placements: dict[str, Placement] = {}
    if given and (operation.used or operation.arguments or not operation.takes_body):
        data, placements = _place(operation, given, job.body is None, query, headers)
    body = job.body
    if body is None:
        if operation.body_argument and given is job.arguments:
            data = given.get(operation.body_argument)
        if data is not None and (operation.takes_body or operation.body_argument or data):
            body = bodies.write(data, job.content_type, operation, placements)
    if body is not None:
        headers["Content-Type"] = job.content_type
        if not body.isascii() or body.startswith("<?xml"):
            bodies.encode(body, job.content_type)  # fails now, and not at the send
    target = join(url, _path(operation.path_parts, given), query)
    return {"method": operation.method, "url": target, "headers": headers, "body": body}


def _place(
    operation: Operation, given: dict[str, Any], makes_body: bool, query: list[str], headers: dict[str, str]
) -> tuple[dict[str, Any], dict[str, Placement]]:
    """Adds to the query and the headers; returns the body's fields, and how each is written."""
    fields, placements = {}, {}
    default = "body" if operation.takes_body and not operation.body_argument else "query"
    for alias, value in given.items():
        placement = operation.arguments.get(alias, DEFAULT_PLACEMENT)
        if not placement.place and (alias in operation.used or not makes_body):
            continue
        name = placement.name or alias
        match placement.place or default:
            case "body":
                fields[name], placements[name] = value, placement
            case "query":
                query += pairs(name, value, placement)
            case "header" if value is not None:
                parts = [value] if placement.style == "json" else flat(value)
                headers |= _one_line({name: ",".join(map(as_text, parts))})
    return fields, placements


def _path(parts: list[str], given: dict[str, Any]) -> str:
    path = parts[0]
    for index in range(1, len(parts), 2):
        alias, value = parts[index], given.get(parts[index])
        text = "" if value is None else ",".join(map(escape, flat(value)))
        if not text and (value is None or "?" not in path):
            raise Unsendable(f"The path needs a value for {alias}.")
        path += text + parts[index + 1]
    if len(parts) > 1 and "." in path and _DOT_SEGMENT.search(unquote(path.partition("?")[0])):
        raise Unsendable(f"{' or '.join(parts[1::2])} cannot make `.` or `..` a step of the path.")
    return path


def _filled(templates: dict[str, str], given: dict[str, Any]) -> dict[str, str]:
    """An entry whose argument was not given is left out."""
    return {
        name: PLACEHOLDER.sub(lambda found: as_text(given[found[1]]), template)
        for name, template in templates.items()
        if all(given.get(alias) is not None for alias in PLACEHOLDER.findall(template))
    }


def _one_line(headers: dict[str, str]) -> dict[str, str]:
    for name, value in headers.items():
        if not value.isprintable():
            raise Unsendable(f"The value for the header {name} must be one line of text.")
    return headers
