"""Learns from a whole table how it spells numbers and dates, and never guesses between two readings."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any

from integrations.connectors.files import cells
from integrations.connectors.files.options import Watch
from integrations.connectors.files.records import BadFile, Line

Reader = Callable[[str], Any]


@dataclass
class Evidence:
    """What one column's cells say. `type` is None for a column that was not declared."""

    name: str
    type: str | None
    certain: dict[str, int] = field(default_factory=dict)  # how many cells allow only this mark or order
    doubtful: str = ""  # where the first cell that reads both ways is
    has_comma: bool = False
    is_text: bool = False

    def see(self, text: str, line: int) -> None:
        readings: Any
        if self.type in ("date", "date-time"):
            readings = cells.possible_orders(text) or ()
        elif isinstance(text, cells.StoredNumber):
            return
        else:
            readings = cells.possible_marks(text)
            self.is_text |= not readings and self.type is None
            self.has_comma |= "," in text
            if "," not in text and "." not in text:
                return
        if len(readings) == 1:
            (only,) = readings
            self.certain[only] = self.certain.get(only, 0) + 1
        elif readings and not self.doubtful:
            self.doubtful = f"Line {line}: `{text}` in {self.name}"


def readers(
    lines: Iterable[Line], names: dict[int, str], options: Watch, separator: str
) -> dict[int, Reader]:
    """For each column that is not plain text, what turns a cell into its value."""
    types = {column.name: column.type for column in options.columns}
    columns = {at: Evidence(name, types.get(name)) for at, name in names.items()}
    watched = [(at, each) for at, each in columns.items() if each.type not in ("text", "boolean")]
    for line, row, _ in lines:
        for at, column in watched:
            if not column.is_text and at < len(row) and (text := row[at]) and not text.isdigit():
                column.see(text, line)
    usable = {at: each for at, each in columns.items() if not each.is_text}
    shown = {reading for each in usable.values() for reading in each.certain}
    chosen = {at: _reader(each, shown, options, separator) for at, each in usable.items()}
    return {at: reader for at, reader in chosen.items() if reader}


def _reader(column: Evidence, shown: set[str], options: Watch, separator: str) -> Reader | None:
    if column.type in ("text", "boolean"):
        return cells.boolean if column.type == "boolean" else None
    if column.type in ("date", "date-time"):
        order = options.date_order or _settled(column, shown - {".", ","})
        if not order and column.doubtful:
            raise BadFile(f"{column.doubtful} could have the day or the month first. Set `date_order`.")
        if column.type == "date":
            return lru_cache(1024)(partial(cells.date, order=order))
        return lambda text: cells.moment(text, order).isoformat()

    marks = shown & {".", ","}
    mark = options.decimal_mark or _settled(column, marks)
    if not mark and not marks and separator == "," and not column.has_comma:
        mark = "."
    if not mark and column.doubtful:
        raise BadFile(
            f"{column.doubtful} could have a decimal mark or a thousands separator. "
            "Set `decimal_mark`, or declare the column as text."
        )
    if column.type:
        return partial(cells.integer if column.type == "integer" else cells.number, mark=mark or ".")
    # An undeclared column stays text. Only one of numbers alone, with commas, is respelled.
    if column.has_comma and set(column.certain) <= {mark}:
        return partial(cells.plain_number, mark=mark or ".")
    if mark == "," and column.doubtful and not column.certain:
        raise BadFile(f"{column.doubtful} could be a code or thousands. Declare the column's type.")
    return None


def _settled(column: Evidence, elsewhere: set[str]) -> str | None:
    """By the column's own cells, or else by the other columns. Cells of the rarer kind become bad rows."""
    if column.certain:
        return max(column.certain, key=column.certain.__getitem__)
    return next(iter(elsewhere)) if len(elsewhere) == 1 else None
