"""Small WSDL documents for the simulated SOAP services."""

from aiohttp import web

SOAP_11 = "http://schemas.xmlsoap.org/soap/envelope/"


def fields(**types):
    """A sequence. A type ending in ? is optional, and one ending in * repeats."""
    occurs = {"?": 'minOccurs="0"', "*": 'minOccurs="0" maxOccurs="unbounded"'}
    elements = "".join(
        f'<xs:element name="{name}" type="{kind.rstrip("?*")}" {occurs.get(kind[-1], "")}/>'
        for name, kind in types.items()
    )
    return f"<xs:sequence>{elements}</xs:sequence>"


def schema(namespace, types, elements, form="qualified"):
    return (
        f'<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema" xmlns:t="{namespace}" '
        f'targetNamespace="{namespace}" elementFormDefault="{form}">'
        + "".join(f'<xs:complexType name="{name}">{inner}</xs:complexType>' for name, inner in types.items())
        + "".join(
            f'<xs:element name="{name}"><xs:complexType>{inner}</xs:complexType></xs:element>'
            for name, inner in elements.items()
        )
        + "</xs:schema>"
    )


def wsdl(namespace, types, operations, fault=None):
    """Document/literal, with the ports Soap11 and Soap12, at an address that no client should believe."""
    names = [*operations, *(f"{name}Response" for name in operations), *([fault] if fault else [])]
    declared = f'<fault name="{fault}" message="t:{fault}"/>' if fault else ""
    text = "".join(f'<message name="{name}"><part name="p" element="t:{name}"/></message>' for name in names)
    text += '<portType name="Type">'
    for name in operations:
        text += f'<operation name="{name}"><input message="t:{name}"/><output message="t:{name}Response"/>'
        text += f"{declared}</operation>"
    text += "</portType>"
    ports = ""
    for soap in ("Soap11", "Soap12"):
        text += f'<binding name="{soap}" type="t:Type">'
        text += f'<{soap}:binding style="document" transport="http://schemas.xmlsoap.org/soap/http"/>'
        for name in operations:
            text += f'<operation name="{name}"><{soap}:operation soapAction="urn:{name}"/>'
            text += (
                f'<input><{soap}:body use="literal"/></input><output><{soap}:body use="literal"/></output>'
            )
            text += "</operation>"
        text += "</binding>"
        ports += f'<port name="{soap}" binding="t:{soap}"><{soap}:address location="unused"/></port>'
    return (
        f'<definitions xmlns="http://schemas.xmlsoap.org/wsdl/" targetNamespace="{namespace}" '
        f'xmlns:t="{namespace}" xmlns:Soap11="http://schemas.xmlsoap.org/wsdl/soap/" '
        f'xmlns:Soap12="http://schemas.xmlsoap.org/wsdl/soap12/"><types>{types}</types>{text}'
        f'<service name="Service">{ports}</service></definitions>'
    )


def answer(content, status=200, version=SOAP_11):
    text = f'<s:Envelope xmlns:s="{version}"><s:Body>{content}</s:Body></s:Envelope>'
    return web.Response(text=text, status=status, content_type="text/xml")


def fault(code, text, detail=""):
    content = f"<faultcode>s:{code}</faultcode><faultstring>{text}</faultstring><detail>{detail}</detail>"
    return answer(f"<s:Fault>{content}</s:Fault>", 500)
