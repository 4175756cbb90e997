"""A Delivery's input as a file's name and text."""

import csv
import io
import re
from pathlib import PurePosixPath
from typing import Any

from lxml import etree

from integrations import exact_json, media, xml_data
from integrations.connectors import name_templates
from integrations.connectors.base import Job
from integrations.connectors.failures import Unsendable
from integrations.connectors.files.options import FORMATS, Write
from integrations.connectors.written_size import check_written_size

MESSAGE_ID = "message_id"
_UNFIT_IN_A_NAME = re.compile(r'^[.~]|\.$|[/\\:*?"<>|{}]')
_FORMULA = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r]")
_NUMBER = re.compile(r"-\d+(\.\d+)?")


def path(job: Job) -> str:
    """{message_id} is left in, for the send."""
    filled = name_templates.fill(job.operation.path, job.arguments, _UNFIT_IN_A_NAME.search, keep=MESSAGE_ID)
    if any(len(part.encode()) > 200 for part in filled.split("/")):
        raise Unsendable("A part of the file's path is longer than 200 bytes.")
    return filled


def text(job: Job) -> str:
    """In the format that the extension says, or else the Content-Type."""
    operation: Write = job.operation
    if job.body is not None:
        return job.body
    extension = PurePosixPath(operation.path).suffix.lower()
    match FORMATS.get(extension) or media.family(job.content_type):
        case "json":
            return exact_json.dumps(job.arguments)
        case "jsonl":
            return "".join(exact_json.dumps(row) + "\n" for row in _rows(job.arguments))
        case "xml":
            check_written_size(job.arguments)
            try:
                root = xml_data.fill(etree.Element(operation.root), job.arguments)
            except ValueError as error:
                raise Unsendable(f"This input cannot be written as XML: {error}.") from None
            return etree.tostring(root, encoding="UTF-8", xml_declaration=True).decode()
    if isinstance(job.arguments, str) and extension == ".txt":
        return job.arguments
    return _csv(_rows(job.arguments), "\t" if extension == ".tsv" else operation.separator)


def _rows(data: Any) -> list[Any]:
    """A list, an object's only list of objects with the other fields repeated in each, or one row."""
    if isinstance(data, dict):
        lists = [name for name, value in data.items() if isinstance(value, list)]
        if len(lists) == 1 and all(isinstance(row, dict) for row in data[lists[0]]):
            shared = {name: value for name, value in data.items() if name != lists[0]}
            if not any(shared.keys() & row.keys() for row in data[lists[0]]):
                check_written_size([shared] * len(data[lists[0]]))
                return [shared | row for row in data[lists[0]]] or ([shared] if shared else [])
    return data if isinstance(data, list) else [data]


def _csv(rows: list[Any], separator: str) -> str:
    if not all(isinstance(row, dict) for row in rows):
        raise Unsendable("A CSV file needs an object, or a list of objects.")
    check_written_size(rows)
    names = list(dict.fromkeys(name for row in rows for name in row))
    check_written_size(["".join(names)] * len(rows))  # every row has a cell for every name
    written = io.StringIO()
    writer = csv.writer(written, delimiter=separator)
    writer.writerow(map(_cell, names))
    writer.writerows([_cell(row.get(name)) for name in names] for row in rows)
    return written.getvalue()


def _cell(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, str) and _FORMULA.match(value) and not _NUMBER.fullmatch(value):
        return f"'{value}"  # a spreadsheet would run it
    return xml_data.as_text(value)
