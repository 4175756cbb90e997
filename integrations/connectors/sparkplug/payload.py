"""The wire format of Sparkplug B 3.0: its protobuf messages, and values of each data type."""

import base64
import math
import struct
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

# The position is the type's number.
TYPES = (
    *("Unknown", "Int8", "Int16", "Int32", "Int64", "UInt8", "UInt16", "UInt32", "UInt64", "Float", "Double"),
    *("Boolean", "String", "DateTime", "Text", "UUID", "DataSet", "Bytes", "File", "Template", "PropertySet"),
    *("PropertySetList", "Int8Array", "Int16Array", "Int32Array", "Int64Array", "UInt8Array", "UInt16Array"),
    *(
        "UInt32Array",
        "UInt64Array",
        "FloatArray",
        "DoubleArray",
        "BooleanArray",
        "StringArray",
        "DateTimeArray",
    ),
)
_PACKING = dict(zip(TYPES[1:11], "bhiqBHIQfd", strict=True)) | {"DateTime": "q"}
_INTEGERS = TYPES[1:9]
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

_SCALARS = ("uint32 int_value", "uint64 long_value", "float float_value", "double double_value")
_SCALARS += ("bool boolean_value", "string string_value")  # type: ignore[assignment]
# Each message's fields by number, and the number from which they are the choices of its `value`.
_MESSAGES: dict[str, tuple[dict[int, str], int | None]] = {
    "Payload": ({1: "uint64 timestamp", 2: "Metric[] metrics", 3: "uint64 seq"}, None),
    "Metric": (
        {1: "string name", 2: "uint64 alias", 3: "uint64 timestamp", 4: "uint32 datatype"}
        | {5: "bool is_historical", 7: "bool is_null", 9: "Properties properties"}
        | dict(
            enumerate(
                (*_SCALARS, "bytes bytes_value", "DataSet dataset_value", "Template template_value"), 10
            )
        ),
        10,
    ),
    "Properties": ({1: "string[] keys", 2: "Property[] values"}, None),
    "Property": ({1: "uint32 type"} | dict(enumerate(_SCALARS, 3)), 3),
    "DataSet": ({2: "string[] columns", 3: "uint32[] types", 4: "Row[] rows"}, None),
    "Row": ({1: "Cell[] elements"}, None),
    "Cell": (dict(enumerate(_SCALARS, 1)), 1),
    "Template": ({2: "Metric[] metrics", 5: "bool is_definition"}, None),
}


def _payload_class() -> Any:
    """Built here, so that no generated module ties the hub to one version of protobuf."""
    file = descriptor_pb2.FileDescriptorProto(name="sparkplug.proto", syntax="proto2")
    for title, (fields, choices_from) in _MESSAGES.items():
        message = file.message_type.add(name=title)
        if choices_from:
            message.oneof_decl.add(name="value")
        for number, declaration in fields.items():
            written, name = declaration.split()
            kind = written.removesuffix("[]")
            field = message.field.add(name=name, number=number)
            field.label = field.LABEL_OPTIONAL if kind == written else field.LABEL_REPEATED
            if kind in _MESSAGES:
                field.type, field.type_name = field.TYPE_MESSAGE, f".{kind}"
            else:
                field.type = getattr(field, f"TYPE_{kind.upper()}")
            if choices_from and number >= choices_from:
                field.oneof_index = 0
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Payload"))


Payload = _payload_class()


def type_name(number: int) -> str:
    return TYPES[number] if number < len(TYPES) else "Unknown"


def instant(milliseconds: int) -> str:
    return (_EPOCH + timedelta(milliseconds=milliseconds)).isoformat(timespec="milliseconds")


