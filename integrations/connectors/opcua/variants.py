"""Between the driver's values and plain data."""

from dataclasses import fields, is_dataclass
from typing import Any, NamedTuple

from asyncua import ua

from integrations.connectors.device.values import shown
from integrations.connectors.opcua import scalars


class Shape(NamedTuple):
    """What a node or an argument takes."""

    type_name: str
    rank: int  # -1 is a single value and 1 a list; -2 and -3 allow either

    def fit(self, value: Any, declared: str | None) -> tuple[Any, str]:
        """The value as it will be held, and its type. Raises ValueError."""
        type_name = (declared or "") if self.type_name == "Variant" else self.type_name
        if not type_name:
            raise ValueError("the server allows several types here, so the operation must give `type`")
        if type_name not in scalars.WRITABLE or self.rank > 1:
            raise ValueError(f"the hub cannot write a {'matrix' if self.rank > 1 else type_name}")
        if declared not in (None, type_name):
            raise ValueError(f"the operation says {declared}, but the server says {type_name}")
        if self.rank >= -1 and isinstance(value, list) != (self.rank >= 0):
            raise ValueError(
                f"it takes {'a list' if self.rank >= 0 else 'a single value'}, not {shown(value)}"
            )
        return scalars.held(value, type_name), type_name


def variant(value: Any, type_name: str) -> ua.Variant:
    return ua.Variant(scalars.native(value, type_name), ua.VariantType[type_name])


def reading(data: ua.DataValue) -> dict[str, Any]:
    status = data.StatusCode or ua.StatusCode()
    return {
        "value": None if status.is_bad() else plain(data.Value),
        "quality": ua.StatusCode(ua.UInt32(status.value & 0xFFFF0000)).name,  # the low bits are flags
        "time": scalars.plain(data.SourceTimestamp or data.ServerTimestamp),
    }


def plain(value: Any, type_name: str = "") -> Any:
    match value:
        case ua.Variant():
            return plain(value.Value, value.VariantType.name)
        case list():
            return [plain(each, type_name) for each in value]
        case ua.LocalizedText():
            return value.Text
        case ua.NodeId() | ua.QualifiedName():
            return value.to_string()
        case ua.StatusCode():
            return value.name
    if is_dataclass(value):
        return {each.name: plain(getattr(value, each.name)) for each in fields(value) if each.repr}
    return scalars.plain(value, type_name)
