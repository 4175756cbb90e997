"""Order. Messages that must keep theirs share a line, and only the one that has the turn is sent."""

from collections.abc import Collection
from typing import Any

import msgspec

from integrations import exact_json, expressions
from integrations.models import Definition, Message
from integrations.pipeline.bulk import Database
from integrations.secrecy import vault

_LOCK_CLASS, _LOCKS = 0x434D53, 512

_LOCK = f"""SELECT pg_advisory_xact_lock({_LOCK_CLASS}, slot) FROM (
    SELECT DISTINCT hashtext(line) & {_LOCKS - 1} AS slot
    FROM json_array_elements_text(?::json) AS line ORDER BY 1
) AS slots"""
# A range, since with `=` PostgreSQL may walk the primary key through every settled message.
_FIRSTS = """SELECT (
    SELECT id FROM {table} WHERE line BETWEEN touched.line AND touched.line ORDER BY line, id LIMIT 1
) FROM ({rows}) AS touched
WHERE (SELECT 1 FROM {table} WHERE has_turn AND line IS NOT NULL AND line = touched.line) IS NULL"""
_PROMOTE_ON_SQLITE = f"UPDATE {{table}} SET has_turn = true WHERE id IN ({_FIRSTS})"
_PROMOTE_ON_POSTGRESQL = f"UPDATE {{table}} SET has_turn = true WHERE id = ANY(ARRAY({_FIRSTS}))"


class _Line(msgspec.Struct):
    line: str


def line_for(definition: Definition, arguments: Any) -> str | None:
    """For a message that is queued, or that shares a group with some that are. Raises ExpressionError."""
    group = definition.ordering_group
    if not definition.is_delivery or definition.ordering == "none":
        return None
    owner = f"group {definition.application_id}.{group}" if group else f"delivery {definition.pk}"
    if definition.ordering == "strict":
        return owner
    value = expressions.evaluate(definition.ordering_key, input=arguments)
    key = value if isinstance(value, str) else exact_json.dumps(value)
    return f"{owner}:{vault.digest(key)[:24]}"  # a key can be long, or part of encrypted content


def lock(database: Database, lines: Collection[str]) -> None:
    """Before a line changes. Else one who joins and one who leaves could each leave the turn to the other."""
    if lines and database.is_postgresql:  # SQLite has one writer at a time
        database.execute(_LOCK, [exact_json.dumps(list(lines))])


def promote(database: Database, lines: Collection[str]) -> None:
    """Gives the turn to the oldest message of each line in which nobody has it."""
    if lines:
        sql = _PROMOTE_ON_POSTGRESQL if database.is_postgresql else _PROMOTE_ON_SQLITE
        database.write(sql, Message._meta.db_table, ("line",), [_Line(line) for line in lines])
