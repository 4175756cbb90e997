"""A plain value in one of OPC UA's built-in types. What does not fit raises ValueError."""

import base64
from datetime import UTC, datetime
from typing import Any, Literal, get_args
from uuid import UUID

from integrations.connectors.device.values import (
    as_bool,
    as_number,
    from_float,
    integer_range,
    shown,
    to_float,
)

TypeName = Literal[
    "Boolean", "SByte", "Byte", "Int16", "UInt16", "Int32", "UInt32", "Int64", "UInt64",
    "Float", "Double", "String", "DateTime", "Guid", "ByteString",
]  # fmt: skip
WRITABLE = get_args(TypeName)
FLOAT_BITS = {"Float": 32, "Double": 64}
_RANGES = {"SByte": integer_range(8, True), "Byte": integer_range(8, False)} | {
    f"{sign}Int{bits}": integer_range(bits, not sign) for sign in ("", "U") for bits in (16, 32, 64)
}
# A server reads any moment outside these as "no date".
_EARLIEST, _LATEST = datetime(1601, 1, 1, tzinfo=UTC), datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC)


def native(value: Any, type_name: str) -> Any:
    """As the driver takes it."""
    if isinstance(value, list):
        return [_scalar(each, type_name) for each in value]
    return _scalar(value, type_name)


def held(value: Any, type_name: str) -> Any:
    """As it will be read back."""
    return plain(native(value, type_name), type_name)


def plain(value: Any, type_name: str = "") -> Any:
    match value:
        case list():
            return [plain(each, type_name) for each in value]
        case float():
            return from_float(value, FLOAT_BITS.get(type_name, 64))
        case None | bool():
            return value
        case int():
            return int(value)
        case datetime():
            return value.astimezone(UTC).isoformat().replace("+00:00", "Z")
        case bytes():
            return base64.b64encode(value).decode()
    return str(value)


def _scalar(value: Any, type_name: str) -> Any:
    if type_name == "Boolean":
        return as_bool(value)
    if type_name in FLOAT_BITS:
        return to_float(as_number(value), FLOAT_BITS[type_name])
    if type_name in _RANGES:
        number, (lowest, highest) = as_number(value), _RANGES[type_name]
        if number != int(number) or not lowest <= number <= highest:
            raise ValueError(
                f"{type_name} holds whole numbers from {lowest} to {highest}, not {shown(number)}"
            )
        return int(number)
    if type_name == "String" and not isinstance(value, bool | dict | list | None):
        return str(value)
    try:
        if type_name == "DateTime":
            moment = datetime.fromisoformat(value)
            if moment.tzinfo and _EARLIEST < moment < _LATEST:
                return moment.astimezone(UTC)
        elif type_name == "Guid":
            return UUID(value)
        elif type_name == "ByteString":
            return base64.b64decode(value, validate=True)
    except (TypeError, ValueError, AttributeError):
        pass
    spelling = {"DateTime": ", such as 2027-03-01T08:00:00Z", "ByteString": " in base64"}.get(type_name, "")
    raise ValueError(f"{shown(value)} is not a {type_name}{spelling}")
