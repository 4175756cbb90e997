"""What an operator declares for PI, and the request that a call makes of it."""

import re
from datetime import UTC, datetime
from decimal import Decimal
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from integrations.connectors.base import Options
from integrations.connectors.failures import Unsendable
from integrations.connectors.http.base import WebSettings
from integrations.connectors.name_templates import PLACEHOLDER
from integrations.xml_data import as_text

# These would let an argument walk to another server, element or attribute, or become a search.
_PATH_SYNTAX = re.compile(r"""[\\|?*;\[\]{}"']|^\.{0,2}$""")


class PiSettings(WebSettings):
    server: str = Field("", title="Data Archive", description="The server of a point given by its tag alone.")


class Point(Options):
    name: str = Field(min_length=1, title="Name", description="Its key in the arguments or in the result.")
    path: str = Field(
        min_length=1, title="Path", description=r"A tag, \\SERVER\tag or \\SERVER\database\element|attribute."
    )


class WrittenPoint(Point):
    min: Decimal | None = Field(None, title="Minimum")
    max: Decimal | None = Field(None, title="Maximum")


def _named_once(points: list[Any]) -> list[Any]:
    if len({point.name for point in points}) < len(points):
        raise ValueError("Each point needs a name of its own.")
    return points


class Read(Options):
    points: Annotated[list[Point], AfterValidator(_named_once)] = Field(min_length=1, title="Points")
    read: Literal["current", "recorded"] = Field("current", title="Read")
    start: str = Field("*-1h", title="Start", description="Of recorded values: a PI time, or {alias}.")
    end: str = Field("*", title="End", description="Of recorded values: a PI time, or {alias}.")
    max_count: int = Field(1000, ge=1, le=50_000, title="Most values", description="For each point.")


class Write(Options):
    points: Annotated[list[WrittenPoint], AfterValidator(_named_once)] = Field(min_length=1, title="Points")
    timestamp_argument: str = Field(
        "timestamp",
        title="Timestamp argument",
        description="Dates the values. Without it they are dated now.",
    )
    buffer: Literal["BufferIfPossible", "DoNotBuffer", "Buffer"] = Field(
        "BufferIfPossible",
        title="Buffer",
        description="PI's buffer option. A buffered value is stored later.",
    )


def needed_arguments(operation: Read | Write) -> set[str]:
    templates = [point.path for point in operation.points]
    if isinstance(operation, Read) and operation.read == "recorded":
        templates += [operation.start, operation.end]
    return set(PLACEHOLDER.findall(" ".join(templates)))


def reading(operation: Read, given: dict[str, Any], server: str) -> dict[str, Any]:
    request: dict[str, Any] = {
        "read": {point.name: _path(point, given, server) for point in operation.points}
    }
    if operation.read == "recorded":
        start, end = (
            PLACEHOLDER.sub(lambda found: _text(found[1], given), each)
            for each in (operation.start, operation.end)
        )
        request["recorded"] = {"start": start, "end": end, "max_count": operation.max_count}
    return request


def writing(operation: Write, given: dict[str, Any], server: str) -> dict[str, Any]:
    values = [
        {"name": point.name, "path": _path(point, given, server), "value": _value(point, given[point.name])}
        for point in operation.points
        if given.get(point.name) is not None
    ]
    if not values:
        raise Unsendable(f"Give a value for {' or '.join(point.name for point in operation.points)}.")
    return {
        "write": values,
        "timestamp": _timestamp(operation.timestamp_argument, given),
        "buffer": operation.buffer,
    }


def _text(alias: str, given: dict[str, Any]) -> str:
    if given.get(alias) is None:
        raise Unsendable(f"The operation needs a value for {alias}.")
    return as_text(given[alias])


def _path(point: Point, given: dict[str, Any], server: str) -> str:
    def name_in(found: re.Match[str]) -> str:
        if _PATH_SYNTAX.search(text := _text(found[1], given)):
            raise Unsendable(f"{found[1]} must be a plain name, with no path or wildcard characters.")
        return text

    path = PLACEHOLDER.sub(name_in, point.path)
    if path.startswith("\\\\"):
        return path
    if not server:
        raise Unsendable(f"{point.name} names only a tag: give its whole path, or the Connection a `server`.")
    return f"\\\\{server}\\{path}"


def _value(point: WrittenPoint, value: Any) -> Any:
    if isinstance(value, dict | list):
        raise Unsendable(f"{point.name} must be one number, text or boolean.")
    if point.min is not None or point.max is not None:
        if isinstance(value, str | bool):
            raise Unsendable(f"{point.name} must be a number.")
        if point.min is not None and value < point.min:
            raise Unsendable(f"{point.name} must be at least {point.min}; got {value}.")
        if point.max is not None and value > point.max:
            raise Unsendable(f"{point.name} must be at most {point.max}; got {value}.")
    return value


def _timestamp(alias: str, given: dict[str, Any]) -> str:
    """Fixed here and not left to PI, so that a value sent again replaces itself."""
    if given.get(alias) is None:
        return datetime.now(UTC).isoformat()
    try:
        moment = datetime.fromisoformat(given[alias].upper())
    except (ValueError, AttributeError):
        moment = None
    if not moment or not moment.tzinfo:
        raise Unsendable(f"{alias} must be a date and time with a zone, such as 2027-03-28T02:30:00Z.")
    return moment.isoformat()
