"""The Pack reference, written from the format's own declaration so that it cannot fall behind."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from integrations import exact_json
from integrations.connectors import KINDS, connector_class
from integrations.models import OutboundCredential
from integrations.packs.keys import Key, Reference, schema_of
from integrations.packs.section import Section, sections
from mcp_server.configuration.tool import Fields, Session, text, tool

RESOURCE = {
    "uri": "cms://reference/pack",
    "name": "pack-reference",
    "title": "Pack reference",
    "description": "Every key of the Pack format, which apply_pack takes, with an example.",
    "mimeType": "text/markdown",
}

EXAMPLE = """\
pack: 1
applications:
  - code: MES
    connections:
      - {code: api, kind: http, url: "https://mes.example.com"}
    interfaces:
      - code: ORDERS
        collectors:
          - code: GET_ORDER
            connection: api
            operation: {method: GET, path: "/orders/{order}"}
            parameters:
              - {alias: order, type: string, required: true, description: Work order number.}
            tool: {name: get_order, description: Returns one work order., return_content: true}
        deliveries:
          - code: CREATE_ORDER
            mode: sync
            connection: api
            operation: {method: POST, path: /orders}
            parameters:
              - {alias: order, type: string, required: true}
              - {alias: quantity, type: integer, required: true, min: 1}
            business_errors:
              - {when: response.body.accepted == false, message: response.body.reason}
            tool: {name: create_order, description: Opens a work order.}
"""

_INTRODUCTION = f"""\
# The Pack format

An Application is a system that the hub talks to. Its Connections say how to reach it. Its Interfaces group
its Definitions: a Delivery sends data, and a Collector fetches data and may forward it to Deliveries.
A Trigger fires a Definition on a schedule. An entry is found by its `code`, and created if there is none.

```yaml
{EXAMPLE}```

- A Connection's `kind` is one of: {", ".join(KINDS)}. The kind's settings stand beside the Connection's
  other keys, and it decides the keys of `operation`. get_reference gives both for each kind.
- `credential` and `certificate` name an Outbound Credential, which only a person creates.
- `forward_to` lists APPLICATION/DELIVERY. `tool` prepares a tool; only a person exposes it.
- A key with a dot is nested: `retry.attempts` is written `retry: {{attempts: 3}}`.
- Expressions (`when`, `message`, `ordering_key`, `split`) are Jinja, without the braces.
"""


@cache
def pack_reference() -> str:
    ours = [section for section in sections() if section.model is not OutboundCredential]
    shapes = {key.name: key.holds for section in ours for key in section.keys if _has_a_shape(key)}
    lines = [_INTRODUCTION, *(line for section in ours for line in _table(section))]
    lines.append("## The structured keys, as JSON Schema\n")
    lines += [f"`{name}`: {exact_json.dumps(schema_of(holds))}\n" for name, holds in shapes.items()]
    return "\n".join(lines)


def _has_a_shape(key: Key) -> bool:
    return bool(key.holds) and bool({"$defs", "properties"} & schema_of(key.holds).keys())


def _table(section: Section) -> Iterator[str]:
    place = f", inside an entry of `{section.parent.name}`" if section.parent else ""
    yield f"## `{section.name}`{place}\n\n| Key | Default | Meaning |\n|---|---|---|"
    for key in section.keys:
        field, default = section.model._meta.get_field(key.field), section.defaults[key.name]
        meaning = [f"{field.verbose_name}." if field.verbose_name != key.name else "", str(field.help_text)]
        if field.choices:
            meaning.append(f"One of: {', '.join(value for value, _label in field.choices)}.")
        if isinstance(key, Reference):
            meaning.append(f"Give its {key.by}.")
        shown = "" if default in ("", None) else exact_json.dumps(default)
        yield f"| {key.name} | {shown} | {' '.join(filter(None, meaning))} |"
    yield ""


@tool(
    "With the topic `pack`: the Pack format, with every key and an example. With a connector kind: its "
    "address, the credentials it takes, and the JSON Schemas of its settings and of its operations.",
    {"topic": text("`pack`, or a connector kind.", enum=["pack", *KINDS])},
)
def get_reference(session: Session, topic: str) -> Fields:
    if topic == "pack":
        return {"reference": pack_reference()}
    kind: Any = connector_class(topic)
    operations = {"delivery": kind.DeliveryOperation, "collector": kind.CollectorOperation}
    return {
        "kind": topic,
        "label": str(kind.label),
        "example_url": kind.example_url,
        "credential_kinds": [*kind.login_kinds, *(["certificate"] if kind.takes_certificate else [])],
        "settings_schema": schema_of(kind.Settings),
        **{f"{name}_operation_schema": schema_of(each) for name, each in operations.items() if each},
    }
