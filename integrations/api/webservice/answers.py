"""A receipt or a refusal as a SOAP answer. Whatever is not done or on its way is a Fault."""

from collections.abc import Sequence
from typing import Any

from lxml import etree

from integrations import exact_json, xml_data
from integrations.api.http import Answer
from integrations.api.webservice.wsdl import BUSINESS_ERROR, RESPONSE_SUFFIX, xml_text
from integrations.connectors.soap.envelope import SOAP_11, SOAP_12, wrap
from integrations.models.message import PENDING
from integrations.pipeline.receipts import Receipt

FAILURE = "cms.Failure"
_CONTENT_TYPES = {SOAP_11: b"text/xml; charset=utf-8", SOAP_12: b"application/soap+xml; charset=utf-8"}


def of_receipt(receipt: Receipt, operation: etree.QName, version: str) -> Answer:
    row, fields = receipt.row, receipt.fields()

    def element(name: str) -> etree._Element:
        namespaces: Any = {None: operation.namespace}
        return xml_data.fill(
            etree.Element(etree.QName(operation.namespace, name), nsmap=namespaces), _as_texts(fields)
        )

    if row.status == "done" or row.status in PENDING:
        return _answer(200, element(operation.localname + RESPONSE_SUFFIX), version)
    return fault(
        version,
        fields["situacao"],
        blames_server=row.status == "error" and row.reason not in ("rejected", "unsendable"),
        detail=element(BUSINESS_ERROR if row.status == "business_error" else FAILURE),
    )


def fault(
    version: str,
    text: str,
    *,
    blames_server: bool = False,
    detail: etree._Element | None = None,
    status: int | None = None,
    headers: Sequence[tuple[bytes, bytes]] = (),
) -> Answer:
    element = etree.Element(f"{{{version}}}Fault", nsmap={"soap": version})
    if version == SOAP_11:
        etree.SubElement(element, "faultcode").text = "soap:Server" if blames_server else "soap:Client"
        etree.SubElement(element, "faultstring").text = xml_text(text)
    else:
        code = "soap:Receiver" if blames_server else "soap:Sender"
        xml_data.fill(element, {"Code": {"Value": code}, "Reason": {"Text": xml_text(text)}})
        element[1][0].set("{http://www.w3.org/XML/1998/namespace}lang", "en")
    if detail is not None:
        etree.SubElement(element, "detail" if version == SOAP_11 else f"{{{version}}}Detail").append(detail)
    usual_status = 400 if version == SOAP_12 and not blames_server else 500
    return _answer(status or usual_status, element, version, headers)


def _answer(
    status: int, content: etree._Element, version: str, headers: Sequence[tuple[bytes, bytes]] = ()
) -> Answer:
    body = etree.tostring(wrap(content, version), xml_declaration=True, encoding="utf-8")
    return Answer(status, body, headers, _CONTENT_TYPES[version])


def _as_texts(fields: dict[str, Any]) -> dict[str, Any]:
    """In the WSDL's order. The destination's reply has no schema, so its body travels as JSON."""
    texts: dict[str, Any] = {
        name: xml_text(fields[name])
        for name in ("message_id", "status", "situacao", "reason")
        if name in fields
    }
    if response := fields.get("response"):
        status = {"status": xml_text(str(response["status"]))} if "status" in response else {}
        texts["response"] = status | {"body": xml_text(exact_json.dumps(response["body"]))}
    return texts