def read_value(holder: Any, kind: str) -> Any:
    """A metric's or a cell's value as plain data. Raises ValueError if it does not fit `kind`."""
    if not (field := holder.WhichOneof("value")):
        return None
    raw = getattr(holder, field)
    if field == "dataset_value":
        kinds = [type_name(number) for number in raw.types]
        return [
            {
                name: read_value(cell, of)
                for name, of, cell in zip(raw.columns, kinds, row.elements, strict=True)
            }
            for row in raw.rows
        ]
    if field == "bytes_value":
        return (
            _array(raw, kind.removesuffix("Array"))
            if kind.endswith("Array")
            else base64.b64encode(raw).decode()
        )
    if isinstance(raw, float) and kind in ("Float", "Double"):
        return _exact(raw, single=field == "float_value")
    if type(raw) is int and kind in _INTEGERS:
        # Encoders differ on whether a negative number fills its own width or the whole field's.
        bits = 8 * struct.calcsize(_PACKING[kind])
        raw &= (1 << bits) - 1
        return raw - (1 << bits) if kind.startswith("Int") and raw >> (bits - 1) else raw
    if type(raw) is int and kind == "DateTime":
        return instant(raw)
    if (type(raw) is bool and kind == "Boolean") or (type(raw) is str and kind in ("String", "Text", "UUID")):
        return raw
    raise ValueError(f"a value of the type {kind} came as {field}")


def _exact(number: float, single: bool) -> Decimal | None:
    if not math.isfinite(number):
        return None
    if single:  # the fewest digits that give the same 32 bits: 21.1, and not 21.100000381469727
        for digits in range(6, 10):
            short = float(f"{number:.{digits}g}")
            if abs(short) < 3.4028235e38 and struct.pack("f", short) == struct.pack("f", number):
                return Decimal(repr(short))
    return Decimal(repr(number))


def _array(raw: bytes, kind: str) -> list[Any]:
    if kind == "String":
        return raw.decode().split("\0")[:-1]
    if kind == "Boolean":
        bits = [bool(byte << shift & 0x80) for byte in raw[4:] for shift in range(8)]
        return bits[: int.from_bytes(raw[:4], "little")]
    if len(raw) % struct.calcsize(_PACKING[kind]):
        raise ValueError(f"{len(raw)} bytes are not a whole {kind}Array")
    numbers = [number for (number,) in struct.iter_unpack(f"<{_PACKING[kind]}", raw)]
    if kind in ("Float", "Double"):
        return [_exact(number, single=kind == "Float") for number in numbers]
    return [instant(number) for number in numbers] if kind == "DateTime" else numbers


def wire_value(value: Any, kind: str) -> tuple[str, Any]:
    """The field and what goes in it. Raises ValueError rather than wrap, cut or round to a whole number."""
    if kind in ("Boolean", "String", "Text"):
        if type(value) is not (bool if kind == "Boolean" else str):
            raise ValueError("it must be true or false" if kind == "Boolean" else "it must be text")
        return ("boolean_value" if kind == "Boolean" else "string_value"), value
    if kind == "DateTime":
        moment = datetime.fromisoformat(value) if isinstance(value, str) else None
        if moment is None or moment.tzinfo is None or moment < _EPOCH:
            raise ValueError("it must be a date and time with its zone, from 1970 on")
        return "long_value", (moment - _EPOCH) // timedelta(milliseconds=1)
    if type(value) not in (int, float, Decimal):
        raise ValueError("it must be a number")
    try:
        number = int(value) if kind in _INTEGERS else float(value)
        struct.pack(f"<{_PACKING[kind]}", number)
        fits = number == value if kind in _INTEGERS else math.isfinite(number)
    except (struct.error, OverflowError):
        fits = False
    if not fits:
        raise ValueError(f"it does not fit the type {kind}")
    if kind not in _INTEGERS:
        return f"{kind.lower()}_value", number
    field = "long_value" if kind.endswith("64") else "int_value"
    return field, number % 2 ** (64 if field == "long_value" else 32)


def command(metrics: list[dict[str, Any]], milliseconds: int) -> bytes:
    payload = Payload(timestamp=milliseconds)
    for each in metrics:
        field, value = wire_value(each["value"], each["type"])
        datatype = TYPES.index(each["type"])
        payload.metrics.add(name=each["name"], timestamp=milliseconds, datatype=datatype, **{field: value})
    return payload.SerializeToString()
