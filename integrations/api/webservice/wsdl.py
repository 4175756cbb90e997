"""The WSDL of an Application's Deliveries: WSDL 1.1, document/literal."""

import re
from collections.abc import Iterable
from typing import Any

from lxml import etree
from lxml.builder import ElementMaker

from integrations.api.webservice.shapes import JSON_TEXT, Shape, xml_name
from integrations.contracts import IDEMPOTENCY_KEY
from integrations.xml_data import as_text

BUSINESS_ERROR = "cms.BusinessError"  # no code holds a dot, so these names are free
RESPONSE_SUFFIX = ".Response"

_PREFIXES = {
    "wsdl": "http://schemas.xmlsoap.org/wsdl/",
    "soap": "http://schemas.xmlsoap.org/wsdl/soap/",
    "xs": "http://www.w3.org/2001/XMLSchema",
}
WSDL, SOAP, XS = (ElementMaker(namespace=each) for each in _PREFIXES.values())
_NUMBER_FACETS = {"minimum": "minInclusive", "maximum": "maxInclusive"}
_FACETS = {
    "string": {"minLength": "minLength", "maxLength": "maxLength"},
    "decimal": _NUMBER_FACETS,
    "integer": _NUMBER_FACETS,
}
_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def namespace_of(application_code: str) -> str:
    return f"urn:integration-cms:{application_code}"


def xml_text(text: str) -> str:
    return _NOT_XML.sub("\ufffd", text)


def document(application_code: str, address: str, operations: Iterable[tuple[str, str, Shape]]) -> bytes:
    """Each operation is a Delivery's code, its description and the shape of its contract."""
    namespace, name = namespace_of(application_code), xml_name(application_code)
    schema = XS.schema(
        _receipt_type(),
        XS.element(name=BUSINESS_ERROR, type="tns:Receipt"),
        targetNamespace=namespace,
        elementFormDefault="qualified",
    )
    messages = [_message(BUSINESS_ERROR)]
    port_type = WSDL.portType(name=f"{name}PortType")
    binding = WSDL.binding(
        SOAP.binding(style="document", transport="http://schemas.xmlsoap.org/soap/http"),
        name=f"{name}Binding",
        type=f"tns:{name}PortType",
    )
    for code, description, shape in operations:
        request, response = xml_name(code), xml_name(code) + RESPONSE_SUFFIX
        sequence = _sequence(shape)
        sequence.append(XS.element(name=IDEMPOTENCY_KEY, type="xs:string", minOccurs="0"))
        schema.append(XS.element(XS.complexType(sequence), name=request))
        schema.append(XS.element(name=response, type="tns:Receipt"))
        messages += [_message(request), _message(response)]
        port_type.append(
            WSDL.operation(
                WSDL.documentation(xml_text(description)),
                WSDL.input(message=f"tns:{request}"),
                WSDL.output(message=f"tns:{response}"),
                WSDL.fault(name="BusinessError", message=f"tns:{BUSINESS_ERROR}"),
                name=request,
            )
        )
        binding.append(
            WSDL.operation(
                SOAP.operation(soapAction=f"{namespace}:{code}"),
                WSDL.input(SOAP.body(use="literal")),
                WSDL.output(SOAP.body(use="literal")),
                WSDL.fault(SOAP.fault(name="BusinessError", use="literal"), name="BusinessError"),
                name=request,
            )
        )
    port = WSDL.port(SOAP.address(location=address), name=f"{name}Port", binding=f"tns:{name}Binding")
    root = ElementMaker(namespace=_PREFIXES["wsdl"], nsmap=_PREFIXES | {"tns": namespace}).definitions(
        WSDL.types(schema),
        *messages,
        port_type,
        binding,
        WSDL.service(port, name=name),
        targetNamespace=namespace,
    )
    return etree.tostring(root, xml_declaration=True, encoding="utf-8", pretty_print=True)


def _message(element: str) -> etree._Element:
    return WSDL.message(WSDL.part(name="parameters", element=f"tns:{element}"), name=element)


def _receipt_type() -> etree._Element:
    def text(name: str, least: str = "1") -> etree._Element:
        return XS.element(name=name, type="xs:string", minOccurs=least)

    response = XS.complexType(XS.sequence(text("status", "0"), text("body", "0")))
    fields = [text("message_id"), text("status"), text("situacao"), text("reason", "0")]
    return XS.complexType(
        XS.sequence(*fields, XS.element(response, name="response", minOccurs="0")), name="Receipt"
    )


def _sequence(shape: Shape) -> etree._Element:
    if shape.kind == "array":  # a list inside a list
        return XS.sequence(_element("item", shape, False))
    required = shape.schema.get("required", ())
    return XS.sequence(*(_element(name, member, name in required) for name, member in shape.members.items()))


def _element(name: str, shape: Shape, is_required: bool) -> etree._Element:
    element = XS.element(name=xml_name(name), minOccurs="1" if is_required else "0")
    notes = [shape.schema.get("description", "")]
    if shape.kind == "array":
        element.set("minOccurs", as_text(shape.schema.get("minItems", 0)) if is_required else "0")
        element.set("maxOccurs", as_text(shape.schema.get("maxItems", "unbounded")))
        shape = shape.members["item"]
    if shape.kind == JSON_TEXT:
        notes.append("Written as JSON.")
    if note := " ".join(filter(None, notes)):
        element.append(XS.annotation(XS.documentation(xml_text(note))))
    base = "xs:string" if shape.kind == JSON_TEXT else f"xs:{shape.kind}"
    if shape.members:
        element.append(XS.complexType(_sequence(shape)))
    elif facets := _facets(shape):
        element.append(XS.simpleType(XS.restriction(*facets, base=base)))
    else:
        element.set("type", base)
    return element


def _facets(shape: Shape) -> list[etree._Element]:
    if shape.kind not in _FACETS:
        return []
    found: list[tuple[str, Any]] = [
        ("enumeration", each) for each in shape.schema.get("enum", ()) if each is not None
    ]
    found += [(facet, shape.schema[key]) for key, facet in _FACETS[shape.kind].items() if key in shape.schema]
    return [
        XS(facet, value=xml_text(as_text(value)))
        for facet, value in found
        if shape.kind != "integer" or isinstance(value, int)
    ]
