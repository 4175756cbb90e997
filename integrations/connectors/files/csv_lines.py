import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import BinaryIO

from bs4.dammit import UnicodeDammit

from integrations.connectors.files.records import BadFile, Line

SAMPLE_LINES = 100
MAX_LINE = 1024 * 1024
_BLOCK = 64 * 1024
_SEPARATORS = ";\t|,"  # a comma comes last because it also stands inside numbers and sentences
_QUOTED = re.compile(rf'(?<![^{_SEPARATORS}\r\n ])"(?:[^"]++|"")*+(?:"|\Z)')
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[\r\n]*', re.IGNORECASE)


class CsvLines:
    """Can be read several times, one reading at a time."""

    ragged = False

    def __init__(self, file: BinaryIO, encoding: str, separator: str) -> None:
        self.file = file
        self.encoding = encoding or encoding_of(file)
        sample = list(islice(self._text(), SAMPLE_LINES))
        self.hint = _EXCEL_HINT.fullmatch(sample[0])
        self.separator = separator or (self.hint[1] if self.hint else _separator_of(sample))

    def _text(self) -> Iterator[str]:
        self.file.seek(0)
        text = io.TextIOWrapper(self.file, self.encoding, errors="surrogateescape", newline="")
        lines, number = iter(lambda: text.readline(MAX_LINE), ""), 1
        try:
            for number, line in enumerate(chain([next(lines, "").lstrip("\ufeff")], lines), 1):
                if len(line) == MAX_LINE:
                    raise BadFile(f"Line {number} is longer than {MAX_LINE:,} characters.")
                if "\0" in line:
                    raise BadFile(f"Line {number} is not text. Save the file as CSV, or set `encoding`.")
                line.encode()  # raises on a byte that could not be decoded, now that its line is known
                yield line
        except UnicodeError:
            raise BadFile(f"Line {number} is not {self.encoding} text. Set `encoding`.") from None
        finally:
            if not self.file.closed:
                text.detach()

    def __iter__(self) -> Iterator[Line]:
        reader = csv.reader(self._text(), delimiter=self.separator, skipinitialspace=True, strict=True)
        if self.hint:
            with suppress(csv.Error):
                next(reader)
        while True:
            number = reader.line_num + 1
            try:
                cells = [cell.strip() for cell in next(reader)]
            except StopIteration:
                return
            except csv.Error as error:
                # Where the next row starts can no longer be told, so this is never just a bad row.
                raise BadFile(f"Line {number}: a quote is misplaced or never closed ({error}).") from None
            if any(cells):
                yield Line(number, cells)


def encoding_of(file: BinaryIO) -> str:
    """Judged by the first stretch that is not plain ASCII, which may lie deep in the file."""
    file.seek(0)
    blocks = iter(lambda: file.read(_BLOCK) + file.readline(_BLOCK), b"")
    sample = next((block for block in blocks if not block.isascii()), b"ascii")
    whole_units = sample + b"\0" * (-len(sample) % 4)
    return UnicodeDammit(whole_units, user_encodings=["utf-8", "windows-1252"]).original_encoding or "utf-8"


def _separator_of(sample: list[str]) -> str:
    """The one that cuts the most lines into one same number of cells."""
    lines = _QUOTED.sub("", "".join(sample)).splitlines()

    def evenness(separator: str) -> int:
        return max(Counter(line.count(separator) for line in lines if separator in line).values(), default=0)

    return max(_SEPARATORS, key=evenness)
