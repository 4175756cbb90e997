from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from lxml import etree
from pydantic import Field

from integrations.connectors.base import Job, Options, Request, Traits
from integrations.connectors.failures import Business, Failure, Offline, Permanent, Reply, Temporary, Unknown
from integrations.connectors.http.options import Text
from integrations.connectors.http.request import join
from integrations.connectors.named_values import object_of
from integrations.connectors.sap import values as sap_values
from integrations.connectors.soap import envelope as soap_envelope
from integrations.connectors.soap.connector import SoapConnector, WsdlSettings
from integrations.connectors.soap.values import fields_of
from integrations.connectors.soap.wsdl import Call, Service
from integrations.connectors.written_size import check_written_size

SESSION_FEATURE = "http://www.sap.com/webas/630/soap/features/session/"
CONTEXT_COOKIE = "sap-contextid"
COMMIT, ROLLBACK = "BAPI_TRANSACTION_COMMIT", "BAPI_TRANSACTION_ROLLBACK"


class SapSettings(WsdlSettings):
    client: Text = Field("", pattern=r"^(\d{3})?$", title="Client", description="Three digits, such as 100.")
    language: str = Field("", pattern=r"^[A-Za-z0-9]{0,2}$", title="Language", description="Such as EN.")


class CollectorOperation(Options):
    function: str = Field(min_length=1, title="Function", description="Such as BAPI_MATERIAL_GET_DETAIL.")


class DeliveryOperation(CollectorOperation):
    commit: bool = Field(True, title="Commit", description="Commit in the same SAP session, or roll back.")


class Session:
    """The cookies of one message's calls. No other message ever sees them."""

    def __init__(self, connector: "SapConnector", url: str, deadline: float) -> None:
        self._connector, self._url, self._deadline = connector, url, deadline
        self._cookies: dict[str, str] = {}

    @property
    def context(self) -> str | None:
        context = unquote(self._cookies.get(CONTEXT_COOKIE, ""))
        return None if context in ("", "0") else context

    async def invoke(self, call: Call, arguments: dict[str, Any], keep_open: bool | None) -> Reply:
        """`keep_open` is None for a call that needs no session."""
        envelope = call.envelope(sap_values.parameters(arguments, call.input_type), {}, self._url)
        if keep_open is not None:
            feature = etree.Element(f"{{{SESSION_FEATURE}}}Session", nsmap={"sapsess": SESSION_FEATURE})
            etree.SubElement(feature, "enableSession").text = str(keep_open).lower()
            soap_envelope.add_header(envelope, feature)
        headers = call.http_headers(call.version)
        if self._cookies:
            headers["Cookie"] = "; ".join(f"{name}={value}" for name, value in self._cookies.items())
        body = etree.tostring(envelope, encoding="utf-8")
        response = await self._connector.exchange("POST", self._url, headers, body, self._deadline)
        for cookie in response.header(b"set-cookie").splitlines():
            name, _, value = cookie.partition(";")[0].partition("=")
            self._cookies[name.strip()] = value.strip()
        reply = self._connector.reply_of(call, response)
        reply.body = sap_values.from_abap(reply.body)
        if errors := sap_values.errors_in(reply.body):
            raise Business("; ".join(dict.fromkeys(errors)), reply)
        return reply


class SapConnector(SoapConnector):
    label = "SAP BAPI"
    example_url = "https://sap.example.com:44300/sap/bc/srt/rfc/sap/zhub/100/zhub/binding"
    Settings = SapSettings
    DeliveryOperation = DeliveryOperation
    CollectorOperation = CollectorOperation

    @classmethod
    def located(cls, url: str, settings: SapSettings) -> str:
        logon = {"sap-client": settings.client, "sap-language": settings.language}
        return join(
            url, "", [f"{name}={value}" for name, value in logon.items() if value and f"{name}=" not in url]
        )

    @classmethod
    def traits(cls, operation: Any) -> Traits:
        if isinstance(operation, DeliveryOperation):
            return Traits(equipment_write=operation.commit)
        return Traits(idempotent=True, read_only=True)

    @classmethod
    def prepare(cls, job: Job, url: str, settings: SapSettings) -> Request:
        check_written_size(arguments := object_of(job))
        return {
            "url": cls.located(url, settings),
            "function": job.operation.function,
            "arguments": arguments,
            "commit": getattr(job.operation, "commit", False),
        }

    async def send(self, request: Request, message_id: str) -> Reply:
        deadline = self.deadline()
        service = await self.service(deadline)
        call, session = _function(service, request["function"]), Session(self, request["url"], deadline)
        if not request["commit"]:
            return await session.invoke(call, request["arguments"], None)
        commit, rollback = _function(service, COMMIT), _function(service, ROLLBACK)
        try:
            reply = await session.invoke(call, request["arguments"], keep_open=True)
        except Failure:
            if session.context:
                with suppress(Failure):  # SAP also drops the work when the session times out
                    await session.invoke(rollback, {}, keep_open=False)
            raise
        await _commit(session, commit, reply)
        return reply


async def _commit(session: Session, commit: Call, reply: Reply) -> None:
    """A commit in another session succeeds too, and saves nothing: hence the checks before and after."""
    context = session.context
    if not context:
        raise Permanent(
            "SAP kept no session open, so nothing was committed. "
            "Switch on session-oriented communication in the service's definition."
        )
    wait = {name: "X" for name in fields_of(commit.input_type) if name.upper() == "WAIT"}
    try:
        await session.invoke(commit, wait, keep_open=False)
    except Unknown as failure:
        raise Unknown(f"SAP did not confirm the commit. {failure.detail}", reply) from None
    except Failure as failure:  # the BAPI's reply is withheld: its document number now names nothing
        kind = Temporary if isinstance(failure, Offline) else type(failure)
        raise kind(
            f"SAP did not commit. {failure.detail}", failure.reply, retry_after=failure.retry_after
        ) from None
    if session.context not in (None, context):
        raise Unknown("SAP ran the commit in another session, so the work was probably lost.", reply)


def _function(service: Service, name: str) -> Call:
    """A service made with name mapping spells BAPI_TRANSACTION_COMMIT as BapiTransactionCommit."""
    mapped = name.replace("_", "").upper()
    spellings = (each for each in service.operations if each.upper() == mapped)
    return service.call(name if name in service.operations else next(spellings, name))
