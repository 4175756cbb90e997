"""The table of connector kinds. A driver is imported when its kind is first used."""

from functools import cache

from django.utils.module_loading import import_string

from integrations.connectors.base import Connector

KINDS: dict[str, str] = {
    "http": "integrations.connectors.http.connector.HttpConnector",
    "sql": "integrations.connectors.sql.connector.SqlConnector",
    "opcua": "integrations.connectors.opcua.connector.OpcUaConnector",
    "modbus": "integrations.connectors.modbus.connector.ModbusConnector",
    "soap": "integrations.connectors.soap.connector.SoapConnector",
    "sap": "integrations.connectors.sap.connector.SapConnector",
    "pi": "integrations.connectors.pi.connector.PiConnector",
    "script": "integrations.connectors.script.ScriptConnector",
    "remote": "integrations.connectors.remote.RemoteConnector",
    "mcp": "integrations.mcp_client.connector.McpConnector",
    "mqtt": "integrations.connectors.mqtt.connector.MqttConnector",
    "sparkplug": "integrations.connectors.sparkplug.connector.SparkplugConnector",
    "file": "integrations.connectors.files.connector.FileConnector",
    "workflow": "integrations.workflows.connector.WorkflowConnector",
}


@cache
def connector_class(kind: str) -> type[Connector]:
    return import_string(KINDS[kind])
