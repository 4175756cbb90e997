import json

import pytest
from django.core.exceptions import ValidationError

from integrations.mcp_client import api
from tests import factories
from tests.contracts.strategies import assert_portable
from tests.mcp_client.using import on_server, said


def test_added_headers_are_sent_and_never_returned(link, warehouse):
    warehouse.accepts = lambda authorization: authorization == "Bearer only-the-caller-knows"
    with pytest.raises(api.WrongConfiguration, match="asks for a credential"):
        on_server(link, lambda server: server.validate())
    added = {"add_headers": lambda: {"Authorization": "Bearer only-the-caller-knows"}}
    on_server(link, lambda server: server.validate(), **added)
    assert (
        api.text_of(on_server(link, lambda server: server.call_tool("echo"), **added))
        == "You sent [redacted]"
    )


def test_an_address_with_no_server_behind_it_is_wrong_configuration(link):
    link.url += "x"
    with pytest.raises(api.WrongConfiguration, match="no MCP server answers"):
        said(factories.saved(link), "echo")


def test_a_remote_failure_says_whether_the_tool_may_have_run(link):
    for code, may_have_run in (("-32603", True), ("-32602", False)):
        with pytest.raises(api.RemoteFailure, match="jammed") as caught:
            said(link, "fail", how=code)
        assert caught.value.may_have_run == may_have_run


def test_frozen_writes_hold(link, warehouse):
    link.writes_frozen = True
    with pytest.raises(api.WrongConfiguration, match="frozen"):
        said(factories.saved(link), "goods.book", part="A1")
    assert not warehouse.calls


def test_function_tools_fit_both_apis_and_execute(link, warehouse):
    async def use(server):
        tools = {tool.name: tool for tool in await server.function_tools()}
        written = [("goods_book", '{"part": "A1"}'), ("goods_book", '{"part'), ("report", '{"line": 3}')]
        return tools, [await tools[name].execute(arguments) for name, arguments in written]

    tools, (booked, broken, report) = on_server(link, use)
    for tool in tools.values():
        assert_portable(json.loads(json.dumps(tool.for_responses))["parameters"])
    described = tools["goods_book"].for_chat_completions["function"]
    assert tools["goods_book"].for_responses == {"type": "function", "strict": False, **described}
    assert (booked, len(warehouse.booked)) == ("Booked A1.", 1)
    assert broken.startswith("Error: Nothing was sent")
    assert report.splitlines()[:4] == ["Line 3", "[image: image/png]", "[audio: audio/wav]", "Oiled"]


def test_every_page_is_listed_and_one_bad_schema_spoils_no_other_tool(link, warehouse):
    broken = {"name": "a", "inputSchema": {"type": "object", "properties": {"x": {"$ref": "#/nowhere"}}}}
    sound = {"name": "b", "inputSchema": {"type": "object", "properties": {"x": {"type": "string"}}}}
    warehouse.pages = {None: {"tools": [broken], "nextCursor": "2"}, "2": {"tools": [sound]}}
    tools = on_server(link, lambda server: server.function_tools())
    assert {tool.name: list(tool.parameters["properties"]) for tool in tools} == {"a": [], "b": ["x"]}


def test_a_list_that_never_ends_is_given_up(link, warehouse, monkeypatch):
    monkeypatch.setattr("integrations.mcp_client.session._MAX_PAGES", 3)
    warehouse.pages = {cursor: {"tools": [], "nextCursor": "more"} for cursor in (None, "more")}
    with pytest.raises(api.RemoteFailure, match="3 pages"):
        on_server(link, lambda server: server.validate())


def test_names_that_openai_would_confuse_are_told_apart():
    assert api.free_name("a.b", {"a_b", "a_b_2"}) == "a_b_3"
    assert len(api.free_name("x" * 128, {"x" * 64})) <= 64


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"headers": {"Authorization": "Bearer x"}}, "A secret goes in an Outbound Credential"),
        ({"headers": {"X-Plant": "a\r\nX-Other: b"}}, "one line"),
        ({"oauth2": {"extra_parameters": {"state": "x"}}}, "sets state itself"),
        ({"oauth2": {"authorization_url": "javascript:alert(1)"}}, "Give an address"),
        ({"oauth2": {"scope": "read"}}, "need an Outbound Credential"),
    ],
)
def test_bad_settings_are_refused_with_their_cause(db, warehouse, settings, cause):
    with pytest.raises(ValidationError, match=cause):
        factories.connection(warehouse.url, kind="mcp", settings=settings)
