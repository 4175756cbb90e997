"""An OpenAPI file, its operations and its references. Nothing outside the file is ever read."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from django.utils.translation import gettext as _

from integrations import exact_json
from integrations.openapi.names import code_from, marked
from integrations.packs import PackError, Problem
from integrations.packs.scalars import meaning
from integrations.packs.yaml_reading import read_yaml

MAX_BYTES = 32 * 1024 * 1024
MAX_OPERATIONS = 20_000
_METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace")
_STARTS_AS_JSON = re.compile(rb'(\xef\xbb\xbf)?\s*\{\s*"')


class Unsupported(ValueError):
    """Why one operation is left out."""


def text_of(value: Any) -> str:
    return "" if value is None else str(value).replace("\0", "").strip()


@dataclass
class Operation:
    method: str
    path: str
    declared: dict[str, Any]
    shared: dict[str, Any]  # what its path declares for every method
    code: str = ""

    def __str__(self) -> str:
        return f"{self.method} {self.path}"

    @property
    def summary(self) -> str:
        return text_of(self.declared.get("summary"))

    @property
    def tags(self) -> list[str]:
        tags = self.declared.get("tags")
        return [text_of(tag) for tag in tags] if isinstance(tags, list) else []

    @property
    def deprecated(self) -> bool:
        return self.declared.get("deprecated") is True

    @property
    def names(self) -> set[str]:
        """Each way an operator may pick it."""
        return {str(self), self.code, text_of(self.declared.get("operationId")) or self.code}


class Description:
    def __init__(self, text: str | bytes) -> None:
        """Raises PackError."""
        self.data = _read(text.encode() if isinstance(text, str) else text)
        info = self.data.get("info")
        self.title = text_of(info.get("title")) if isinstance(info, dict) else ""
        self.unreadable: dict[str, str] = {}  # paths whose operations cannot even be listed, and why
        self.operations = list(self._operations())
        if len(self.operations) > MAX_OPERATIONS:
            raise _refusal(_("The file has more than %d operations.") % MAX_OPERATIONS)
        uses = Counter(operation.code for operation in self.operations)
        for operation in self.operations:
            if uses[operation.code] > 1:
                operation.code = marked(operation.code, str(operation))

    def pick(self, names: set[str], tags: set[str]) -> list[Operation] | None:
        """None, for all of them, if nothing is asked for. Raises ValueError."""
        picked = [each for each in self.operations if names & each.names or tags & set(each.tags)]
        if unknown := (names | tags) - {name for each in picked for name in (*each.names, *each.tags)}:
            raise ValueError(_("The file has no operation or tag %s.") % ", ".join(sorted(unknown)))
        return picked or None

    def _operations(self) -> Iterator[Operation]:
        for path, item in self.data["paths"].items():
            if path.startswith("x-"):
                continue
            try:
                shared = self.resolve(item)
            except Unsupported as reason:
                self.unreadable[path] = str(reason)
                continue
            for method in (name for name in shared if name in _METHODS):
                try:
                    declared = self.resolve(shared[method])
                except Unsupported as reason:
                    self.unreadable[f"{method.upper()} {path}"] = str(reason)
                    continue
                code = code_from(text_of(declared.get("operationId"))) or code_from(f"{method} {path}")
                yield Operation(method.upper(), path, declared, shared, code)

    def resolve(self, value: Any) -> dict[str, Any]:
        """The object behind any chain of references; keys written beside a reference win."""
        for _hop in range(exact_json.MAX_DEPTH):
            if not isinstance(value, dict):
                raise Unsupported(_("It does not follow the OpenAPI specification."))
            if "$ref" not in value:
                return value
            target = self.follow(value["$ref"])
            beside = {key: inner for key, inner in value.items() if key != "$ref"}
            value = target | beside if isinstance(target, dict) else target
        raise Unsupported(_("Its references go round in a circle."))

    def follow(self, reference: Any) -> Any:
        if not str(reference).startswith("#/"):
            raise Unsupported(_("It refers to %s, outside this file. Bundle the files into one.") % reference)
        target: Any = self.data
        try:
            for step in unquote(reference).split("/")[1:]:
                key = step.replace("~1", "/").replace("~0", "~")
                target = target[int(key) if isinstance(target, list) else key]
        except (LookupError, ValueError, TypeError):
            raise Unsupported(_("It refers to %s, which is not in the file.") % reference) from None
        return target


def _read(text: bytes) -> dict[str, Any]:
    if len(text) > MAX_BYTES:
        raise _refusal(_("An OpenAPI file is at most %d MB.") % (MAX_BYTES >> 20))
    try:
        data = exact_json.loads(text) if _STARTS_AS_JSON.match(text) else read_yaml(text, meaning)
    except exact_json.InvalidJson as error:
        raise _refusal(_("This is not JSON: %s.") % error) from None
    if isinstance(data, dict) and "swagger" in data:
        raise _refusal(_("This is Swagger 2.0. Convert it to OpenAPI 3 first."))
    if not isinstance(data, dict) or not re.match(r"3\.[01]\b", str(data.get("openapi"))):
        raise _refusal(_("This is not an OpenAPI 3.0 or 3.1 file: its `openapi` key must give that version."))
    if not isinstance(data.get("paths"), dict) or not data["paths"]:
        raise _refusal(_("The file has no `paths`, so there is no operation to import."))
    return data


def _refusal(message: str) -> PackError:
    return PackError(Problem(message))
