"""XML, a form, a query and CSV can be far longer than their JSON: they spell 1e400 out, and repeat names."""

from typing import Any

from integrations.connectors.failures import Unsendable
from integrations.xml_data import as_text

MAX_CHARACTERS = 100 << 20


def check_written_size(data: Any) -> None:
    """Counts each value in full, with the names that lead to it, before any of it is written."""
    left = MAX_CHARACTERS

    def count(value: Any, names: int) -> None:
        nonlocal left
        if isinstance(value, dict) and value:
            for name, inner in value.items():
                count(inner, names + len(name))
        elif isinstance(value, list) and value:
            for inner in value:
                count(inner, names)
        elif (left := left - names - len(as_text(value))) < 0:
            raise Unsendable(
                f"With every digit and name written out, the input is over {MAX_CHARACTERS >> 20} MB."
            )

    count(data, 0)
