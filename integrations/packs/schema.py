"""The Pack format as a JSON Schema, for editors. Rules that span several keys are checked on import."""

from typing import Any

from pydantic import TypeAdapter

from integrations.contracts.navigation import Schema
from integrations.packs.section import FORMAT_VERSION, Section, sections_in


def json_schema() -> Schema:
    builder = _Builder()
    properties = {"pack": {"const": FORMAT_VERSION}} | builder.lists_in(None)
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Integration CMS Pack",
        **_closed(properties),
        "required": ["pack"],
        "$defs": builder.shared,
    }


class _Builder:
    def __init__(self) -> None:
        self.shared: Schema = {}
        self.described: dict[Any, Schema] = {}

    def describe(self, annotation: Any) -> Schema:
        if annotation not in self.described:
            prefix = f"{len(self.described)}."  # two connectors may each have a class of one name
            schema = TypeAdapter(annotation).json_schema(ref_template=f"#/$defs/{prefix}{{model}}")
            self.shared |= {prefix + name: inner for name, inner in schema.pop("$defs", {}).items()}
            self.described[annotation] = schema
        return self.described[annotation]

    def lists_in(self, parent: Section | None) -> Schema:
        inner = sections_in(parent).items()
        return {name: {"type": "array", "items": self.entry(section)} for name, section in inner}

    def entry(self, section: Section) -> Schema:
        properties: Schema = {}
        for key in section.keys:
            field = section.model._meta.get_field(key.field)
            notes = {"title": str(field.verbose_name), "description": str(field.help_text)}
            notes["default"] = section.defaults[key.name]
            schema = key.json_schema(section.model, self.describe)
            group = properties
            if len(key.path) > 1:
                group = properties.setdefault(key.path[0], _closed({}))["properties"]
            group[key.path[-1]] = schema | {name: to for name, to in notes.items() if to not in ("", None)}
        return {
            "title": str(section.model._meta.verbose_name),
            "type": "object",
            "properties": properties | self.lists_in(section),
            "required": [section.keys[0].name],
            **section.more_schema(self.describe),
        }


def _closed(properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "additionalProperties": False}
