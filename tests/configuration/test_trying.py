"""Testing a Connection and previewing a request are no way to make a system act."""

import socket

from audit.log import TERMINAL
from audit.models import AuditEntry
from integrations import editing
from integrations.models import Message, OutboundCredential
from tests import factories
from tests.configuration.agent import Agent, engineer, new_delivery, pack


def test_a_draft_connection_is_sent_not_one_byte(agent):
    with socket.create_server(("127.0.0.1", 0)) as system:
        url = f"http://127.0.0.1:{system.getsockname()[1]}"
        draft = {"code": "api", "kind": "http", "url": url, "test_path": "/relay?on=1"}
        agent("apply_pack", pack=pack(connections=[draft]))
        assert agent("test_connection", application="MES", connection="api")["ok"]
        system.settimeout(30)
        with system.accept()[0] as caller:
            assert caller.recv(1) == b""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        agent(
            "apply_pack",
            pack=pack(connections=[draft | {"url": f"http://127.0.0.1:{closed.getsockname()[1]}"}]),
        )
        assert "refused" in agent("test_connection", application="MES", connection="api")["failure"]
    entries = AuditEntry.objects.filter(action="connection_tested")
    assert list(entries.values_list("actor", "via")) == [("ana", "mcp")] * 2


def test_a_persons_connection_is_tested_in_full_until_an_agent_changes_it(agent, destination):
    factories.connection(destination.url, settings={"test_path": "/health"})
    assert agent("test_connection", application="MES", connection="api")["ok"]
    agent("apply_pack", pack=pack(connections=[{"code": "api", "test_path": "/relay?on=1"}]))
    assert "nothing was sent" in agent("test_connection", application="MES", connection="api")["note"]
    assert [request.path for request in destination.received] == ["/health"]


def test_a_test_tells_no_secret_and_needs_the_right_and_an_application_that_is_online(
    hub, agent, destination
):
    login = factories.saved(
        OutboundCredential(name="mes", kind="bearer", secret="s3cret", hosts=["127.0.0.1"])
    )
    link = factories.connection(destination.url, credential=login, settings={"test_path": "/health"})
    destination.answers("s3cret is wrong", status=401)
    place = {"application": "MES", "connection": "api"}
    answer = agent("test_connection", **place)
    assert "401" in answer["failure"]
    assert "s3cret" not in str(answer)
    viewer = Agent(hub, engineer("bo", without=["change_connection"]))
    assert viewer("test_connection", **place)["error"] == "forbidden"
    link.application.offline = True
    editing.save(TERMINAL, link.application)
    assert agent("test_connection", **place)["error"] == "offline"
    assert len(destination.received) == 1


def test_a_preview_runs_the_transformer_in_its_sandbox_and_sends_nothing(agent, destination, link, tmp_path):
    def previewed(script, **arguments):
        entry = new_delivery(
            parameters=[{"alias": "order", "required": True}], transformer={"script": script}
        )
        assert agent("apply_pack", pack=pack(deliveries=[entry]))["outcome"] == "applied"
        return agent("preview_request", application="MES", definition="NEW", arguments=arguments)

    request = previewed("{'id': input['order']}", order="A1")["request"]
    assert (request["url"], request["body"]) == (f"{destination.url}/new", '{"id":"A1"}')
    assert previewed("{}")["error"] == "invalid_arguments"
    mark = tmp_path / "mark"
    assert previewed(f"open({str(mark)!r}, 'w').write('x')", order="A1")["error"] == "unsendable"
    assert not (mark.exists() or destination.received or Message.objects.exists())


def test_a_draft_takes_no_call(hub, agent, destination, link):
    key = factories.api_key()
    agent("apply_pack", pack=pack(deliveries=[new_delivery(mode="sync")]))
    assert hub.deliver(key, "NEW", {}).status >= 400
    assert not (destination.received or Message.objects.exists())
