"""Starts each MCP server that the hub is compared with, on the same 50 tools and the same destination."""

import json
import secrets
import shutil
import subprocess
import sys
import urllib.request
from dataclasses import dataclass

from benchmarks import plant
from benchmarks.harness import Installation, Process
from benchmarks.peers.environment import installed
from tests.programs import free_port


@dataclass
class Contender:
    name: str
    process: Process
    url: str
    key: str = ""
    tool: str = "tool_7"
    modern: bool = True


def sdk(site: Installation, destination: str) -> Contender:
    process = site.module("benchmarks.peers.python_server", "sdk", destination, plant.TOOLS)
    return Contender("Python SDK", process, f"{process.url}/mcp")


def fastmcp(site: Installation, destination: str) -> Contender:
    python, port = installed("fastmcp", "fastmcp", "aiohttp", "uvloop", "httptools") / "python", free_port()
    command = [python, "-m", "benchmarks.peers.python_server", port, "fastmcp", destination, plant.TOOLS]
    process = site.start(command, port, site.environment | {"FASTMCP_CHECK_FOR_UPDATES": "off"})
    return Contender("FastMCP", process, f"{process.url}/mcp")


def toolbox(site: Installation, destination: str) -> Contender:
    parameters = [
        {"name": each["alias"], "type": each["type"], "description": each["alias"]}
        | ({"default": each["default"]} if "default" in each else {})
        for each in plant.PARAMETERS
    ]
    tool = {
        "kind": "http",
        "source": "mes",
        "method": "POST",
        "path": "/orders",
        "description": plant.DESCRIPTION,
        "headers": {"Content-Type": "application/json"},
        "requestBody": '{"order": {{json .order}}, "quantity": {{.quantity}}, "line": {{json .line}}}',
        "bodyParams": parameters,
    }
    source = {"kind": "http", "baseUrl": destination, "allowPrivateNetworks": True}
    tools = {f"tool_{number}": tool for number in range(plant.TOOLS)}
    (path := site.folder / "toolbox.yaml").write_text(
        json.dumps({"sources": {"mes": source}, "tools": tools})
    )
    # The binary itself: its launcher would hide its memory and outlive a kill.
    home, port = installed("toolbox", "toolbox-server").parent, free_port()
    binary = max((each for each in home.glob("lib/*/*/toolbox_server/**/*") if each.is_file()), key=_size)
    options = ["--config", path, "--port", port, "--disable-version-check", "--log-level", "WARN"]
    process = site.start([binary, *options], port)
    return Contender("MCP Toolbox", process, f"{process.url}/mcp")


def _size(path):
    return path.stat().st_size


def contextforge(site: Installation, destination: str) -> Contender | None:
    """With its authentication on and its rate limits off. It needs Python 3.12."""
    if not (interpreter := sys.executable if sys.version_info >= (3, 12) else shutil.which("python3.12")):
        print("ContextForge is left out: there is no python3.12 on the PATH.", file=sys.stderr)
        return None
    python = installed("contextforge", "mcp-contextforge-gateway", python=interpreter) / "python"
    port, secret = free_port(), secrets.token_urlsafe(48)
    environment = site.environment | {
        "DATABASE_URL": f"sqlite:///{site.folder}/contextforge.db",
        **dict.fromkeys(["JWT_SECRET_KEY", "AUTH_ENCRYPTION_SECRET"], secret),
        **dict.fromkeys(["BASIC_AUTH_PASSWORD", "PLATFORM_ADMIN_PASSWORD", "DEFAULT_USER_PASSWORD"], secret),
        "SSRF_ALLOW_LOCALHOST": "true",
        "SSRF_ALLOW_PRIVATE_NETWORKS": "true",
        "LOG_LEVEL": "ERROR",
        "RATE_LIMITING_ENABLED": "false",
        "TOOL_RATE_LIMIT": "100000000",
        "CACHE_TYPE": "memory",
    }
    del environment["REDIS_URL"]
    serve = ["-m", "uvicorn", "mcpgateway.main:app", "--port", port, "--log-level", "warning"]
    process = site.start([python, *serve], port, environment)
    issue = [python, "-m", "mcpgateway.utils.create_jwt_token", "--username", "admin@example.com", "--admin"]
    issued = subprocess.run(
        issue, env=environment, cwd=site.folder, capture_output=True, text=True, check=True
    )
    key = issued.stdout.split()[-1]
    schema = {
        "type": "object",
        "properties": {each["alias"]: {"type": each["type"]} for each in plant.PARAMETERS},
    }
    for number in range(plant.TOOLS):
        tool = {"name": f"tool_{number}", "description": plant.DESCRIPTION, "url": f"{destination}/orders"}
        tool |= {"integration_type": "REST", "request_type": "POST", "input_schema": schema}
        headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
        request = urllib.request.Request(f"{process.url}/tools", json.dumps({"tool": tool}).encode(), headers)
        urllib.request.urlopen(request).close()
    return Contender("ContextForge", process, f"{process.url}/mcp/", key, "tool-7")


PEERS = {each.__name__: each for each in (sdk, fastmcp, toolbox, contextforge)}
