import re
import unicodedata
from pathlib import PurePosixPath
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from integrations.connectors.base import Options

Format = Literal["csv", "xlsx", "json", "jsonl", "xml"]
ColumnType = Literal["text", "integer", "number", "boolean", "date", "date-time"]

FORMATS: dict[str, Format] = {
    **dict.fromkeys((".csv", ".tsv", ".txt"), "csv"),
    **dict.fromkeys((".xlsx", ".xlsm"), "xlsx"),
    **dict.fromkeys((".jsonl", ".ndjson"), "jsonl"),
    ".json": "json",
    ".xml": "xml",
}


def folded(title: str) -> str:
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", title)).casefold()


def check_relative(path: str) -> str:
    if path.startswith("/") or ".." in PurePosixPath(path).parts or "\\" in path or not path.isprintable():
        raise ValueError("Give a path inside the Connection's folder, with / between its parts and no `..`.")
    return path


class Settings(Options):
    host_key: str = Field(
        "",
        title="Host key",
        description="SFTP only: the server's public key or its SHA256 fingerprint. Test connection shows it.",
    )


class Column(Options):
    name: str = Field(min_length=1, title="Name")
    type: ColumnType = Field("text", title="Type")
    header: str = Field("", title="Header", description="The header in the file, if it is not the name.")
    required: bool = Field(False, title="Required", description="A row with this cell empty is a bad row.")


class Watch(Options):
    folder: str = Field(
        "", title="Folder", description="Inside the Connection's folder. Empty means that one."
    )
    pattern: str = Field("*", title="Pattern", description="Which names to take, such as orders-*.csv.")
    format: Format | None = Field(None, title="Format", description="Unset: by the file's extension.")
    each: Literal["row", "file"] = Field(
        "row", title="A message for each", description="A row, or a whole file."
    )
    columns: list[Column] = Field(
        [], title="Columns", description="CSV and xlsx: columns that must be there. Any other is text."
    )
    other_columns: Literal["keep", "drop"] = Field(
        "keep", title="Other columns", description="What to do with those that are not declared."
    )
    total_rows: Literal["refuse", "skip", "keep"] = Field(
        "refuse",
        title="Total rows",
        description="What to do with a row that starts with a word such as Total.",
    )
    bad_rows: Literal["refuse_file", "skip"] = Field(
        "refuse_file",
        title="Bad rows",
        description="Set the whole file aside, to be fixed and dropped again, or go on without them.",
    )
    repeats: Literal["skip", "collect"] = Field(
        "skip", title="Repeats", description="What to do with a file whose content was collected before."
    )
    with_source: bool = Field(
        False, title="With source", description="Wrap each content as {file, line, data}."
    )
    settle_seconds: float = Field(
        5, gt=0, le=86400, title="Settle (seconds)", description="How long a file must stay unchanged."
    )
    poll_seconds: float = Field(
        1, ge=0.01, le=86400, title="Poll (seconds)", description="The time between two looks at the folder."
    )
    ready_suffix: str = Field(
        "",
        pattern=r"^[\w.-]*$",
        title="Ready suffix",
        description="With .done, a.csv is taken only once a.csv.done exists.",
    )
    rows_at: str = Field(
        "", title="Rows at", description="JSON and XML: the path to the rows, as orders.order."
    )
    lists: list[str] = Field([], title="Lists", description="XML elements that are a list even when alone.")
    sheet: str = Field("", title="Sheet", description="xlsx. Needed when several sheets hold data.")
    header_line: int | None = Field(None, ge=1, title="Header line", description="Unset: found in the file.")
    separator: str = Field("", max_length=1, title="Separator", description="Empty: found in the file.")
    encoding: str = Field("", title="Encoding", description="Empty: UTF-8, UTF-16 or Windows-1252.")
    decimal_mark: Literal[".", ","] | None = Field(
        None, title="Decimal mark", description="Needed when a file's numbers could be read both ways."
    )
    date_order: Literal["day_first", "month_first"] | None = Field(
        None, title="Date order", description="Needed when a file's dates could be read both ways."
    )

    _folder_is_inside = field_validator("folder")(check_relative)

    @field_validator("encoding")
    @classmethod
    def _encoding_exists(cls, encoding: str) -> str:
        try:
            "a".encode(encoding or "utf-8")
        except LookupError:
            raise ValueError("Give an encoding such as utf-8 or windows-1250.") from None
        return encoding

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if "/" in self.pattern or not self.pattern:
            raise ValueError("The pattern matches a name, such as *.csv; the folder goes in `folder`.")
        if self.bad_rows == "skip" and self.each == "file":
            raise ValueError("Bad rows can be skipped only with a message for each row.")
        if self.other_columns == "drop" and not self.columns:
            raise ValueError("Declare the columns to keep before dropping the others.")
        if len({column.name for column in self.columns}) < len(self.columns):
            raise ValueError("Two columns have the same name.")
        return self

    @property
    def declared(self) -> dict[str, str]:
        """Each declared column's name, by its folded header."""
        return {folded(column.header or column.name): column.name for column in self.columns}

    def format_of(self, name: str) -> Format | None:
        return self.format or FORMATS.get(PurePosixPath(name).suffix.lower())


class Write(Options):
    path: str = Field(
        min_length=1,
        title="Path",
        description="Inside the Connection's folder, such as out/{order}-{message_id}.csv.",
    )
    replace: bool = Field(
        False, title="Replace", description="Overwrite a file of that name, instead of failing."
    )
    separator: Literal[",", ";", "\t", "|"] = Field(",", title="Separator", description="Between CSV cells.")
    root: str = Field("data", title="XML root", description="The name of an XML file's outer element.")

    _path_is_inside = field_validator("path")(check_relative)
