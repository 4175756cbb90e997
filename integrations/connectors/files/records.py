"""What every file reader gives."""

from dataclasses import dataclass
from typing import Any, NamedTuple


class BadFile(ValueError):
    """Its text names the cause, and the line where there is one."""


@dataclass(slots=True)
class Record:
    line: int | None
    data: Any
    fault: str = ""  # why this row cannot be used; `data` then holds it as it was written


class Line(NamedTuple):
    """A table's row before its header is known. It has at least one filled cell."""

    number: int
    cells: list[str]
    fault: str = ""
