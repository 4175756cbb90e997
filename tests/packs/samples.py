"""A small Pack that uses most of the format, and ways to vary it."""

from audit.log import TERMINAL
from integrations import editing
from integrations.models import Definition

PLANT = """\
pack: 1
applications:
  - code: ERP
    connections:
      - {code: api, kind: http, url: "http://127.0.0.1:9002"}
    interfaces:
      - code: STOCK
        collectors:
          - code: GET_STOCK
            connection: api
            operation: {method: GET, path: "/stock/{material}"}
            parameters:
              - {alias: material, required: true}
            forward_to: [MES/NOTE]
            tool: {description: Returns stock.}
  - code: MES
    name: Manufacturing execution
    connections:
      - code: api
        kind: http
        url: http://127.0.0.1:9001
        timeout_seconds: 10
        credential: mes-login
    interfaces:
      - code: ORDERS
        retention_days: 10
        deliveries:
          - code: CREATE_ORDER
            mode: sync
            connection: api
            operation: {method: POST, path: /orders}
            parameters:
              - {alias: order, type: string, required: true}
              - {alias: quantity, type: integer, min: 1, max: 10000}
              - {alias: line, values: [L1, L2], default: L1}
            business_errors:
              - when: response.body.accepted == false
            tool:
              name: create_order
              description: Opens a work order.
              limit_per_minute: 30
          - code: NOTE
            connection: api
            operation: {method: POST, path: /notes}
            retry: {attempts: 3, first_delay_seconds: 0.1}
credentials:
  - {name: mes-login, kind: basic, username: hub}
"""


def plant_with(old, new):
    assert PLANT.count(old) == 1, old
    return PLANT.replace(old, new)


def line_of(text, fragment):
    return text[: text.index(fragment)].count("\n") + 1


def definition(code):
    return Definition.objects.get(code=code)


def expose(*codes):
    for code in codes:
        editing.switch_tool(TERMINAL, definition(code), True)


def exposed_codes():
    return set(Definition.objects.filter(exposed=True).values_list("code", flat=True))


def places_in(value):
    """The path to each value inside this one."""
    children = value.items() if isinstance(value, dict) else enumerate(value) if type(value) is list else ()
    return [(step, *rest) for step, child in children for rest in [(), *places_in(child)]]


def put(data, place, value):
    parent = data
    for step in place[:-1]:
        parent = parent[step]
    parent[place[-1]] = value
    return data
