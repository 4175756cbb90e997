"""Deliveries as SOAP operations. See docs/webservice.md."""
