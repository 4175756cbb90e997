import asyncio
from collections.abc import AsyncIterator
from typing import Any, ClassVar, Literal
from urllib.parse import urlsplit

from lxml import etree
from pydantic import Field, field_validator
from zeep.wsse import UsernameToken

from integrations import media
from integrations.connectors.base import MULTILINE, Endpoint, Job, Options, Request, Traits
from integrations.connectors.failures import Business, Failure, Offline, Permanent, Reply, Unknown, Unsendable
from integrations.connectors.http import bodies
from integrations.connectors.http.base import (
    TEMPORARY_STATUSES,
    WebConnector,
    WebSettings,
    failure_of,
    unreadable,
)
from integrations.connectors.http.request import join
from integrations.connectors.named_values import object_of
from integrations.connectors.outbound.http import HttpClient, absolute
from integrations.connectors.outbound.link import Response
from integrations.connectors.soap import envelope as soap_envelope
from integrations.connectors.soap.wsdl import Call, Service
from integrations.connectors.written_size import check_written_size


class WsdlSettings(WebSettings):
    wsdl_url: str = Field("", title="WSDL address", description="Empty means the address with ?wsdl.")
    wsdl: str = Field(
        "",
        title="WSDL",
        description="Its text, if the service does not publish it.",
        json_schema_extra=MULTILINE,
    )
    port: str = Field("", title="Port", description="A port of the WSDL. Empty means its first SOAP port.")

    @field_validator("wsdl_url")
    @classmethod
    def _is_address(cls, url: str) -> str:
        if url:
            SoapConnector.check_url(url)
        return url

    @field_validator("wsdl")
    @classmethod
    def _is_xml(cls, wsdl: str) -> str:
        if wsdl:
            media.parse_xml(wsdl.strip())
        return wsdl


class SoapSettings(WsdlSettings):
    ws_security: Literal["none", "text", "digest"] = Field(
        "none",
        title="WS-Security",
        description="Send the user and password as a UsernameToken, not as Basic.",
    )


class Operation(Options):
    name: str = Field(min_length=1, title="Operation", description="Its name in the WSDL.")
    headers: dict[str, Any] = Field({}, title="SOAP headers", description="By part name. Not for secrets.")


class CollectorOperation(Operation):
    only_reads: bool = Field(True, title="Only reads", description="Calling it changes nothing.")


