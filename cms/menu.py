"""The admin's menu: one line a screen."""

from typing import Any, NamedTuple

from django.http import HttpRequest
from django.urls import reverse
from django.utils.translation import gettext_lazy as _


class Entry(NamedTuple):
    title: Any
    icon: str  # a Material Symbol
    url_name: str
    permissions: tuple[str, ...] = ()  # any one shows the entry; with none, everyone sees it


def rows(title: Any, icon: str, model: str, app: str = "integrations") -> Entry:
    return Entry(title, icon, f"{app}_{model}_changelist", (f"{app}.view_{model}", f"{app}.change_{model}"))


MENU: list[tuple[Any, list[Entry]]] = [
    (
        None,
        [
            Entry(_("Dashboard"), "space_dashboard", "index"),
        ],
    ),
    (
        _("Integration Config"),
        [
            rows(_("Applications"), "apps", "application"),
            rows(_("Interfaces"), "account_tree", "interface"),
            rows(_("Connections"), "cable", "connection"),
            rows(_("Deliveries"), "upload", "delivery"),
            rows(_("Collectors"), "download", "collector"),
            rows(_("Triggers"), "schedule", "trigger"),
            rows(_("Workflows"), "schema", "workflow"),
            rows(_("Resources"), "description", "resource", app="mcp_server"),
            rows(_("Resource folders"), "folder_open", "resourcefolder", app="mcp_server"),
            rows(_("Prompts"), "chat", "prompt", app="mcp_server"),
            Entry(_("MCP Servers"), "dns", "mcp_servers", ("integrations.view_mcp_servers",)),
            Entry(_("Playground"), "science", "playground", ("integrations.use_mcp_tools",)),
            Entry(_("Packs"), "package_2", "packs", ("integrations.view_application",)),
            Entry(_("Import OpenAPI"), "api", "import_openapi", ("integrations.add_delivery",)),
        ],
    ),
    (
        None,
        [
            rows(_("Messages"), "mail", "message"),
            rows(_("Workflow instances"), "pending_actions", "workflowinstance"),
            Entry(_("Approvals"), "approval", "approvals", ("integrations.approve_message",)),
            rows(_("Proposals"), "rate_review", "proposal"),
        ],
    ),
    (
        _("Security"),
        [
            rows(_("API Keys"), "key", "apikey"),
            rows(_("Inbound Credentials"), "login", "inboundcredential"),
            rows(_("Outbound Credentials"), "lock", "outboundcredential"),
            rows(_("MCP tokens"), "token", "mcptoken"),
            rows(_("Users"), "person", "user", app="auth"),
            rows(_("Roles"), "group", "role"),
            rows(_("Audit Log"), "fact_check", "auditentry", app="audit"),
        ],
    ),
    (
        None,
        [
            rows(_("Settings"), "settings", "hubsettings"),
        ],
    ),
]


def menu_for(request: HttpRequest) -> list[dict[str, Any]]:
    groups: list[dict[str, Any]] = []
    for title, entries in MENU:
        items = [_item(request, entry) for entry in entries if _may_see(request, entry)]
        if items:
            groups.append({"title": title, "items": items, "separator": bool(groups)})
    return groups


def _may_see(request: HttpRequest, entry: Entry) -> bool:
    return not entry.permissions or any(map(request.user.has_perm, entry.permissions))


def _item(request: HttpRequest, entry: Entry) -> dict[str, Any]:
    link = reverse(f"admin:{entry.url_name}")
    active = request.path == link if entry.url_name == "index" else request.path.startswith(link)
    return {"title": entry.title, "icon": entry.icon, "link": link, "active": active, "has_permission": True}
