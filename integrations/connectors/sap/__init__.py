"""SAP: a BAPI over stateful SOAP. See docs/connectors/sap.md."""
