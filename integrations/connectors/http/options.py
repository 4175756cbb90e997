"""What an operator declares about an HTTP Connection and its operations."""

import re
from functools import cached_property
from typing import Annotated, Literal, Self

from django.utils.translation import gettext as _
from lxml import etree
from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, field_validator, model_validator

from integrations.connectors.base import Options
from integrations.connectors.http.base import WebSettings
from integrations.connectors.name_templates import PLACEHOLDER
from integrations.connectors.outbound.http import url_text
from integrations.xml_data import as_text

_TOKEN = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
_SECRET_HEADERS = {"authorization", "proxy-authorization"}
_OWN_HEADERS = {
    *("host", "content-length", "content-type", "transfer-encoding", "connection", "upgrade", "expect"),
    *("accept-encoding", "idempotency-key", "user-agent"),
}


def check_header_name(name: str) -> None:
    if not _TOKEN.fullmatch(name):
        raise ValueError(f"{name!r} is not a header name.")
    if name.lower() in _SECRET_HEADERS:
        raise ValueError(_("%s holds a secret: use an Outbound Credential.") % name)
    if name.lower() in _OWN_HEADERS:
        raise ValueError(f"The hub sets the header {name} itself.")


def _check_headers(headers: dict[str, str]) -> dict[str, str]:
    for name, value in headers.items():
        check_header_name(name)
        if not value.isprintable():
            raise ValueError(f"The header {name} must be one line of text.")
    return headers


def _check_path(path: str) -> str:
    if re.match(r"[A-Za-z]+://", path):
        raise ValueError("Give only the path, such as /orders: the host is the Connection's.")
    if re.search(r"[{}#]", PLACEHOLDER.sub("", path)):
        raise ValueError("A path takes arguments as {alias}, and no other brace or #.")
    return path


Text = Annotated[str, BeforeValidator(as_text)]  # YAML reads `page: 1` as a number
Headers = Annotated[dict[str, Text], AfterValidator(_check_headers)]
Path = Annotated[str, AfterValidator(_check_path)]


class HttpSettings(WebSettings):
    headers: Headers = Field({}, title="Headers", description="Sent with every request. Not for secrets.")
    test_path: Path = Field(
        "", title="Test path", description='A path that "Test connection" reads, to prove the credential.'
    )


class Placement(Options):
    """Where one argument goes, in OpenAPI's terms."""

    model_config = ConfigDict(populate_by_name=True)

    place: Literal["query", "header", "body"] | None = Field(None, alias="in", title="In")
    name: str = Field("", title="Sent as", description="Its name on the wire, if that is not its alias.")
    style: Literal["form", "spaceDelimited", "pipeDelimited", "deepObject", "json"] = Field(
        "form", title="Style", description="How a list or an object is written in a query or a form."
    )
    explode: bool = Field(True, title="Explode", description="With the style form: repeat the name.")


class Operation(Options):
    method: str = Field("POST", title="Method", description="GET, POST, PUT, PATCH, DELETE or any other.")
    path: Path = Field("", title="Path", description="Follows the address. {alias} takes an argument.")
    query: dict[str, Text] = Field({}, title="Query", description="Fixed values, or {alias}.")
    headers: Headers = Field({}, title="Headers", description="Fixed values, or {alias}. Not for secrets.")
    arguments: dict[str, Placement] = Field(
        {},
        title="Placement of arguments",
        description="By alias: for an argument that goes elsewhere, or under another name.",
    )
    body_argument: str = Field("", title="Body argument", description="This one argument is the whole body.")
    xml_root: str = Field("request", title="XML root", description="The root element of an XML body.")
    xml_namespace: str = Field("", title="XML namespace", description="The namespace of an XML body.")
    reply_format: Literal["auto", "json", "xml", "form", "text"] = Field(
        "auto", title="Reply format", description="With auto, the reply's Content-Type decides."
    )
    xml_lists: list[str] = Field(
        [], title="XML lists", description="Elements of the reply that are a list even when they occur once."
    )

    @field_validator("method")
    @classmethod
    def _is_method(cls, method: str) -> str:
        if not _TOKEN.fullmatch(method) or method.upper() in ("CONNECT", "TRACE"):
            raise ValueError("Give a method such as GET or POST. CONNECT and TRACE are not allowed.")
        return method.upper()

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        etree.Element(etree.QName(self.xml_namespace or None, self.xml_root))
        for alias, placement in self.arguments.items():
            if placement.place == "header":
                check_header_name(placement.name or alias)
            elif placement.place == "body" and self.body_argument:
                raise ValueError(f"{alias} cannot go in the body, which is all {self.body_argument}.")
        return self

    @cached_property
    def path_parts(self) -> list[str]:
        """Escaped text and aliases, in turn."""
        path = self.path if self.path[:1] in ("", "/", "?") else f"/{self.path}"
        return [part if index % 2 else url_text(part) for index, part in enumerate(PLACEHOLDER.split(path))]

    @cached_property
    def placeholders(self) -> frozenset[str]:
        templates = " ".join([self.path, *self.query.values(), *self.headers.values()])
        return frozenset(PLACEHOLDER.findall(templates))

    @cached_property
    def used(self) -> frozenset[str]:
        """Arguments that have a place already, and so do not also go to the default one."""
        return frozenset(filter(None, [*self.placeholders, self.body_argument]))

    @cached_property
    def takes_body(self) -> bool:
        return self.method not in ("GET", "HEAD", "DELETE", "OPTIONS")

    def is_in_body(self, alias: str) -> bool:
        """Whether the argument goes there, and nowhere else."""
        if alias in self.placeholders:
            return False
        if alias in self.arguments and (place := self.arguments[alias].place):
            return place == "body"
        return alias == self.body_argument if self.body_argument else self.takes_body


class CollectorOperation(Operation):
    method: str = Field("GET", title="Method", description="GET, or POST where the system reads that way.")
