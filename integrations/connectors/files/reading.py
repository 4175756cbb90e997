"""A file's records, whatever its format. Blocking: run it in a thread."""

import json
import os
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

from integrations import exact_json, media, xml_data
from integrations.connectors.files.options import FORMATS, Watch
from integrations.connectors.files.records import BadFile, Record

MAX_DOCUMENT_BYTES = 50 * 1024 * 1024  # JSON and XML are held whole, at about ten times their size
_FAULTS_SHOWN = 10


def read(file: BinaryIO, name: str, options: Watch) -> Iterator[Record]:
    """Checks all of the file before it returns, so that a bad one posts nothing. Raises BadFile."""
    kind = options.format_of(name)
    if kind is None:
        raise BadFile(f"Its extension is not one of {', '.join(FORMATS)}. Set `format`.")
    records: Iterable[Record]
    if kind in ("json", "xml"):
        records = _document(file, kind, options)
    else:
        records = _JsonLines(file) if kind == "jsonl" else _table(file, kind, options)
    if options.bad_rows == "refuse_file":
        _refuse_bad_rows(records)
    else:
        for _ in records:  # finds what spoils the rest of the file, such as an open quote
            pass
    return iter([_whole(records)] if options.each == "file" and kind not in ("json", "xml") else records)


def _table(file: BinaryIO, kind: str, options: Watch) -> Iterable[Record]:
    from integrations.connectors.files.table import Table

    if kind == "xlsx":
        from integrations.connectors.files.xlsx_lines import XlsxLines

        return Table(XlsxLines(file, options), options)
    from integrations.connectors.files.csv_lines import CsvLines

    return Table(CsvLines(file, options.encoding, options.separator), options)


def _refuse_bad_rows(records: Iterable[Record]) -> None:
    shown, total = [], 0
    for record in records:
        if record.fault:
            total += 1
            if total <= _FAULTS_SHOWN:
                shown.append(f"Line {record.line}: {record.fault}")
    if total:
        raise BadFile(" ".join(shown) + (f" In all, {total:,} rows are bad." if total > len(shown) else ""))


def _whole(records: Iterable[Record]) -> Record:
    rows, size = [], 0
    for record in records:
        rows.append(record.data)
        size += len(exact_json.encode(record.data))
        _check_size(size)
    return Record(None, rows)


def _check_size(size: int) -> None:
    if size > exact_json.MAX_BYTES:
        raise BadFile(f"One message holds at most {exact_json.MAX_BYTES // 2**20} MB. Collect it row by row.")


class _JsonLines:
    def __init__(self, file: BinaryIO) -> None:
        self.file = file

    def __iter__(self) -> Iterator[Record]:
        self.file.seek(0)
        for number, line in enumerate(iter(lambda: self.file.readline(exact_json.MAX_BYTES), b""), 1):
            if len(line) == exact_json.MAX_BYTES:
                raise BadFile(f"Line {number} is longer than {exact_json.MAX_BYTES // 2**20} MB.")
            if line.strip():
                try:
                    yield Record(number, exact_json.loads(line))
                except exact_json.InvalidJson as error:
                    yield Record(number, line.decode(errors="replace"), f"It is not JSON: {error}.")


def _content(file: BinaryIO) -> bytes:
    file.seek(0)
    return file.read()


def _document(file: BinaryIO, kind: str, options: Watch) -> list[Record]:
    if (size := file.seek(0, os.SEEK_END)) > MAX_DOCUMENT_BYTES:
        raise BadFile(
            f"A JSON or XML file has at most {MAX_DOCUMENT_BYTES // 2**20} MB. Use CSV or JSON Lines."
        )
    if options.each == "file":
        _check_size(size)
    steps = options.rows_at.split(".") if options.rows_at else []
    return (_json if kind == "json" else _xml)(file, steps, options)


def _json(file: BinaryIO, steps: list[str], options: Watch) -> list[Record]:
    from integrations.connectors.files.csv_lines import encoding_of

    try:
        text = _content(file).decode(options.encoding or encoding_of(file)).lstrip("\ufeff")
        data = exact_json.loads(text)
    except UnicodeError:
        raise BadFile("It is not text. Set `encoding`.") from None
    except exact_json.InvalidJson as error:
        raise BadFile(f"It is not JSON: {error}.{_json_line(text)}") from None
    for step in steps:
        if not isinstance(data, dict) or step not in data:
            raise BadFile(f"It has no {options.rows_at}.")
        data = data[step]
    return [
        Record(None, row) for row in (data if options.each == "row" and isinstance(data, list) else [data])
    ]


def _json_line(text: str) -> str:
    """The fast parser counts only bytes."""
    try:
        json.loads(text, parse_int=str)
    except (json.JSONDecodeError, RecursionError) as error:
        return f" See line {error.lineno}." if isinstance(error, json.JSONDecodeError) else ""
    return ""


def _xml(file: BinaryIO, steps: list[str], options: Watch) -> list[Record]:
    try:
        root = media.parse_xml(_content(file))
    except ValueError as error:
        raise BadFile(f"It is not usable XML: {error}.") from None
    if not steps:
        return [Record(None, xml_data.document_to_data(root, options.lists))]
    found: list[Any] = [root] if xml_data.local_name(root.tag) == steps[0] else []
    for step in steps[1:]:
        parents, found = found, [child for each in found for child in each.iterchildren(f"{{*}}{step}")]
        if not found and parents and not any(each.find("*") is not None for each in parents):
            break  # an export with nothing in it
    else:
        if not found:
            raise BadFile(f"It has no {options.rows_at}, a path that starts at the root element.")
    records = [Record(each.sourceline, xml_data.to_data(each, options.lists)) for each in found]
    return records if options.each == "row" else [_whole(records)]
