"""A folder's documents, as one caller may see them now. Nothing here is cached."""

import posixpath
import uuid
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import quote

import msgspec
from pydantic import AliasChoices, BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from integrations.connectors import remote
from integrations.connectors.failures import Failure, Permanent
from integrations.connectors.http import request as http_request
from integrations.connectors.outbound.http import url_text
from integrations.connectors.script import compiled
from integrations.secrecy.scan import Scanner
from mcp_server import uris
from mcp_server.models import ResourceFolder
from mcp_server.offers.contents import contents_of, guessed_type
from mcp_server.offers.entries import without_blanks

if TYPE_CHECKING:
    from mcp_server.integration.server import IntegrationServer


class Document(BaseModel):
    """Any other key is ignored, so a listing cannot say where a document comes from."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: str = Field(min_length=1, max_length=500)
    name: str = Field(min_length=1, max_length=500)
    mime_type: Annotated[str, Field(max_length=200, pattern="^[ -~]*$")] | None = Field(
        None, validation_alias=AliasChoices("mime_type", "mimeType")
    )
    size: int | None = Field(None, ge=0)

    @property
    def media_type(self) -> str:
        return self.mime_type or guessed_type(self.name)


_DOCUMENTS = TypeAdapter(list[Document])


class Folder:
    """Its methods raise a Failure or a ScriptError."""

    def __init__(self, server: "IntegrationServer", row: ResourceFolder) -> None:
        catalogue = server.catalogue
        self.row, self.link = row, catalogue.links[row.connection_id]
        self.kind, self.url = self.link.connection.kind, self.link.connection.url
        self.catalogue, self.caller = catalogue, server.caller.identity
        self.application = server.application.code
        self.left_out = 0

    async def documents(self) -> dict[str, Document]:
        if self.row.script:
            script = compiled(self.row.script)
            inputs: dict[str, Any] = {"caller": self.caller, "application": self.application}
            if "documents" in script.names:
                inputs["documents"] = await self._own_listing()
            listing = await script.run(inputs)
        else:
            listing = await self._own_listing()
        if not isinstance(listing, list):
            raise Permanent(f"The listing of {self.row.code} is not a list.")
        self.left_out = max(len(listing) - self.row.max_entries, 0)
        try:
            return {each.id: each for each in _DOCUMENTS.validate_python(listing[: self.row.max_entries])}
        except ValidationError as invalid:
            (number, *key), cause = invalid.errors()[0]["loc"], invalid.errors()[0]["msg"]
            place = ", ".join([f"entry {int(number) + 1}", *map(str, key)])
            raise Permanent(f"The listing of {self.row.code} cannot be used: {place}: {cause}.") from None

    async def entries(self) -> list[dict[str, Any]]:
        entries = [
            {"uri": uris.document_uri(self.row.code, each.id), "name": each.name, "mimeType": each.media_type}
            | without_blanks({"size": each.size})
            for each in (await self.documents()).values()
        ]
        return self.catalogue.agent_scanner.clean(self._own_scanner.clean(entries))

    async def read(self, uri: str, document_id: str) -> msgspec.Raw | None:
        if (document := (await self.documents()).get(document_id)) is None:
            return None
        limit = self.row.max_document_bytes
        data = await self._download(document.id, limit) if (document.size or 0) <= limit else None
        if data is None:
            raise Permanent(f"The document is larger than this folder's limit of {limit:,} bytes.")
        scanners = (self._own_scanner, self.catalogue.agent_scanner)
        return await contents_of(uri, document.media_type, data, *scanners)

    @property
    def _own_scanner(self) -> Scanner:
        return self.link.scanner(self.catalogue.scanner)

    async def _own_listing(self) -> Any:
        if self.kind == "remote":
            return await self._ask("call", self._remote_request({}), uuid.uuid4().hex)
        if self.kind == "file":
            sizes = await self._ask("sizes_in", self.row.path.strip("/"))
            return [{"id": name, "name": name, "size": sizes[name]} for name in sorted(sizes)]
        return []

    async def _download(self, document_id: str, limit: int) -> bytes | None:
        if self.kind == "remote":
            request = self._remote_request({"id": document_id})
            return await self._ask("document", request, uuid.uuid4().hex, limit)
        if "\0" in document_id or {"", ".", ".."} & set(document_id.replace("\\", "/").split("/")):
            raise Permanent("The document's id would lead out of its folder.")
        if self.kind == "file":
            return await self._ask("download", posixpath.join(self.row.path.strip("/"), document_id), limit)
        path = quote(document_id, safe="").join(map(url_text, f"/{self.row.path.lstrip('/')}".split("{id}")))
        url = http_request.join(self.url, path, [])
        return await self._ask("download", url, self.link.settings.headers, limit)

    def _remote_request(self, arguments: dict[str, str]) -> Any:
        row = self.row
        return remote.request_for(self.url, self.link.settings, row.path, row.code, arguments, self.caller)

    async def _ask(self, method: str, *arguments: Any) -> Any:
        try:
            with self.link as connector:
                return await getattr(connector, method)(*arguments)
        except Failure as failure:
            raise Permanent(self._own_scanner.clean_text(failure.detail)) from None
