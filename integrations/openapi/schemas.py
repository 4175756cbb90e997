"""An OpenAPI schema as a self-contained JSON Schema of what a request may hold.

Where the two differ, the result accepts more than the API does, never less: the API has the last word.
"""

from decimal import Decimal
from functools import lru_cache
from typing import Any

from django.utils.translation import gettext as _

from integrations import exact_json
from integrations.contracts.checking import Checker
from integrations.contracts.navigation import Schema, all_properties, types_of
from integrations.openapi.description import Description, Unsupported, text_of

MAX_NODES = 1000
_DEPTHS = (12, 6, 4, 3, 2, 1)  # the deepest that stays under MAX_NODES is taken
_TYPES = ("string", "integer", "number", "boolean", "array", "object", "null")
_LOWER = ("minimum", "exclusiveMinimum", "minLength", "minItems")
_UPPER = ("maximum", "exclusiveMaximum", "maxLength", "maxItems")
_DESCRIPTION_CHARACTERS = 500


class _TooLarge(Exception):
    pass


def request_schema(description: Description, declared: Any) -> Schema:
    for depth in _DEPTHS:
        try:
            return _Unfolder(description).unfold(declared, depth, frozenset())
        except _TooLarge:
            continue
    raise Unsupported(_("Its schema has more than %d parts on one level.") % MAX_NODES)


def brief(text: Any, length: int = _DESCRIPTION_CHARACTERS) -> str:
    text = " ".join(text_of(text).split())
    return text if len(text) <= length else f"{text[:length].rsplit(' ', 1)[0]} …"


class _Unfolder:
    def __init__(self, description: Description) -> None:
        self.description = description
        self.nodes = self.parts = 0

    def unfold(self, declared: Any, depth: int, inside: frozenset[str]) -> Schema:
        self.nodes += 1
        if self.nodes > MAX_NODES:
            raise _TooLarge
        references: set[str] = set()
        merged = self._merged(declared, references)
        schema = _own_rules(merged)
        if depth == 0 or (references and references <= inside):  # it holds itself: any content will do
            return schema | {"items": {}} if "array" in types_of(schema) else schema
        depth, inside = depth - 1, inside | references
        if "array" in types_of(schema):
            items = None if "prefixItems" in merged else merged.get("items")
            schema["items"] = self.unfold(items, depth, inside)
        if "object" in types_of(schema) or not types_of(schema):
            schema |= self._members(merged, depth, inside)
        # Never oneOf: choices that were loosened here, or that a discriminator tells apart, can overlap.
        if choices := merged.get("oneOf") or merged.get("anyOf"):
            schema["anyOf"] = [self.unfold(choice, depth, inside) for choice in choices]
        return schema

    def _members(self, merged: Schema, depth: int, inside: frozenset[str]) -> Schema:
        properties, server_only = {}, set()
        required = [str(name) for name in merged.get("required", [])]
        for name, inner in merged.get("properties", {}).items():
            if self._merged(inner, set()).get("readOnly") is True:
                server_only.add(name)
            else:
                unfolded = self.unfold(inner, depth, inside)
                properties[name] = unfolded if name in required else without_null(unfolded)
        members: Schema = {"properties": properties} if properties else {}
        if required := [name for name in dict.fromkeys(required) if name not in server_only]:
            members["required"] = required
        others = merged.get("additionalProperties", True if "patternProperties" in merged else None)
        if others is False and not merged.keys() & {"oneOf", "anyOf", "patternProperties"}:
            members["additionalProperties"] = False
        elif others is not None:
            typed = others and "patternProperties" not in merged
            members["additionalProperties"] = (typed and self.unfold(others, depth, inside)) or True
        return members

    def _merged(self, declared: Any, references: set[str], level: int = 0) -> Schema:
        """One level, with its references and its `allOf` folded in. Adds to `references` those it follows."""
        self.parts += 1
        if self.parts > 20 * MAX_NODES or level > exact_json.MAX_DEPTH:
            raise _TooLarge
        if not isinstance(declared, dict):
            return {}
        parts = list(declared.get("allOf", []))
        own = {key: value for key, value in declared.items() if key not in ("$ref", "allOf")}
        if not isinstance(own.get("required", []), list):  # a common slip: `required: true` on a property
            del own["required"]
        for keyword in ("oneOf", "anyOf"):
            choices = [choice for choice in own.get(keyword, []) if choice != {"type": "null"}]
            if len(choices) == 1:
                parts += choices
                own["nullable"] = own.get("nullable") or len(own.pop(keyword)) > 1
                own.pop(keyword, None)
        if (reference := declared.get("$ref")) and reference not in references:
            references.add(reference)
            parts.insert(0, self.description.follow(reference))
        merged: Schema = {}
        for part in [*(self._merged(part, references, level + 1) for part in parts), own]:
            merged = _both(merged, part)
        return merged


