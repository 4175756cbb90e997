import re
from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from audit.log import TERMINAL
from audit.models import AuditEntry
from integrations import editing
from integrations.contracts import Contract
from integrations.models import Definition, HubSettings, Message, ToolUsage
from mcp_server.admin import contract, servers
from tests import factories
from tests.admin.suite import PageSuite, get_without_writing

pytestmark = pytest.mark.django_db

SCREEN = reverse("admin:mcp_servers")
VIEW, SWITCH, USE = "view_mcp_servers", "switch_mcp_tools", "use_mcp_tools"


def of_tool(name, tool):
    return reverse(f"admin:mcp_tool{name}", args=[tool.pk])


def names(response):
    return re.findall(r'data-name="(\w+)"', response.text)


def is_exposed(tool):
    return Definition.objects.get(pk=tool.pk).exposed


class TestMcpServers(PageSuite):
    url = SCREEN
    permissions = (VIEW, SWITCH, USE)

    def make(self, interface, name):
        link = factories.connection(application=interface.application.code)
        destination = factories.delivery(link, "DESTINATION")
        tool = factories.collector(link, name, tool=True, forward_to=[destination.pk])
        ToolUsage.objects.create(definition=tool, caller="credential:1", calls=1, last_used_at=timezone.now())
        return tool

    @pytest.mark.parametrize(
        ("reach", "statuses"), [("no", [403, 403]), ("partial", [200, 404]), ("full", [200, 200])]
    )
    def test_each_dialog_follows_the_users_reach(self, client, rows, reach, statuses):
        self.sign_in(client, reach)
        for name in ("", "_usage", "_switch"):
            assert [get_without_writing(client, of_tool(name, tool)).status_code for tool in rows] == statuses
        for tool, status in zip(rows, statuses, strict=True):
            more = get_without_writing(client, reverse("admin:mcp_server_rows", args=[tool.application_id]))
            assert bool(names(more)) == (status == 200)
            if status != 200:
                assert client.post(of_tool("_try", tool)).status_code == status
            client.post(of_tool("_switch", tool), {"to": "off"})
            assert is_exposed(tool) == (status != 200)

    def test_seeing_a_tool_is_not_switching_or_calling_it(self, client, rows):
        viewer = factories.user("viewer", [VIEW])
        viewer.groups.add(*factories.user("elsewhere", [SWITCH, USE], [self.outside]).groups.all())
        client.force_login(viewer)
        assert of_tool("_switch", rows[0]) not in client.get(SCREEN).text
        assert client.post(of_tool("_switch", rows[0]), {"to": "off"}).status_code == 403
        assert client.post(of_tool("_try", rows[0])).status_code == 403
        assert client.get(of_tool("_try", rows[1])).status_code == 405


@pytest.fixture
def plant():
    mes, erp = factories.connection(), factories.connection(application="ERP")
    factories.delivery(mes, "NO_TOOL")
    return {
        "get": factories.collector(mes, tool=True, tool_description="Finds a work order."),
        "create": factories.delivery(mes, tool_name="create_order", tool_description="Opens one."),
        "stock": factories.collector(erp, "STOCK", within="WAREHOUSE", tool=True),
    }


def test_the_short_address_leads_here_and_the_empty_screen_says_what_to_do(admin_client):
    assert "Expose as MCP tool" in admin_client.get("/mcp-servers", follow=True).text


@pytest.mark.parametrize(
    ("query", "found", "opened"),
    [
        ("", ["stock", "get_order"], False),
        ("show=disabled", ["create_order"], True),
        ("show=all", ["stock", "create_order", "get_order"], False),
        ("application=ERP", ["stock"], True),
        ("application=ERP&application=MES", ["stock", "get_order"], False),
        ("q=WORK+finds", ["get_order"], True),
        ("q=warehouse", ["stock"], True),
        ("q=e", ["stock", "get_order"], True),
    ],
)
def test_filters_and_search(admin_client, plant, query, found, opened):
    response = admin_client.get(f"{SCREEN}?{query}")
    assert names(response) == found
    assert {block.is_open for block in response.context["blocks"]} == {opened}


def test_rows_come_a_page_at_a_time(admin_client, plant, monkeypatch):
    monkeypatch.setattr(servers, "PAGE_SIZE", 1)
    blocks = admin_client.get(SCREEN, {"show": "all"}).context["blocks"]
    assert [(len(block.rows), block.has_more) for block in blocks] == [(1, False), (0, True)]
    more = reverse("admin:mcp_server_rows", args=[blocks[1].id])
    first, last = (admin_client.get(more, {"show": "all", "after": name}) for name in ("", "create_order"))
    assert (names(first), "data-more" in first.text) == (["create_order"], True)
    assert (names(last), "data-more" in last.text) == (["get_order"], False)


