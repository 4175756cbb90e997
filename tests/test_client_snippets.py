import json
import shlex

import pytest

from integrations.client_snippets import client_setup
from integrations.connectors.http.login import basic_token

ADDRESS = "https://hub.example.com/api/mcp/applications/MES"


def texts(base_url="https://hub.example.com/", **options):
    return {each.client: each.text for each in client_setup("MES", base_url, **options).snippets}


def test_each_client_gets_its_own_shape():
    found = texts(token="abc")
    remote = {"url": ADDRESS, "headers": {"Authorization": "Bearer abc"}}
    assert json.loads(found["Cursor"]) == {"mcpServers": {"cms-MES": remote}}
    assert json.loads(found["Claude Code (JSON)"]) == {"mcpServers": {"cms-MES": {"type": "http", **remote}}}
    assert json.loads(found["VS Code"]) == {"servers": {"cms-MES": {"type": "http", **remote}}}
    assert shlex.split(found["Claude Code"])[-4:] == [
        "cms-MES",
        ADDRESS,
        "--header",
        "Authorization: Bearer abc",
    ]


@pytest.mark.parametrize(("base_url", "plain"), [("http://hub:8000", True), ("https://hub", False)])
def test_claude_desktop_keeps_the_secret_out_of_its_arguments(base_url, plain):
    entry = json.loads(texts(base_url, token="abc")["Claude Desktop"])["mcpServers"]["cms-MES"]
    assert entry["env"] == {"CMS_AUTHORIZATION": "Bearer abc"}
    assert "Authorization:${CMS_AUTHORIZATION}" in entry["args"]
    assert ("--allow-http" in entry["args"]) is plain


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("api_key", "Bearer YOUR_API_KEY"),
        ("inbound", "Basic YOUR_BASIC_TOKEN"),
        ("mcp_token", "Bearer YOUR_MCP_TOKEN"),
    ],
)
def test_without_a_secret_every_snippet_has_a_placeholder(kind, value):
    assert all(value in text for text in texts(kind=kind).values())


def test_a_basic_token_is_name_and_password_in_base64():
    assert basic_token("erp", "secret") == "ZXJwOnNlY3JldA=="