def _both(first: Schema, second: Schema) -> Schema:
    both = first | second
    if "properties" in first and "properties" in second:
        both["properties"] = all_properties(first, second)
    if "required" in first and "required" in second:
        both["required"] = first["required"] + second["required"]
    return both


def _own_rules(merged: Schema) -> Schema:
    """All that does not hold another schema."""
    implied = "object" if "properties" in merged else "array" if "items" in merged else []
    types = [name for name in types_of({"type": merged.get("type") or implied}) if name in _TYPES]
    values = [merged["const"]] if "const" in merged else list(merged.get("enum") or [])
    if [name for name in types if name != "null"] == ["string"]:  # YAML reads `enum: [1, 2]` as numbers
        values = [each if isinstance(each, str | None) else exact_json.dumps(each) for each in values]
    if merged.get("nullable") is True:
        types += ["null"] * (bool(types) and "null" not in types)
        values += [None] * (bool(values) and None not in values)
    schema: Schema = {"type": types[0] if len(types) == 1 else types} if types else {}
    if values and "array" not in types:
        schema["enum"] = values
    schema |= _bounds(merged)
    notes = [brief(merged.get("description") or merged.get("title"))]
    if merged.get("format") in ("date", "date-time") and "string" in types:
        schema["format"] = merged["format"]
    elif merged.get("format") and "string" in types:
        notes.append(f"Format: {brief(merged['format'])}.")
    if pattern := text_of(merged.get("pattern")):
        if _is_checkable(pattern):
            schema["pattern"] = pattern
        else:
            notes.append(f"Pattern: {brief(pattern)}")
    # Said, not applied: a default sent by the hub would overwrite a stored value in a PATCH.
    if merged.get("default") not in (None, "", [], {}):
        notes.append(f"The API's default is {brief(exact_json.dumps(merged['default']))}.")
    return schema | {"description": text} if (text := " ".join(filter(None, notes))) else schema


def _bounds(merged: Schema) -> Schema:
    bounds = {key: merged[key] for key in (*_LOWER, *_UPPER) if type(merged.get(key)) in (int, Decimal)}
    for inclusive, exclusive in (_LOWER[:2], _UPPER[:2]):
        if merged.get(exclusive) is True and inclusive in bounds:  # as OpenAPI 3.0 writes it
            bounds[exclusive] = bounds.pop(inclusive)
    return bounds


@lru_cache(maxsize=1024)
def _is_checkable(pattern: str) -> bool:
    try:
        Checker({"pattern": pattern})
    except ValueError:
        return False
    return True


def without_null(schema: Schema) -> Schema:
    """For an optional argument, where null means absent."""
    types = [name for name in types_of(schema) if name != "null"]
    if "type" in schema and types:
        schema = schema | {"type": types[0] if len(types) == 1 else types}
    if values := [value for value in schema.get("enum", []) if value is not None]:
        schema = schema | {"enum": values}
    return schema
