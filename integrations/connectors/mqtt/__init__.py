"""MQTT. See docs/connectors/mqtt.md."""
