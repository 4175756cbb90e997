"""SOAP: an operation from a WSDL. See docs/connectors/soap.md."""
