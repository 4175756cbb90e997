"""SOAP 1.1 and 1.2 envelopes."""

from typing import Any, NamedTuple

from lxml import etree

from integrations import media, xml_data

SOAP_11 = "http://schemas.xmlsoap.org/soap/envelope/"
SOAP_12 = "http://www.w3.org/2003/05/soap-envelope"


class Fault(NamedTuple):
    code: str
    text: str
    detail: etree._Element | None

    @property
    def blames_server(self) -> bool:
        return self.code.partition(".")[0] in ("Server", "Receiver")

    def as_data(self) -> dict[str, Any]:
        detail = None if self.detail is None else xml_data.to_data(self.detail)
        return {"fault": {"code": self.code, "text": self.text, "detail": detail}}


def is_envelope(element: etree._Element) -> bool:
    return element.tag in (f"{{{SOAP_11}}}Envelope", f"{{{SOAP_12}}}Envelope")


def read_body(document: bytes, content_type: str) -> etree._Element:
    """The Body of an envelope. Raises ValueError, or LookupError for an unknown character set."""
    encoding = media.charset(content_type)
    envelope = media.parse_xml(document.decode(encoding) if encoding else document)
    body = envelope.find(f"{{{etree.QName(envelope).namespace}}}Body") if is_envelope(envelope) else None
    if body is None:
        raise ValueError("it is not a SOAP envelope with a Body")
    return body


def wrap(content: etree._Element, version: str) -> etree._Element:
    envelope = etree.Element(f"{{{version}}}Envelope", nsmap={"soap": version})
    etree.SubElement(envelope, f"{{{version}}}Body").append(content)
    return envelope


def add_header(envelope: etree._Element, entry: etree._Element) -> None:
    tag = f"{{{etree.QName(envelope).namespace}}}Header"
    if envelope.find(tag) is None:
        envelope.insert(0, etree.Element(tag))
    next(envelope.iterchildren(tag)).append(entry)


def fault_in(body: etree._Element) -> Fault | None:
    fault = body.find(f"{{{etree.QName(body).namespace}}}Fault")
    if fault is None:
        return None
    code = fault.findtext("{*}faultcode") or fault.findtext("{*}Code/{*}Value") or "Server"
    text = fault.findtext("{*}faultstring") or fault.findtext("{*}Reason/{*}Text") or ""
    detail = next(fault.iterchildren("{*}detail", "{*}Detail"), None)
    return Fault(code.strip().rpartition(":")[2], text.strip(), detail)
