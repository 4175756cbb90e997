import re
from datetime import UTC, date, datetime
from decimal import Decimal

import jsonschema_rs
from hypothesis import strategies as st

decimals = st.builds(
    lambda digits, exponent: Decimal(f"{digits}e{exponent}"),
    st.integers(-(10**30), 10**30),
    st.integers(-60, 30).filter(bool),
)
json_values = st.recursive(
    st.none() | st.booleans() | st.integers(-(10**30), 10**30) | decimals | st.text(max_size=12),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=3),
    max_leaves=8,
)
aliases = st.sampled_from(["a", "b", "order.id", "x-1", "type", "items", "required"])


def assert_portable(schema, is_root=True):
    """The rules that every model vendor's schema check accepts."""
    if is_root:
        assert schema["type"] == "object"
        jsonschema_rs.meta.validate(schema)
    assert not schema.keys() & {"oneOf", "anyOf", "allOf", "$ref", "not", "const"}
    assert all(isinstance(value, str) and value for value in schema.get("enum", []))
    assert set(schema.get("required", [])) <= set(schema.get("properties", {}))
    if schema.get("type") == "array":
        assert_portable(schema["items"], False)
    for name, inner in schema.get("properties", {}).items():
        assert re.fullmatch(r"[A-Za-z0-9_.-]{1,64}", name)
        assert_portable(inner, False)


_SIMPLE_VALUES = {
    "string": st.text(max_size=8),
    "integer": st.integers(-(10**25), 10**25),
    "number": decimals,
    "decimal": decimals,
    "boolean": st.booleans(),
    "date": st.dates().map(date.isoformat),
    "date-time": st.datetimes(timezones=st.just(UTC)).map(datetime.isoformat),
}


@st.composite
def shapes(draw, depth=2):
    """A declared shape, and a value that fits it."""
    kind = draw(st.sampled_from([*_SIMPLE_VALUES, *(["list", "object"] if depth else [])]))
    if kind == "list":
        items, item = draw(shapes(depth - 1))
        return {"type": kind, "items": items}, [item] * draw(st.integers(0, 2))
    if kind == "object":
        fields, value = draw(contracts(depth - 1))
        return {"type": kind, "fields": fields}, value
    value = draw(_SIMPLE_VALUES[kind])
    bound = len(value) if kind == "string" else value
    limits = [{}, {"values": [value]}, *([] if kind == "boolean" else [{"min": bound, "max": bound}])]
    return {"type": kind} | draw(st.sampled_from(limits)), value


@st.composite
def contracts(draw, depth=2):
    """Parameters, and arguments that fit them."""
    drawn = draw(st.dictionaries(aliases, st.tuples(shapes(depth), st.booleans()), max_size=3))
    parameters = [
        {"alias": alias, "required": needed, **shape} for alias, ((shape, _), needed) in drawn.items()
    ]
    return parameters, {alias: value for alias, ((_, value), _) in drawn.items()}


schemas = st.recursive(
    st.booleans()
    | st.sampled_from([{"$ref": "#"}, {"type": "array"}, {"type": ["string", "null"]}, {"type": "integer"}])
    | st.fixed_dictionaries({"enum": st.lists(json_values, min_size=1, max_size=3)})
    | st.fixed_dictionaries({"const": json_values}),
    lambda inner: st.one_of(
        st.fixed_dictionaries({"type": st.just("array"), "items": inner}),
        st.fixed_dictionaries(
            {"properties": st.dictionaries(aliases | st.just("não"), inner, max_size=2)},
            optional={"required": st.lists(aliases, max_size=2, unique=True), "additionalProperties": inner},
        ),
        st.dictionaries(
            st.sampled_from(["allOf", "anyOf", "oneOf"]), st.lists(inner, min_size=1, max_size=3)
        ),
    ),
    max_leaves=8,
)
