"""Builds the plain dict that `load_manifest` reads, and which checks it. Nothing here needs Django."""

from base64 import b64encode
from copy import deepcopy
from typing import Any, Required, Self, TypedDict, Unpack

from mcp_server.manifest.openai_functions import tool_from

DEFAULT_VERSION = "1.0"
LISTS = ("tools", "resources", "prompts", "folders")

Schema = dict[str, Any]


class Remote(TypedDict, total=False):
    route: Required[str]
    connection: str  # needed if the Application has several remote Connections
    function: str  # of a tool; by default its name


class Variable(TypedDict, total=False):
    name: Required[str]
    suggestions: list[str]


class Argument(Variable, total=False):
    description: str
    required: bool


class _Common(TypedDict, total=False):
    title: str
    description: str
    script: str
    limit_per_minute: int


class ToolKeys(_Common, total=False):
    remote: Remote
    input_schema: Schema
    output_schema: Schema
    meta: dict[str, Any]
    read_only: bool


class ResourceKeys(_Common, total=False):
    text: str
    mime_type: str
    category: str
    tags: list[str]
    variables: list[Variable]


class PromptKeys(_Common, total=False):
    template: str
    arguments: list[Argument]


class FolderKeys(_Common, total=False):
    remote: Remote
    connection: str
    path: str
    shared_account: bool
    max_entries: int
    max_document_bytes: int


class Manifest:
    def __init__(self, version: str = DEFAULT_VERSION) -> None:
        self._data: dict[str, Any] = {"version": version} | {name: [] for name in LISTS}

    def tool(self, name: str, **keys: Unpack[ToolKeys]) -> Self:
        return self._add("tools", {"name": name, **keys})

    def openai_function(self, definition: dict[str, Any], **keys: Unpack[ToolKeys]) -> Self:
        return self._add("tools", {**tool_from(definition), **keys})

    def resource(
        self, name: str, uri: str, *, data: bytes | None = None, **keys: Unpack[ResourceKeys]
    ) -> Self:
        """`data` is a file's content."""
        file = {} if data is None else {"base64": b64encode(data).decode()}
        return self._add("resources", {"name": name, "uri": uri, **file, **keys})

    def prompt(self, name: str, **keys: Unpack[PromptKeys]) -> Self:
        return self._add("prompts", {"name": name, **keys})

    def folder(self, name: str, **keys: Unpack[FolderKeys]) -> Self:
        return self._add("folders", {"name": name, **keys})

    def build(self) -> dict[str, Any]:
        return deepcopy(self._data)

    def _add(self, kind: str, entry: dict[str, Any]) -> Self:
        self._data[kind].append(entry)
        return self
