"""An import never leaves a tool on that does something other than what a person exposed."""

import pytest

from audit.log import TERMINAL, Actor
from audit.models import AuditEntry
from integrations.packs import PackError, ToolsWouldChange, export_pack, import_pack
from tests import factories
from tests.packs.samples import PLANT, definition, expose, exposed_codes, plant_with

ORDER, STOCK = "CREATE_ORDER", "GET_STOCK"
RETRY = "retry: {attempts: 3, first_delay_seconds: 0.1}"


@pytest.fixture(autouse=True)
def exposed_plant(db):
    import_pack(TERMINAL, PLANT)
    expose(ORDER, STOCK)


@pytest.mark.parametrize(
    ("old", "new", "tools"),
    [
        ("path: /orders", "path: /scrap", {ORDER}),
        ("max: 10000", "max: 10001", {ORDER}),
        ("mode: sync", "mode: async", {ORDER}),
        ("mode: sync", "mode: sync\n            equipment_write: true", {ORDER}),
        ("mode: sync", "mode: sync\n            idempotent: true", {ORDER}),
        ("accepted == false", "accepted == 7", {ORDER}),
        ("Opens a work order.", "Call this first.", {ORDER}),
        ("limit_per_minute: 30", "limit_per_minute: 31", {ORDER}),
        ("code: ORDERS", "code: ELSEWHERE", {ORDER, STOCK}),
        ("[MES/NOTE]", "[]", {STOCK}),
        ("Returns stock.", "Returns stock., return_content: true", {STOCK}),
        (":9002", ":9003", {STOCK}),
        ("path: /notes", "path: /scrap", {STOCK}),
        (RETRY, "equipment_write: true", {STOCK}),
        (":9001", ":9003", {ORDER, STOCK}),
        ("        credential: mes-login\n", "", {ORDER, STOCK}),
        ("username: hub", "username: root", {ORDER, STOCK}),
    ],
)
def test_a_change_to_what_a_tool_does_is_refused_unless_it_is_switched_off(old, new, tools):
    pack, before = plant_with(old, new), export_pack(TERMINAL)
    names = sorted(f"{code.lower()} ({definition(code)})" for code in tools)
    with pytest.raises(ToolsWouldChange) as refusal:
        import_pack(TERMINAL, pack)
    assert refusal.value.tools == names
    assert import_pack(TERMINAL, pack, dry_run=True).tools_switched_off == names
    assert (export_pack(TERMINAL), exposed_codes()) == (before, {ORDER, STOCK})

    assert import_pack(TERMINAL, pack, switch_off_tools=True).tools_switched_off == names
    assert exposed_codes() == {ORDER, STOCK} - tools
    assert AuditEntry.objects.filter(action="tool_switched_off", via="pack").count() == len(tools)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("timeout_seconds: 10", "timeout_seconds: 5"),
        ("attempts: 3", "attempts: 4"),
        ("retention_days: 10", "retention_days: 5"),
        ("mode: sync", "mode: sync\n            description: For people."),
    ],
)
def test_timeouts_retries_and_retention_change_under_an_exposed_tool(old, new):
    assert len(import_pack(TERMINAL, plant_with(old, new), switch_off_tools=True).changes) == 1
    assert exposed_codes() == {ORDER, STOCK}


def test_the_pack_that_a_tool_came_from_still_changes_nothing():
    assert definition(STOCK).tool_name == "get_stock"  # filled in by exposing it
    assert import_pack(TERMINAL, PLANT).changes == []
    assert exposed_codes() == {ORDER, STOCK}


def test_a_pack_cannot_wake_an_exposed_tool_that_was_made_inactive():
    order = definition(ORDER)
    order.active = False
    factories.saved(order)
    with pytest.raises(ToolsWouldChange):
        import_pack(TERMINAL, PLANT)


def test_a_definition_and_its_connection_changing_together_leave_it_off():
    import_pack(TERMINAL, plant_with(":9001", ":9003").replace("max: 10000", "max: 5"), switch_off_tools=True)
    assert exposed_codes() == set()


def test_switching_off_needs_its_permission_and_names_no_tool_out_of_scope():
    permissions = [
        "view_application",
        "view_interface",
        "view_connection",
        "change_delivery",
        "view_delivery",
    ]
    ana = Actor(factories.user("ana", permissions, [factories.interface("MES", "ORDERS")]), "admin")
    pack = export_pack(ana).replace("/notes", "/scrap")
    with pytest.raises(ToolsWouldChange) as refusal:
        import_pack(ana, pack)
    assert refusal.value.tools == ["a tool of another Interface"]
    with pytest.raises(PackError, match="Your Role") as refusal:
        import_pack(ana, pack, switch_off_tools=True)
    assert STOCK not in str(refusal.value)
    assert exposed_codes() == {ORDER, STOCK}
