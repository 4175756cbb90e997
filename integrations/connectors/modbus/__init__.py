"""Modbus TCP. See docs/connectors/modbus.md."""
