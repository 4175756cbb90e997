"""Finds the statements and the :parameters in an operator's SQL, outside its strings and comments."""

import re
from dataclasses import dataclass, field
from functools import lru_cache

_TOKEN = re.compile(
    r"""
      (?P<blank> \s+ | --[^\n]* | /\*(?!\+).*?\*/ )
    | [Ee]'(?:[^'\\]|\\.|'')*' | '[^']*' | "[^"]*" | `[^`]*` | /\*.*?\*/
    | \$(?P<tag>(?:[A-Za-z_]\w*)?)\$ .*? \$(?P=tag)\$
    | ::
    | (?<![\w\]]):(?P<parameter>[A-Za-z_]\w*)
    | (?P<word>[\w$]+)
    | .
    """,
    re.VERBOSE | re.DOTALL,
)
_READING = {"SELECT", "WITH", "VALUES", "TABLE"}
_CHANGING = {"INSERT", "UPDATE", "DELETE", "MERGE"}
_WRITING = _CHANGING | {"INTO", "CREATE", "ALTER", "DROP", "TRUNCATE", "GRANT"}
_WRITING |= {"COMMIT", "EXEC", "EXECUTE"}  # SQL Server needs no semicolon before another statement
_TRANSACTION = {"BEGIN", "START", "COMMIT", "END", "ROLLBACK", "ABORT", "PREPARE"}


@dataclass
class Statement:
    text: str = ""  # as SQLAlchemy's text() takes it
    words: list[str] = field(default_factory=list)
    parameters: list[str] = field(default_factory=list)
    lists: list[str] = field(default_factory=list)  # the parameters that follow IN

    @property
    def changes_rows(self) -> bool:
        return self.words[0] != "SELECT" and not _CHANGING.isdisjoint(self.words)


@lru_cache(maxsize=1024)
def split(sql: str) -> tuple[Statement, ...]:
    statements, previous = [Statement()], ""
    for token in _TOKEN.finditer(sql):
        current = statements[-1]
        if token["blank"]:
            current.text += " "
            continue
        if token[0] == ";":
            statements.append(Statement())
        elif name := token["parameter"]:
            current.text += f":{name} "  # the space keeps a following ::cast apart
            current.parameters.append(name)
            if previous == "IN":
                current.lists.append(name)
        else:
            current.text += token[0].replace(":", "\\:")
            if token["word"] and previous not in (".", "AS"):
                current.words.append(token[0].upper())
        previous = token[0].upper()
    return tuple(each for each in statements if each.words)


def parameters(sql: str) -> list[str]:
    return list(dict.fromkeys(name for each in split(sql) for name in each.parameters))


def check_query(sql: str) -> str:
    """An early word for the operator. The read-only transaction is what keeps the promise."""
    statements = split(sql)
    if len(statements) != 1 or statements[0].words[0] not in _READING:
        raise ValueError("A Collector takes one query, which starts with SELECT or WITH.")
    if found := _WRITING.intersection(statements[0].words):
        raise ValueError(
            f"A Collector only reads, so {min(found)} needs a Delivery. Quote it if it is a name."
        )
    return sql


def check_statements(sql: str) -> str:
    if not split(sql):
        raise ValueError("Give a statement.")
    for each in split(sql):
        if each.words[0] in _TRANSACTION:
            raise ValueError(f"Leave out {each.words[0]}: the hub begins and ends the transaction.")
    return sql
