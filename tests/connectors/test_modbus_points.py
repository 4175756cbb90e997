import struct
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from integrations.connectors.base import Job
from integrations.connectors.device.values import from_float, to_float
from integrations.connectors.failures import Unsendable
from integrations.connectors.modbus.connector import ModbusConnector
from integrations.connectors.modbus.points import Place, Write, WrittenPlace
from integrations.connectors.modbus.words import ORDERS
from tests.connectors.device_servers import prepared


def point(**fields):
    return {"name": "v", "address": 0, "type": "int16"} | fields


@pytest.mark.parametrize(
    ("fields", "value", "words"),
    [
        ({"scale": 0.1}, Decimal("5.1"), [51]),
        ({"scale": 0.1}, Decimal(repr(0.1 + 0.2)), [3]),
        ({"scale": 0.1, "offset": -40}, "-39.5", [5]),
        ({"scale": 0.1, "round": True}, Decimal("-5.15"), [0xFFCC]),
        ({}, -123, [0xFF85]),
        ({"order": "BADC"}, 0x1234, [0x3412]),
        ({"type": "uint32"}, 0x11223344, [0x1122, 0x3344]),
        ({"type": "uint32", "order": "CDAB"}, 0x11223344, [0x3344, 0x1122]),
        ({"type": "uint32", "order": "BADC"}, 0x11223344, [0x2211, 0x4433]),
        ({"type": "uint32", "order": "DCBA"}, 0x11223344, [0x4433, 0x2211]),
        ({"type": "uint64", "order": "CDAB"}, 0xF122334455667789, [0x7789, 0x5566, 0x3344, 0xF122]),
        ({"type": "float32"}, Decimal("1.5"), [0x3FC0, 0]),
        ({"type": "float64"}, -2, [0xC000, 0, 0, 0]),
    ],
)
def test_a_value_becomes_exactly_these_words(fields, value, words):
    assert WrittenPlace(**point(**fields)).encode(value) == words


def test_a_float_with_swapped_words_is_read():
    assert Place(**point(type="float32", order="CDAB")).decode([0x9BD4, 0x436E]) == Decimal("238.6087")


def test_a_float_that_is_not_a_number_is_null():
    assert Place(**point(type="float32")).decode([0x7FC0, 0]) is None


@pytest.mark.parametrize(
    ("fields", "value", "cause"),
    [
        ({}, 40000, "outside -32768 to 32767"),
        ({"type": "uint16"}, -1, "outside 0 to 65535"),
        ({"scale": 0.1}, Decimal("3276.8"), "outside -3276.8 to 3276.7"),
        ({"scale": 0.1}, Decimal("5.15"), "steps of 0.1"),
        ({"type": "float32"}, Decimal("1e39"), "too large"),
        ({"type": "float32"}, 16777217, "would hold 16777217 as 16777216"),
        ({"type": "float32"}, Decimal("1e-60"), "would hold"),
        ({"max": 250}, 251, "above the highest"),
        ({"max": Decimal("9.7"), "round": True}, Decimal("9.6"), "10 is above the highest"),
        ({}, True, "not a number"),
        ({}, "NaN", "not a number"),
        ({}, "1e999999999", "not a number"),
        ({}, [1], "not a number"),
        ({}, None, "null"),
        ({"table": "coil", "type": None}, 2, "not true or false"),
    ],
)
def test_a_value_that_does_not_fit_is_refused_without_the_network(fields, value, cause):
    with pytest.raises(Unsendable, match=f"^v: .*{cause}"):
        prepared(ModbusConnector, {"points": [point(**fields)]}, {"v": value})


@given(
    st.sampled_from(["int16", "uint16", "int32", "uint32", "int64", "uint64"]),
    st.sampled_from(list(ORDERS)),
    st.decimals("-1000", "1000", places=9).filter(bool),
    st.decimals("-1000", "1000", places=3),
    st.lists(st.integers(0, 0xFFFF), min_size=4, max_size=4),
)
def test_whatever_is_read_is_written_back_as_the_same_words(number_type, order, scale, offset, words):
    place = WrittenPlace(**point(type=number_type, order=order, scale=scale, offset=offset))
    assert place.encode(place.decode(words[: place.size])) == words[: place.size]


@given(st.floats(width=32, allow_nan=False, allow_infinity=False))
def test_the_short_spelling_of_a_float32_is_the_same_float32(number):
    assert struct.pack("f", to_float(from_float(number, 32), 32)) == struct.pack("f", number)


@pytest.mark.parametrize(
    ("operation", "cause"),
    [
        ({"points": [point(type=None)]}, "needs a number `type`"),
        ({"points": [point(table="input")]}, "'holding' or 'coil'"),
        ({"points": [point(type="int32", function=6)]}, "must be 16"),
        ({"points": [point(type=None, bit=3)]}, "other fifteen"),
        ({"points": [point(type="int32", address=65535)]}, "past the last address"),
        ({"points": [point(scale=0)]}, "cannot be 0"),
        ({"points": [point(value=70000)]}, "outside"),
        ({"points": [point(), point(address=1)]}, "used twice"),
        ({"points": [point(type="int32"), point(name="w", address=1)]}, "both write address 1"),
        ({"points": [point()], "preconditions": [point()]}, "needs `equals`"),
    ],
)
def test_an_operation_that_cannot_work_is_refused_when_saved(operation, cause):
    with pytest.raises(ValidationError, match=cause):
        Write.model_validate(operation)


def test_a_point_needs_an_argument_or_a_fixed_value():
    operation = Write(points=[point(), point(name="start", address=1, value=1)])
    ModbusConnector.check_operation(operation, {"v"}, "")
    with pytest.raises(ValueError, match="v must be a parameter"):
        ModbusConnector.check_operation(operation, {"celsius"}, "")
    with pytest.raises(Unsendable, match="has no v"):
        ModbusConnector.prepare(Job(operation, "", {}), "", None)


def test_an_argument_picks_among_the_declared_points():
    operation = {"points": [point(), point(name="w", address=1)], "pick": "which"}

    def names(**arguments):
        return [
            each["name"] for each in prepared(ModbusConnector, operation, arguments, collects=True)["read"]
        ]

    assert names(which="w") == ["w"]
    assert names() == names(which=["w", "v"]) == ["v", "w"]
    with pytest.raises(Unsendable, match="which: 5 is not one of v, w"):
        names(which=5)


def test_a_finished_body_gives_the_values():
    request = ModbusConnector.prepare(Job(Write(points=[point()]), "", {}, '{"v": 7}'), "", None)
    assert request["write"][0]["value"] == 7