class SoapConnector(WebConnector):
    label = "SOAP"
    example_url = "https://lims.example.com/services/Samples"
    login_kinds = (*WebConnector.login_kinds, "password")
    Settings: ClassVar[type[Options]] = SoapSettings
    DeliveryOperation: ClassVar[type[Options]] = Operation
    CollectorOperation: ClassVar[type[Options]] = CollectorOperation

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        settings, login = endpoint.settings, endpoint.login
        self.address = self.located(endpoint.url, settings)
        wsdl_url = settings.wsdl_url or join(endpoint.url, "", ["wsdl"])
        self._wsdl_url = self.located(wsdl_url, settings)
        self._wsdl_client = HttpClient(wsdl_url, settings.ca_certificate, endpoint.certificate)
        self._service: Service | None = None
        self._loading: asyncio.Task[Service | Failure] | None = None
        self._username_token = None
        if (
            login
            and login.kind in ("basic", "password")
            and getattr(settings, "ws_security", "none") != "none"
        ):
            self.login_header = {}
            self._username_token = UsernameToken(
                login.username, login.secret, use_digest=settings.ws_security == "digest"
            )

    @classmethod
    def located(cls, url: str, settings: Any) -> str:
        return absolute(url)

    @classmethod
    def addresses(cls, url: str, settings: Any) -> list[str]:
        return [url, settings.wsdl_url] if settings.wsdl_url else [url]

    @classmethod
    def traits(cls, operation: Any) -> Traits:
        reads = getattr(operation, "only_reads", False)
        return Traits(idempotent=reads, read_only=reads)

    @classmethod
    def prepare(cls, job: Job, url: str, settings: Any) -> Request:
        request = {"url": cls.located(url, settings), "operation": job.operation.name}
        if job.body is not None and media.family(job.content_type) == "xml":
            try:
                media.parse_xml(job.body)
            except ValueError as error:
                raise Unsendable(f"The body is not XML: {error}.") from None
            return request | {"body": job.body}
        check_written_size(arguments := object_of(job))
        return request | {"arguments": arguments, "headers": job.operation.headers}

    async def send(self, request: Request, message_id: str) -> Reply:
        deadline = self.deadline()
        call = (await self.service(deadline)).call(request["operation"])
        text = request.get("body")
        if text is None:
            envelope = call.envelope(request["arguments"], request["headers"], self.address)
        elif not soap_envelope.is_envelope(envelope := media.parse_xml(text)):
            envelope, text = soap_envelope.wrap(envelope, call.version), None
        if self._username_token:
            self._username_token.apply(envelope, {})
            text = None
        headers = call.http_headers(etree.QName(envelope).namespace or "") | {"Idempotency-Key": message_id}
        body = etree.tostring(envelope, encoding="utf-8") if text is None else text.encode()
        return self.reply_of(call, await self.exchange("POST", request["url"], headers, body, deadline))

    def reply_of(self, call: Call, response: Response) -> Reply:
        status = response.status
        content = response.body or b""
        try:
            body = soap_envelope.read_body(content, response.header(b"content-type"))
        except (ValueError, LookupError) as error:
            if status >= 300:
                raise failure_of(response, Reply(bodies.read(content, "text/plain"), status)) from None
            if response.body == b"" and (call.is_one_way or status in (202, 204)):
                return Reply(None, status)
            raise unreadable(
                response, False, "" if response.body is None else f"is not SOAP: {error}"
            ) from None
        fault = soap_envelope.fault_in(body)
        if not fault:
            if status >= 300:
                raise failure_of(response, Reply(None, status))
            return Reply(call.result(body), status)
        reply = Reply(fault.as_data(), status)
        if status in TEMPORARY_STATUSES:
            raise failure_of(response, reply, fault.text)
        if fault.detail is not None and any(entry.tag in call.declared_faults for entry in fault.detail):
            raise Business(fault.text or "The service refused it.", reply)
        kind = Unknown if fault.blames_server else Permanent
        raise kind(f"The service answered with a {fault.code} Fault: {fault.text}", reply)

    async def service(self, deadline: float, *, afresh: bool = False) -> Service:
        """Calls that race share one reading of the WSDL."""
        if self._service and not afresh:
            return self._service
        if not self._loading or self._loading.done():
            self._loading = asyncio.create_task(self._load(deadline))
        outcome = await asyncio.shield(self._loading)
        if isinstance(outcome, Failure):
            raise Offline(outcome.detail)
        self._service = outcome
        return outcome

    async def _load(self, deadline: float) -> Service | Failure:
        loop = asyncio.get_running_loop()

        def fetch(url: str) -> bytes:
            return asyncio.run_coroutine_threadsafe(self._document(url, deadline), loop).result(
                self.endpoint.timeout + 1
            )

        try:
            return await asyncio.to_thread(Service, self._wsdl_url, self.endpoint.settings.port, fetch)
        except Failure as failure:
            return failure

    async def _document(self, url: str, deadline: float) -> bytes:
        if url == self._wsdl_url and self.endpoint.settings.wsdl:
            return etree.tostring(media.parse_xml(self.endpoint.settings.wsdl.strip()))
        url = absolute(url)
        client = next((each for each in (self.client, self._wsdl_client) if each.serves(url)), None)
        if not client:
            where = urlsplit(url).netloc or "a file"
            raise Offline(f"It imports from {where}, which is neither the service's host nor the WSDL's.")
        response = await self.exchange("GET", url, {}, None, deadline, client)
        if response.status != 200:
            raise Offline(f"{client.peer} answered HTTP {response.status}.")
        if response.body is None:
            raise unreadable(response, True)
        return response.body

    async def check(self) -> AsyncIterator[str]:
        async for step in super().check():
            yield step
        yield "Read the WSDL"
        await self.service(self.deadline(), afresh=True)

    async def close(self) -> None:
        await super().close()
        self._wsdl_client.close()
