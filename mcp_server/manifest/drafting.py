"""Checks a manifest, and writes it as a partial Pack.

Every key that a manifest can set is written, so one that it drops goes back to its default. The others,
such as an approval that a person added in the admin, stay as they are.
"""

from collections.abc import Iterator
from typing import Any

from integrations.models import Connection, Definition
from integrations.packs import PackError, Problem
from integrations.packs.errors import no_such_key
from mcp_server.manifest import builder
from mcp_server.models.folder import why_misnamed

Entry = dict[str, Any]

_KEYS = {
    "tools": [*builder.ToolKeys.__annotations__],
    "resources": ["uri", "base64", *builder.ResourceKeys.__annotations__],
    "prompts": [*builder.PromptKeys.__annotations__],
    "folders": [*builder.FolderKeys.__annotations__],
}
_SCRIPTS = {"code": "scripts", "kind": "script"}


class Draft:
    """Raises PackError, with every problem of the manifest."""

    def __init__(self, manifest: dict[str, Any], application: str, interface: str) -> None:
        self.version = str(manifest.get("version") or builder.DEFAULT_VERSION)
        self._application = application
        self._connections = dict(
            Connection.objects.filter(application__code=application).values_list("code", "kind")
        )
        self._new_connections: list[Entry] = []
        self.sections: dict[str, list[Entry]] = {}
        if problems := [Problem(text) for text in self._take(manifest)]:
            raise PackError(*problems)
        inside = {"connections": self._new_connections, "interfaces": [{"code": interface, **self.sections}]}
        self.pack = {"pack": 1, "applications": [{"code": application, **inside}]}

    def in_own_words(self, problem: Problem) -> Problem:
        """A problem that the import found, placed in the manifest instead of the Pack."""
        match problem.path:
            case ("applications", 0, "interfaces", 0, str(section), int(index), *keys):
                noun = "tool" if section in ("deliveries", "collectors") else section[:-1]
                own_keys = tuple(
                    "name" if key == "code" else key for key in keys if key not in ("operation", "tool")
                )
                name = self.sections[section][index]["code"]
                return Problem(f"The {noun} {name}: {Problem(problem.message, own_keys)}")
        return problem

    def _take(self, manifest: dict[str, Any]) -> Iterator[str]:
        known = ("version", *builder.LISTS)
        yield from (f"{key}: {no_such_key(str(key), known)}" for key in manifest if key not in known)
        names: dict[str, set[str]] = {kind: set() for kind in builder.LISTS}
        for kind in builder.LISTS:
            entries, noun = manifest.get(kind) or [], kind[:-1]
            if not (isinstance(entries, list | tuple) and all(isinstance(each, dict) for each in entries)):
                yield f"{kind}: Give a list of dicts."
                continue
            for number, entry in enumerate(entries, 1):
                if not isinstance(name := entry.get("name"), str) or not name.strip():
                    yield f"The {noun} at position {number} has no name."
                    continue
                try:
                    if name in names[kind]:
                        raise ValueError(f"Two {kind} have this name.")
                    names[kind].add(name)
                    if kind == "folders" and (reason := why_misnamed(name, name in names["tools"])):
                        raise ValueError(reason)
                    self._add(kind, entry)
                except ValueError as error:
                    yield f"The {noun} {name}: {error}"

    def _add(self, kind: str, entry: Entry) -> None:
        _refuse_other_keys(entry, ["name", *_KEYS[kind]])
        keys = {"code": entry["name"]} | {key: entry.get(key) for key in _KEYS[kind]}
        if keys["limit_per_minute"] is None:
            del keys["limit_per_minute"]
        if kind == "tools":
            kind, keys = self._tool(keys)
        elif kind == "folders":
            keys = self._folder(keys)
        self.sections.setdefault(kind, []).append(keys)

    def _tool(self, keys: Entry) -> tuple[str, Entry]:
        if bool(keys["script"]) == (keys["remote"] is not None):
            has = "both" if keys["script"] else "neither"
            raise ValueError(f"Give exactly one of script and remote. It has {has}.")
        if not isinstance(keys["read_only"], bool | None):
            raise ValueError("read_only: Give True or False.")
        operation = {key: keys[key] for key in ("title", "meta", "output_schema") if keys[key] is not None}
        if keys["script"]:
            connection, operation["script"] = self._script_connection(), keys["script"]
        else:
            connection, remote = self._remote(keys["remote"], ["route", "connection", "function"])
            operation |= remote
        tool = {"name": keys["code"]} | {
            key: keys[key] for key in ("description", "limit_per_minute") if key in keys
        }
        schema = keys["input_schema"] or {"type": "object", "properties": {}}
        entry = {"code": keys["code"], "connection": connection, "operation": operation, "tool": tool}
        entry |= {"parameters": None, "input_schema": schema}
        stored = Definition.objects.filter(application__code=self._application, code=keys["code"]).first()
        if stored and stored.is_delivery == bool(keys["read_only"]):
            raise ValueError(
                f"It is stored as a {stored.get_type_display()}. To change read_only, delete that first."
            )
        if not keys["read_only"]:
            return "deliveries", entry | {"mode": "sync"}
        if isinstance(schema, dict) and not schema.get("properties"):
            raise ValueError("A read-only tool is a Collector, which needs at least one parameter.")
        return "collectors", entry | {"tool": tool | {"return_content": True}}

    def _folder(self, keys: Entry) -> Entry:
        if (remote := keys.pop("remote")) is None:
            if not keys["connection"]:
                raise ValueError("Give remote, or the connection that its documents come from.")
            return keys
        if keys["connection"] or keys["path"]:
            raise ValueError("With remote, give no connection or path beside it.")
        connection, remote = self._remote(remote, ["route", "connection"])
        return keys | {"connection": connection, "path": remote["route"]}

    def _remote(self, remote: Any, known: list[str]) -> tuple[str, Entry]:
        if not (isinstance(remote, dict) and remote.get("route")):
            raise ValueError('Its remote has no route. Give one, as in {"route": "/mcp"}.')
        _refuse_other_keys(remote, known)
        codes = [code for code, kind in self._connections.items() if kind == "remote"]
        if (code := remote.get("connection") or (codes[0] if len(codes) == 1 else None)) not in codes:
            if not codes:
                raise ValueError(f"{self._application} has no Connection of the kind remote. Add one first.")
            raise ValueError(f"Name the connection of its remote: one of {', '.join(codes)}.")
        return str(code), {key: value for key, value in remote.items() if key != "connection"}

    def _script_connection(self) -> str:
        codes = [code for code, kind in self._connections.items() if kind == "script"]
        if codes and _SCRIPTS["code"] not in codes:
            return codes[0]
        if _SCRIPTS["code"] not in self._connections:
            self._new_connections[:] = [_SCRIPTS]
        elif not codes:
            raise ValueError(f"{self._application} has no Connection of the kind script. Add one first.")
        return _SCRIPTS["code"]


def _refuse_other_keys(entry: Entry, known: list[str]) -> None:
    for key in entry:
        if key == "exposed":
            raise ValueError("A manifest cannot expose anything: use expose_tool or the admin.")
        if key not in known:
            raise ValueError(f"{key}: {no_such_key(str(key), known)}")
