"""What a schema allows, in words."""

from integrations import exact_json
from integrations.contracts.navigation import Schema, types_of

_NOUNS = {
    "string": "a string",
    "integer": "an integer",
    "number": "a number",
    "boolean": "true or false",
    "array": "a list",
    "object": "an object",
    "null": "null",
}
_FORMATS = {
    "date": "a date like 2027-01-31",
    "date-time": "a date-time with its offset, like 2027-01-31T14:30:00Z",
    "decimal": "a decimal number like 12.50",
}
_RANGES = (
    ("minimum", "maximum", ""),
    ("formatMinimum", "formatMaximum", ""),
    ("minLength", "maxLength", " characters"),
    ("minItems", "maxItems", " items"),
)


def describe(schema: Schema) -> str:
    if "enum" in schema:
        return "one of " + ", ".join(map(exact_json.dumps, schema["enum"]))
    words = " or ".join(_NOUNS[name] for name in types_of(schema)) or "any value"
    if form := schema.get("format"):
        words = _FORMATS.get(form, f"{words} in the format {form}")
    for lowest, highest, unit in _RANGES:
        low, high = schema.get(lowest), schema.get(highest)
        if low is not None and high is not None:
            words += f", from {low} to {high}{unit}"
        elif low is not None:
            words += f", at least {low}{unit}"
        elif high is not None:
            words += f", at most {high}{unit}"
    return words
