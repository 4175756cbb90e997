"""The table of connector kinds. A driver is imported when its kind is first used."""

from functools import cache

from django.utils.module_loading import import_string

from integrations.connectors.base import Connector

KINDS: dict[str, str] = {
    "http": "integrations.connectors.http.HttpConnector",
    "sql": "integrations.connectors.sql.connector.SqlConnector",
    "opcua": "integrations.connectors.opcua.connector.OpcUaConnector",
    "modbus": "integrations.connectors.modbus.connector.ModbusConnector",
    "soap": "integrations.connectors.soap.SoapConnector",
    "sap": "integrations.connectors.sap.SapConnector",
    "pi": "integrations.connectors.pi.PiConnector",
    "script": "integrations.connectors.script.ScriptConnector",
    "remote": "integrations.connectors.remote.RemoteConnector",
    "mcp": "integrations.mcp_client.connector.McpConnector",
    "mqtt": "integrations.connectors.mqtt.MqttConnector",
    "sparkplug": "integrations.connectors.sparkplug.SparkplugConnector",
    "file": "integrations.connectors.file.FileConnector",
    "workflow": "integrations.workflows.connector.WorkflowConnector",
}


@cache
def connector_class(kind: str) -> type[Connector]:
    return import_string(KINDS[kind])
