from integrations.models.alert import SentAlert
from integrations.models.application import Application, Interface
from integrations.models.collector_state import CollectorState
from integrations.models.connection import Connection, Outage
from integrations.models.credential import ApiKey, Credential, InboundCredential, McpToken
from integrations.models.definition import Collector, Definition, Delivery
from integrations.models.hub_settings import HubSettings, Installation
from integrations.models.message import Attempt, Message, Origin, Status
from integrations.models.oauth import OAuthGrant, OAuthSignIn
from integrations.models.outbound_credential import OutboundCredential
from integrations.models.proposal import Proposal
from integrations.models.role import Role
from integrations.models.trigger import Trigger, TriggerClock
from integrations.models.usage import ToolUsage, Traffic
from integrations.models.workflow import Workflow, WorkflowInstance, WorkflowStep

__all__ = [
    "ApiKey",
    "Application",
    "Attempt",
    "Collector",
    "CollectorState",
    "Connection",
    "Credential",
    "Definition",
    "Delivery",
    "HubSettings",
    "InboundCredential",
    "Installation",
    "Interface",
    "McpToken",
    "Message",
    "OAuthGrant",
    "OAuthSignIn",
    "Origin",
    "Outage",
    "OutboundCredential",
    "Proposal",
    "Role",
    "SentAlert",
    "Status",
    "ToolUsage",
    "Traffic",
    "Trigger",
    "TriggerClock",
    "Workflow",
    "WorkflowInstance",
    "WorkflowStep",
]
