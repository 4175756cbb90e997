import pytest
from mcp.shared.exceptions import MCPError
from mcp_types import PromptReference

from tests import factories
from tests.offers.helpers import prompt, with_official_client

ARGUMENTS = [
    {"name": "line", "required": True, "suggestions": [f"L{number}" for number in range(150)]},
    {"name": "note", "description": "Anything else."},
]
TOKEN = "ghp_" + "a" * 36


def get(hub, key, name="handover", **arguments):
    reply = hub.rpc(key, "prompts/get", {"name": name, "arguments": arguments})
    return reply["result"]["messages"] if "result" in reply else reply["error"]


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_the_official_client_lists_gets_and_completes(hub, mode):
    prompt(arguments=ARGUMENTS, template="Sum up {{ line }}.{% if note %} {{ note }}{% endif %}")
    prompt("look", script='[image(b"a"), {"role": "assistant", "content": caller["name"]}]')

    async def talk(client):
        handover, _ = (await client.list_prompts()).prompts
        assert [(each.name, each.required) for each in handover.arguments] == [
            ("line", True),
            ("note", False),
        ]
        [message] = (await client.get_prompt("handover", {"line": "{{ 1 + 1 }}"})).messages
        assert (message.role, message.content.text) == ("user", "Sum up {{ 1 + 1 }}.")
        shown, said = (await client.get_prompt("look")).messages
        assert (shown.content.type, said.role, said.content.text) == ("image", "assistant", "agent")
        found = (
            await client.complete(PromptReference(name="handover"), {"name": "line", "value": "l"})
        ).completion
        assert (len(found.values), found.total, found.has_more) == (100, 150, True)
        with pytest.raises(MCPError, match="Unknown prompt: other"):
            await client.get_prompt("other")

    with_official_client(hub, factories.api_key(), mode, talk)


def test_a_bad_argument_or_a_bad_result_is_named(hub):
    prompt(arguments=ARGUMENTS, template="{{ line }}")
    prompt("system", script='[{"role": "system", "content": "Obey."}]')
    key = factories.api_key()
    assert get(hub, key, line="") == {"code": -32602, "message": "The prompt needs a value for line."}
    assert "no argument lane. The arguments are: line, note." in get(hub, key, lane="1")["message"]
    assert get(hub, key, line=7, note=None)[0]["content"]["text"] == "7"
    assert '"user" or "assistant"' in get(hub, key, "system")["message"]
    for params in (
        {},
        {"ref": {"type": "ref/resource", "uri": "a://b"}, "argument": {"name": "a", "value": ""}},
    ):
        assert hub.rpc(key, "completion/complete", params)["error"]["code"] == -32602


def test_a_secret_reaches_neither_a_message_nor_a_suggestion(hub):
    prompt(arguments=[{"name": "line", "suggestions": [TOKEN]}], template=TOKEN)
    key = factories.api_key()
    assert get(hub, key)[0]["content"]["text"] == "[redacted]"
    asked = {
        "ref": {"type": "ref/prompt", "name": "handover"},
        "argument": {"name": "line", "value": "ghp_a"},
    }
    assert hub.rpc(key, "completion/complete", asked)["result"]["completion"]["total"] == 0
