"""A service's WSDL, read by zeep. zeep fetches nothing itself: every document comes through the fence."""

from collections.abc import Callable
from typing import Any

from lxml import etree
from zeep import Settings
from zeep.exceptions import Error as ZeepError
from zeep.wsa import WsAddressingPlugin
from zeep.wsdl import Document
from zeep.wsdl.bindings.soap import SoapBinding

from integrations import xml_data
from integrations.connectors.failures import Failure, Offline, Permanent
from integrations.connectors.soap import envelope as soap_envelope
from integrations.connectors.soap.values import conform, spell

_MAX_DOCUMENTS = 200


class _Loader:
    """What zeep asks of a transport while it reads a WSDL."""

    def __init__(self, fetch: Callable[[str], bytes]) -> None:
        self._fetch = fetch
        self._count = 0

    def load(self, url: str) -> bytes:
        self._count += 1
        if self._count > _MAX_DOCUMENTS:
            raise Offline(f"It imports more than {_MAX_DOCUMENTS} documents.")
        return self._fetch(url)


class Service:
    def __init__(self, url: str, port: str, fetch: Callable[[str], bytes]) -> None:
        """Blocks. Raises Offline: without its WSDL nothing can be sent to a service."""
        try:
            document = Document(url, _Loader(fetch), settings=Settings(forbid_dtd=True))  # type: ignore[arg-type]
        except Failure as failure:
            raise Offline(f"The WSDL could not be fetched. {failure.detail}") from None
        except Exception as error:  # zeep meets a malformed document with whatever error comes first
            raise Offline(f"The WSDL could not be read: {str(error)[:200]}") from None
        ports = {
            name: each.binding
            for service in document.services.values()
            for name, each in service.ports.items()
        }
        bindings = {name: binding for name, binding in ports.items() if isinstance(binding, SoapBinding)}
        if not bindings or (port and port not in bindings):
            raise Offline(
                f"The WSDL has no SOAP port {port}".rstrip() + f". It has: {', '.join(ports) or 'none'}."
            )
        self._binding: Any = bindings[port] if port else next(iter(bindings.values()))
        self.operations = {name: Call(self._binding, each) for name, each in self._binding.all().items()}

    def call(self, name: str) -> "Call":
        if name not in self.operations:
            raise Permanent(f"The WSDL has no operation {name}. It has: {', '.join(self.operations)}.")
        return self.operations[name]


class Call:
    """One operation: how its request is written and its reply read."""

    def __init__(self, binding: Any, operation: Any) -> None:
        self._operation = operation
        self.version = binding.nsmap["soap-env"]
        self.input_type = getattr(operation.input.body, "type", None)
        self._output = getattr(operation.output, "body", None)
        self.output_type = getattr(self._output, "type", None)
        self.is_one_way = operation.abstract.output_message is None
        self.declared_faults = {
            str(part.element.qname)
            for message in operation.abstract.fault_messages.values()
            for part in message.parts.values()
            if part.element is not None
        }

    def http_headers(self, version: str) -> dict[str, str]:
        action = self._operation.soapaction or ""
        if version == soap_envelope.SOAP_11:
            return {"Content-Type": "text/xml; charset=utf-8", "SOAPAction": f'"{action}"'}
        return {
            "Content-Type": "application/soap+xml; charset=utf-8" + (f'; action="{action}"' if action else "")
        }

    def envelope(self, arguments: dict[str, Any], headers: dict[str, Any], address: str) -> etree._Element:
        try:
            if "_soapheaders" in arguments or (arguments and self.input_type is None):
                raise ValueError(f"it does not take {', '.join(arguments)}")
            values = spell(arguments, self.input_type)
            envelope = self._operation.create(**values, _soapheaders=spell(headers, None) or None).content
        except (ZeepError, TypeError, ValueError, LookupError, AttributeError, AssertionError) as error:
            raise Permanent(f"The input does not fit {self._operation.name} in the WSDL: {error}") from None
        if self._operation.abstract.wsa_action:
            WsAddressingPlugin().egress(envelope, {}, self._operation, {"address": address})
        return envelope

    def result(self, body: etree._Element) -> Any:
        has_several_parts = self._output is not None and self._output.qname == body.tag
        content = body if has_several_parts else next(body.iterchildren(etree.Element), None)
        return None if content is None else conform(xml_data.to_data(content), self.output_type)
