"""The schema that agents see: only what every model vendor accepts.

One bad schema can disable all of a server's tools. So a rule that cannot be published is said in
the description instead; the hub enforces the full schema either way.
"""

import re
from textwrap import shorten
from typing import Any

from integrations import exact_json
from integrations.contracts.navigation import Schema, flatten, types_of
from integrations.contracts.wording import describe

PROPERTY_NAME = re.compile(r"[A-Za-z0-9_.-]{1,64}")
MAX_NODES = 5000  # references can make a small schema unfold into millions
MAX_LEVELS = 30  # each takes two of the levels that JSON parsers allow
_RULE_CHARACTERS = 1000

_KEPT = (
    *("title", "default", "pattern", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"),
    *("minLength", "maxLength", "minItems", "maxItems"),
)
_SAID_IN_WORDS = ("oneOf", "anyOf", "not", "if", "then", "else", "dependentRequired", "multipleOf")
_ANY_VALUE = {"description": "Any JSON value."}


def portable(schema: Schema) -> Schema:
    published = _Publisher(schema).publish(schema, frozenset())
    return {"type": "object", "properties": {}} | published


class _Publisher:
    def __init__(self, root: Schema) -> None:
        self.root = root
        self.nodes = 0

    def publish(self, original: Any, ancestors: frozenset[int]) -> Schema:
        schema = flatten(original, self.root)
        if "const" in schema:
            schema = schema | {"enum": [schema["const"]]}
        kind = _single_type(schema)
        published: Schema = {"type": kind} if kind else {}
        published |= {key: schema[key] for key in _KEPT if _is_current(key, schema.get(key))}
        notes = _restrict(schema, published)
        notes += [self._rule(key, schema[key]) for key in _SAID_IN_WORDS if key in schema]
        if description := " ".join(filter(None, [schema.get("description"), *notes])):
            published["description"] = description

        self.nodes += 1
        unfold = id(original) not in ancestors and self.nodes < MAX_NODES and len(ancestors) < MAX_LEVELS
        inside = ancestors | {id(original)}
        if kind == "array":
            published["items"] = self.publish(schema.get("items"), inside) if unfold else _ANY_VALUE
        elif kind == "object" and unfold:
            published |= self._members(schema, inside)
        return published or _ANY_VALUE

    def _rule(self, keyword: str, rule: Any) -> str:
        if keyword not in ("oneOf", "anyOf"):
            return f"Rule: {exact_json.dumps({keyword: rule})}."
        choices = (_in_words(flatten(choice, self.root)) for choice in rule)
        return f"Must be {shorten('; or '.join(dict.fromkeys(choices)), _RULE_CHARACTERS, placeholder=' …')}."

    def _members(self, schema: Schema, ancestors: frozenset[int]) -> Schema:
        versions: dict[str, list[Any]] = {}
        for choice in [*schema.get("oneOf", []), *schema.get("anyOf", [])]:
            for name, inner in flatten(choice, self.root).get("properties", {}).items():
                if inner not in versions.setdefault(name, []):
                    versions[name].append(inner)
        # To publish one choice's version of a property would rule out the others.
        declared = {name: each[0] if len(each) == 1 else {"anyOf": each} for name, each in versions.items()}
        declared |= schema.get("properties", {})
        named = {name: inner for name, inner in declared.items() if PROPERTY_NAME.fullmatch(name)}
        members: Schema = {}
        if named:
            members["properties"] = {name: self.publish(inner, ancestors) for name, inner in named.items()}
        if required := [name for name in schema.get("required", []) if name in named]:
            members["required"] = required
        closed = schema.get("additionalProperties", schema.get("unevaluatedProperties")) is False
        only_these = closed and len(named) == len(declared) and "patternProperties" not in schema
        return members | {"additionalProperties": not only_these}


def _is_current(keyword: str, value: Any) -> bool:
    """Older drafts wrote `exclusiveMinimum: true`, which is no longer a valid schema."""
    return value is not None and (keyword == "default" or not isinstance(value, bool))


def _in_words(choice: Schema) -> str:
    required = choice.get("required", [])
    optional = [name for name in choice.get("properties", {}) if name not in required]
    if not required and not optional:
        return describe(choice)
    parts = [", ".join(required), f"optionally {', '.join(optional)}" if optional else ""]
    return f"an object with {' and '.join(filter(None, parts))}"


def _single_type(schema: Schema) -> str | None:
    types = [name for name in types_of(schema) if name != "null"]
    if len(types) == 1:
        return types[0]
    return "object" if not types and "properties" in schema else None


def _restrict(schema: Schema, published: Schema) -> list[str]:
    """Adds the format and the list of values where they can be published. Returns the rest as sentences."""
    form, values = schema.get("format"), [value for value in schema.get("enum", []) if value is not None]
    if form == "decimal" and published.get("type") == "number":
        # As text, because JavaScript clients round a JSON number to 17 digits.
        published["type"] = "string"
        published.pop("minimum", None)
        published.pop("maximum", None)
        if "default" in published:
            published["default"] = exact_json.dumps(published["default"])
        return [f"Must be {describe(schema)}, written as a string to keep every digit."]
    if form in ("date", "date-time"):
        published["format"] = form
    if values and all(isinstance(value, str) and value for value in values):
        published |= {"type": "string", "enum": values}
        return []
    return [f"Must be {describe(schema)}."] if values or form else []
