import datetime
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, closing
from decimal import Decimal
from itertools import islice
from typing import Any, BinaryIO

import openpyxl
from openpyxl.cell.read_only import EmptyCell
from openpyxl.styles.numbers import is_datetime

from integrations.connectors.files.cells import StoredNumber
from integrations.connectors.files.options import Watch, folded
from integrations.connectors.files.records import BadFile, Line
from integrations.connectors.files.table import HEADER_WITHIN

MAX_UNPACKED_BYTES = 500 * 1024 * 1024
_ZERO_PADDED = re.compile("00+")

warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions, which are not read


class XlsxLines:
    """A sheet's cells as the text that a clean CSV of it would hold."""

    ragged = True  # a sheet does not store a row's last empty cells
    separator = ","

    def __init__(self, file: BinaryIO, options: Watch) -> None:
        self.file, self.sheet, self.wanted = file, options.sheet, options.declared.keys()

    def __iter__(self) -> Iterator[Line]:
        try:
            with ExitStack() as opened:
                yield from self._lines(opened)
        except BadFile:
            raise
        except Exception as error:  # openpyxl has no error of its own for a damaged workbook
            raise BadFile(f"It is not a readable xlsx workbook: {error}") from None

    def _lines(self, opened: ExitStack) -> Iterator[Line]:
        with zipfile.ZipFile(self.file) as archive:
            if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise BadFile(f"It unpacks to more than {MAX_UNPACKED_BYTES // 2**20} MB. Save it as CSV.")
        formulas = self._rows(opened, data_only=False)  # opened only if a cell could be a formula
        for number, row in self._rows(opened, data_only=True):
            faults = [f"{cell.coordinate} holds {cell.value}." for cell in row if cell.data_type == "e"]
            if blank := [cell for cell in row if _may_lack_result(cell)]:
                written = next(cells for at, cells in formulas if at == number)
                faults += [
                    f"{cell.coordinate} is a formula with no result. Open and save the workbook."
                    for cell in blank
                    if written[cell.column - 1].data_type == "f"
                ]
            cells = [_text(cell) for cell in row]
            if faults or any(cells):
                yield Line(number, cells, " ".join(faults))

    def _rows(self, opened: ExitStack, data_only: bool) -> Iterator[tuple[int, Any]]:
        book = opened.enter_context(closing(openpyxl.load_workbook(self.file, True, data_only=data_only)))
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # some programs store a wrong size, which would cut rows off
        if self.sheet:
            fitting = [each for each in book.worksheets if each.title.casefold() == self.sheet.casefold()]
        else:
            visible = [each for each in book.worksheets if each.sheet_state == "visible"]
            fitting = [each for each in visible if self._could_be_it(each)]
            fitting = visible if len(visible) == 1 else fitting
        if len(fitting) != 1:
            raise BadFile(f"Set `sheet` to one of its sheets: {', '.join(book.sheetnames)}.")
        yield from enumerate(fitting[0].iter_rows(), 1)

    def _could_be_it(self, sheet: Any) -> bool:
        filled = islice(filter(any, sheet.values), HEADER_WITHIN)
        return any(self.wanted <= {folded(str(value)) for value in row} for row in filled)


def _may_lack_result(cell: Any) -> bool:
    return cell.value is None and cell.data_type == "n" and not isinstance(cell, EmptyCell)


def _text(cell: Any) -> str:
    match value := cell.value:
        case None:
            return ""
        case bool():
            return "true" if value else "false"
        case int() if _ZERO_PADDED.fullmatch(cell.number_format):
            return StoredNumber(str(value).zfill(len(cell.number_format)))
        case int():
            return StoredNumber(value)
        case float():
            return StoredNumber(format(Decimal(f"{value:.15g}"), "f"))  # the digits that Excel shows
        case datetime.datetime() if (
            is_datetime(cell.number_format) == "date" and value.time() == value.min.time()
        ):
            return value.date().isoformat()
        case datetime.date() | datetime.time():
            return value.isoformat()
    return str(value).strip()
