"""What the lists say of each offer."""

from collections.abc import Iterable
from typing import Any

import msgspec

from integrations import exact_json
from integrations.secrecy.scan import Scanner
from mcp_server.models import Prompt, Resource, ResourceFolder
from mcp_server.offers.shelf import Served


def entry_of(row: Resource | ResourceFolder | Prompt) -> dict[str, Any]:
    entry: dict[str, Any] = {"name": row.code, "title": row.title, "description": row.description}
    if isinstance(row, Prompt):
        entry["arguments"] = [
            without_blanks({"name": each["name"], "description": each.get("description")})
            | {"required": each.get("required", False)}
            for each in row.arguments
        ]
    elif isinstance(row, ResourceFolder):
        entry["uriTemplate"] = row.uri
    else:
        entry["uriTemplate" if row.is_template else "uri"] = row.uri
        entry["mimeType"] = row.mime_type
        entry["_meta"] = without_blanks({"tags": row.tags, "category": row.category})
    return without_blanks(entry)


def listed(offers: Iterable[Served], scanner: Scanner) -> list[msgspec.Raw]:
    """Each entry is scanned and serialised once."""
    entries = []
    for served in offers:
        if (known := served.memo.get("entry")) is None or known[0] is not scanner:
            entry = msgspec.Raw(exact_json.encode(scanner.clean(entry_of(served.row))))
            known = served.memo["entry"] = (scanner, entry)
        entries.append(known[1])
    return entries


def without_blanks(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}
