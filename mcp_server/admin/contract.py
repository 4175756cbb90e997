"""A tool's input contract as a person reads it, and as a form to try it with."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from django import forms
from django.utils.html import format_html
from django.utils.translation import gettext as _

from integrations import exact_json
from integrations.admin.base import style
from integrations.catalogue import Route
from integrations.contracts import Contract
from integrations.contracts.navigation import Schema, flatten, types_of

MAX_LINES = 500  # references can multiply without end; the inputSchema has the rest
_LIMITS = {
    "≥": ("minimum", "formatMinimum"),
    ">": ("exclusiveMinimum",),
    "≤": ("maximum", "formatMaximum"),
    "<": ("exclusiveMaximum",),
}
_LENGTHS = {"≥": ("minLength", "minItems"), "≤": ("maxLength", "maxItems")}


class ParameterLine(NamedTuple):
    name: str
    type: str
    required: bool
    default: str
    constraint: str
    description: str


def parameter_lines(schema: Schema) -> list[ParameterLine]:
    """Nested fields follow their parent, as lines[].quantity."""
    return list(islice(_lines(schema, flatten(schema, schema), "", []), MAX_LINES))


def _lines(root: Schema, parent: Schema, prefix: str, ancestors: list[Any]) -> Iterator[ParameterLine]:
    properties = parent.get("properties", {})
    if properties in ancestors:
        return
    for name, inner in properties.items():
        value = flatten(inner, root)
        items = flatten(value.get("items"), root)
        yield ParameterLine(
            prefix + name,
            f"{_type(value)} ({_type(items)})" if _type(items) else _type(value),
            name in parent.get("required", ()),
            _text(value["default"]) if "default" in value else "",
            "; ".join(_constraints(value)),
            value.get("description", ""),
        )
        inner_prefix = f"{prefix}{name}{'[]' if items else ''}."
        yield from _lines(root, items or value, inner_prefix, [*ancestors, properties])


def _type(schema: Schema) -> str:
    return schema.get("format") or " | ".join(types_of(schema))


def _text(value: Any) -> str:
    return value if isinstance(value, str) else exact_json.dumps(value)


def _constraints(schema: Schema) -> Iterator[str]:
    if "enum" in schema:
        yield _("one of %s") % ", ".join(map(_text, schema["enum"]))
    for prefix, table in (("", _LIMITS), (_("length") + " ", _LENGTHS)):
        for sign, keywords in table.items():
            yield from (f"{prefix}{sign}\u00a0{_text(schema[each])}" for each in keywords if each in schema)
    if "pattern" in schema:
        yield _("matches %s") % schema["pattern"]


def behaviour(route: Route) -> Iterator[str]:
    tool = route.definition
    if route.is_queued:
        yield _("Queues the data and answers at once with a message id, which cms_message_status follows.")
    elif route.is_delivery:
        yield _("Sends the data at once, one time, and returns the reply.")
    elif tool.returns_content:
        yield _("Fetches data and returns it to the AI.")
    else:
        yield _("Fetches data. The AI gets the status, but not the content.")
    if route.destinations:
        yield _("Forwards what it fetched to Deliveries.")
    if tool.requires_approval:
        yield _("Nothing is sent until a person approves it.")
    if tool.tool_limit_per_minute:
        yield _("Limit per minute, for each credential: %d.") % tool.tool_limit_per_minute
    yield {
        "read": _("It needs a credential with read access."),
        "write": _("It needs a credential with write access."),
        "both": _("It needs a credential with both read and write access."),
    }[route.access_needed]


def trial_form(contract: Contract) -> forms.Form:
    """Every field gives text: the contract converts and checks it, as it does for a model."""
    form = forms.Form(prefix="argument", use_required_attribute=False)
    required = flatten(contract.schema, contract.schema).get("required", ())
    for name, inner in contract.properties.items():
        schema = flatten(inner, contract.schema)
        values = [True, False] if types_of(schema) == ["boolean"] else schema.get("enum")
        widget: forms.Widget = forms.TextInput({"placeholder": _text(schema.get("default", ""))})
        if values:
            widget = forms.Select(choices=[(text, text) for text in ("", *map(_text, values))])
        elif contract.body_type or {"array", "object"} & set(types_of(schema)):
            widget = forms.Textarea({"rows": 4, "placeholder": contract.body_type or "JSON"})
        form.fields[name] = forms.CharField(
            label=format_html("<span>{}</span>", name),  # or it would be shown with a capital
            required=name in required,
            help_text=schema.get("description", ""),
            widget=widget,
        )
    style(form)
    return form


def trial_arguments(contract: Contract, posted: Any) -> dict[str, str]:
    given = {name: posted.get(f"argument-{name}", "") for name in contract.properties}
    return {name: text.replace("\r\n", "\n") for name, text in given.items() if text}