def test_counters_add_up_over_credentials(admin_client, plant):
    for age, name in enumerate(["latest", "earlier", "earliest"]):
        ToolUsage.objects.create(
            definition=plant["get"],
            caller=name,
            caller_name=name,
            calls=10,
            failures=1,
            last_used_at=timezone.now() - timedelta(hours=age),
            last_failed=age == 0,
        )
    block = admin_client.get(SCREEN).context["blocks"][1]
    assert (block.enabled, block.disabled, block.calls) == (1, 1, 30)
    usage = block.rows[0].usage
    assert (usage.calls, usage.failures, usage.last_caller, usage.others) == (30, 3, "latest", 2)
    assert usage.last_failed
    assert "earliest" in admin_client.get(of_tool("_usage", plant["get"])).text


def test_it_says_why_agents_cannot_see_a_tool(admin_client, plant):
    def screen():
        return admin_client.get(SCREEN, {"application": "ERP"}).text

    factories.api_key("writer", access="write")
    assert "No credential may read" in screen()
    factories.api_key("reader", access="read")
    assert "Not visible to the AI" not in screen() and "switched off" not in screen()
    plant["stock"].active = False
    factories.saved(plant["stock"])
    factories.saved(HubSettings(integration_server_enabled=False))
    assert "The Definition is inactive." in screen() and "server is switched off" in screen()


def test_the_switch_has_the_forms_validation_and_history(admin_client, plant):
    tool = plant["create"]
    response = admin_client.post(of_tool("_switch", tool) + "?show=all", {"to": "on"})
    assert response.url == f"{SCREEN}?show=all"
    assert is_exposed(tool) and tool.history.first().history_user.username == "admin"
    assert AuditEntry.objects.first().action == "tool_exposed"

    tool.tool_description = ""
    editing.save(TERMINAL, tool)
    refused = admin_client.post(of_tool("_switch", tool), {"to": "on"}, follow=True)
    assert "Description for the AI: An exposed tool needs this." in refused.text
    assert not is_exposed(tool)


def test_an_equipment_write_is_switched_on_only_after_its_warning(admin_client, plant):
    tool, url = plant["create"], of_tool("_switch", plant["create"])
    assert "equipment_write_confirmed" not in admin_client.get(url).text
    tool.equipment_write = True
    factories.saved(tool)
    admin_client.post(url, {"to": "on"})
    assert not is_exposed(tool)
    assert "An agent will be able to trigger it" in admin_client.get(url).text
    admin_client.post(url, {"to": "on", "equipment_write_confirmed": "yes"})
    assert is_exposed(tool)


def test_the_contract_lists_nested_parameters_with_their_rules():
    line = {"type": "object", "fields": [{"alias": "units", "type": "integer", "required": True, "min": 1}]}
    parameters = [
        {"alias": "plant", "values": ["A", "B"], "default": "A", "description": "Where."},
        {"alias": "lines", "type": "list", "max": 9, "items": line},
    ]
    assert list(contract.parameter_lines(Contract.from_parameters(parameters).schema)) == [
        ("plant", "string", False, "A", "one of A, B", "Where."),
        ("lines", "array (object)", False, "", "length ≤\u00a09", ""),
        ("lines[].units", "integer", True, "", "≥\u00a01", ""),
    ]


def test_a_schema_that_refers_to_itself_many_times_is_listed_in_part():
    schema = {"type": "object", "properties": {f"child{number}": {"$ref": "#"} for number in range(40)}}
    assert len(list(contract.parameter_lines(schema))) == 40


@pytest.mark.django_db(transaction=True)
def test_trying_a_script_tool_shows_its_own_content_and_links_its_message(admin_client):
    link = factories.connection("", kind="script")
    tool = factories.delivery(link, tool=True, mode="sync", parameters=[], operation={"script": "'Hello'"})
    text = admin_client.post(of_tool("_try", tool)).text
    assert "Hello" in text and ">Done<" in text
    assert reverse("admin:integrations_message_change", args=[Message.objects.get().uid]) in text

    factories.saved(HubSettings(integration_server_enabled=False))
    assert "switched off" in admin_client.post(of_tool("_try", tool)).text
    assert Message.objects.count() == 1
