"""Configuration as a file. See docs/packs.md; the format is declared in sections.py."""

from integrations.packs.errors import PackError, Problem
from integrations.packs.exporting import export_data, export_pack
from integrations.packs.importing import ToolsWouldChange, import_pack
from integrations.packs.result import Change, Result
from integrations.packs.schema import json_schema

__all__ = [
    "Change",
    "PackError",
    "Problem",
    "Result",
    "ToolsWouldChange",
    "export_data",
    "export_pack",
    "import_pack",
    "json_schema",
]
