"""Turns the lines of a CSV file or a sheet into rows, by its header."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import dropwhile, islice, pairwise
from typing import Any, Protocol

from integrations.connectors.files import cells, spelling
from integrations.connectors.files.options import Watch, folded
from integrations.connectors.files.records import BadFile, Line, Record

HEADER_WITHIN = 100
_TOTAL = re.compile(r"(grand |sub-?)?totals?( geral| general)?:?|(sum|summe|soma|gesamt):?", re.IGNORECASE)


class Lines(Protocol):
    ragged: bool
    separator: str

    def __iter__(self) -> Iterator[Line]: ...


class Table:
    """Reads the file once to learn its spelling, then again on each iteration."""

    def __init__(self, lines: Lines, options: Watch) -> None:
        self.lines = lines
        self.header = _header(lines, options)
        self.total_rows = options.total_rows
        self.names = every = _names(self.header, options)
        self.width = max(every) + 1
        self.unnamed = [at for at in range(len(self.header.cells)) if at not in every]
        if options.other_columns == "drop":
            self.names = {at: name for at, name in every.items() if name in options.declared.values()}
        self.required = [column.name for column in options.columns if column.required]
        self.readers = spelling.readers(self._body(), self.names, options, lines.separator)

    def _body(self) -> Iterator[Line]:
        first, titles, _ = self.header
        return (line for line in self.lines if line.number > first and line.cells != titles)

    def __iter__(self) -> Iterator[Record]:
        width, unnamed, full_width = self.width, self.unnamed, len(self.header.cells)
        for number, row, fault in self._body():
            if self.lines.ragged:
                row += [""] * (width - len(row))
            if self.total_rows != "keep" and _TOTAL.fullmatch(row[0] or next(filter(None, row), "")):
                if self.total_rows == "skip":
                    continue
                fault = "It looks like a total. Remove it, or set `total_rows`."
            elif len(row) < width or any(row[full_width:]):
                fault = (
                    f"It has {len(row)} cells, and the header on line {self.header.number} has {full_width}."
                )
            elif unnamed and (stray := [at + 1 for at in unnamed if at < len(row) and row[at]]):
                fault = f"Column {stray[0]} has a value but no header."
            if not fault:
                try:
                    yield Record(number, self._values(row))
                    continue
                except ValueError as error:
                    fault = str(error)
            yield Record(number, [str(cell) for cell in row], fault)

    def _values(self, row: list[str]) -> dict[str, Any]:
        values: dict[str, Any] = {name: str(row[at]) or None for at, name in self.names.items()}
        for at, read in self.readers.items():
            if text := row[at]:
                try:
                    values[self.names[at]] = read(text)
                except ValueError as error:
                    raise ValueError(f"`{text[:80]}` in {self.names[at]} {error}.") from None
        for name in self.required:
            if values[name] is None:
                raise ValueError(f"{name} is empty.")
        return values


def _filled(line: Line) -> int:
    return sum(map(bool, line.cells))


def _header(lines: Lines, options: Watch) -> Line:
    top = list(islice(dropwhile(lambda line: line.number < (options.header_line or 0), lines), HEADER_WITHIN))
    if not top:
        raise BadFile("It has no header.")
    if options.header_line:
        return top[0]
    if options.columns:
        wanted = options.declared.keys()
        return max(top, key=lambda line: (len(wanted & set(map(folded, line.cells))), _filled(line) > 1))
    header = top[_titles(top)]
    if numbers := [cell for cell in header.cells if cell and cells.possible_marks(cell)]:
        raise BadFile(
            f"Line {header.number} holds the number {numbers[0]}, so it does not look like a header. "
            "Add a header, or set `header_line`."
        )
    return header


def _titles(top: list[Line]) -> int:
    """How many lines stand above the header: lone cells, or a narrower block that an empty line ends."""
    usual = Counter(_filled(line) for line in reversed(top)).most_common(1)[0][0]
    count = 0
    for index, (line, following) in enumerate(pairwise(top)):
        lone, gap = _filled(line) == 1, following.number > line.number + 1
        if _filled(line) >= max(usual, 2):
            break
        if (lone and index == count and usual > 1) or (gap and _filled(line) < _filled(following)):
            count = index + 1
    return count


def _names(header: Line, options: Watch) -> dict[int, str]:
    declared = options.declared
    names = {at: declared.get(folded(title), str(title)) for at, title in enumerate(header.cells) if title}
    if header.fault or not names:
        raise BadFile(f"Line {header.number}: {header.fault}")
    if missing := [
        column.header or column.name for column in options.columns if column.name not in names.values()
    ]:
        found = ", ".join(filter(None, header.cells))[:500]
        raise BadFile(f"No column is named {' or '.join(missing)}. Line {header.number} has: {found}.")
    if twice := [name for name, count in Counter(names.values()).items() if count > 1]:
        raise BadFile(f"Line {header.number}: two columns are named {twice[0]}.")
    return names
