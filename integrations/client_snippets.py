"""How to point an MCP client at an Application. Each client wants its own shape of configuration."""

import shlex
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _

from integrations import exact_json

PLACEHOLDERS = {"api_key": "YOUR_API_KEY", "inbound": "YOUR_BASIC_TOKEN", "mcp_token": "YOUR_MCP_TOKEN"}


@dataclass(frozen=True)
class Snippet:
    client: str
    place: str  # where the text goes
    text: str


@dataclass(frozen=True)
class ClientSetup:
    address: str
    header: str
    snippets: list[Snippet]


def mcp_address(base_url: str, application_code: str) -> str:
    """With no code, the configuration server's."""
    return f"{base_url.rstrip('/')}/api/mcp" + (application_code and f"/applications/{application_code}")


def client_setup(
    application_code: str, base_url: str, kind: str = "api_key", token: str | None = None
) -> ClientSetup:
    """`kind` is a Credential's. `token` follows Bearer or Basic in the header; without it, a placeholder."""
    address, server = mcp_address(base_url, application_code), f"cms-{application_code or 'configuration'}"
    authorization = f"{'Basic' if kind == 'inbound' else 'Bearer'} {token or PLACEHOLDERS[kind]}"
    header = f"Authorization: {authorization}"
    remote = {"url": address, "headers": {"Authorization": authorization}}
    typed = {"type": "http", **remote}
    command = shlex.join(["claude", "mcp", "add", "--transport", "http", server, address, "--header", header])
    # Claude Desktop starts local commands only, and on Windows splits an argument at its spaces.
    bridge = ["-y", "mcp-remote", address, "--header", "Authorization:${CMS_AUTHORIZATION}"]
    if address.startswith("http://"):
        bridge.append("--allow-http")
    local = {"command": "npx", "args": bridge, "env": {"CMS_AUTHORIZATION": authorization}}

    def in_file(client: str, file: str, key: str, entry: dict[str, Any]) -> Snippet:
        return Snippet(client, _("Add it to %s") % file, exact_json.pretty({key: {server: entry}}))

    snippets = [
        in_file("Cursor", "~/.cursor/mcp.json", "mcpServers", remote),
        Snippet("Claude Code", _("Run it in a terminal"), command),
        in_file("Claude Code (JSON)", ".mcp.json", "mcpServers", typed),
        in_file("VS Code", ".vscode/mcp.json", "servers", typed),
        in_file("Claude Desktop", "claude_desktop_config.json", "mcpServers", local),
    ]
    return ClientSetup(address, header, snippets)
