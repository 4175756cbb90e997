"""A result's rows as plain data: every digit kept, and no time moved to another zone."""

import base64
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import date, time
from decimal import Decimal
from typing import Any

from integrations import exact_json
from integrations.connectors.failures import Permanent
from integrations.connectors.outbound import MAX_REPLY_BYTES

_UNCHANGED = {str, int, bool, type(None), dict}


def plain(value: Any) -> Any:
    if type(value) in _UNCHANGED:
        return value
    match value:
        case float() | Decimal():
            number = Decimal(str(value))
            return number if number.is_finite() else str(number)
        case date() | time():
            return value.isoformat()
        case bytes() | memoryview():
            return base64.b64encode(value).decode()
        case list() | tuple():
            return [plain(each) for each in value]
    return str(value)


class Page:
    """Rows that fit one message."""

    def __init__(self, columns: Iterable[str], max_rows: int) -> None:
        self.columns, self.max_rows = list(columns), max_rows
        self.rows: list[dict[str, Any]] = []
        self._bytes = 0
        for name, count in Counter(self.columns).items():
            if count > 1:
                raise Permanent(f"The result has {count} columns named {name}. Rename them with AS.")

    def add(self, values: Sequence[Any]) -> bool:
        """False if there is no room for it."""
        if len(self.rows) == self.max_rows:
            return False
        row = dict(zip(self.columns, map(plain, values), strict=True))
        self._bytes += len(exact_json.encode(row)) + 1
        if self._bytes > MAX_REPLY_BYTES:
            return False
        self.rows.append(row)
        return True

    def overflow(self) -> Permanent:
        limit = f"{self.max_rows} rows" if len(self.rows) == self.max_rows else f"{MAX_REPLY_BYTES >> 20} MB"
        return Permanent(f"The result is over the cap of {limit}, so none of it is given. Ask for less.")

    def add_all(self, rows: Iterable[Sequence[Any]]) -> None:
        if not all(map(self.add, rows)):
            raise self.overflow()
