"""OPC UA. See docs/connectors/opcua.md."""
