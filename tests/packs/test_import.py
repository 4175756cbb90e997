from decimal import Decimal

import pytest
import yaml

from audit.log import TERMINAL, Actor
from audit.models import AuditEntry
from integrations import editing
from integrations.models import Application, Connection, Definition, Installation, OutboundCredential
from integrations.packs import PackError, export_data, export_pack, import_pack
from tests import factories
from tests.packs.samples import PLANT, definition, line_of, plant_with

pytestmark = pytest.mark.django_db


def problems(pack, actor=TERMINAL):
    with pytest.raises(PackError) as refusal:
        import_pack(actor, pack)
    return refusal.value.problems


def traces():
    return AuditEntry.objects.count(), Definition.history.count(), Installation.load().revision


def test_a_pack_becomes_configuration_and_exposes_nothing():
    assert import_pack(TERMINAL, PLANT).summary == "10 new, 0 changed, 0 unchanged."
    order, note = definition("CREATE_ORDER"), definition("NOTE")
    assert (order.mode, order.tool_name, order.exposed) == ("sync", "create_order", False)
    assert order.contract.check({"order": "A"}) == {"order": "A", "line": "L1"}
    assert order.connection.credential.name == "mes-login"
    assert (note.retry_attempts, note.retry_first_delay_seconds, note.parameters) == (3, 0.1, None)
    assert definition("GET_STOCK").forward_to == [note.pk]
    assert order.history.get().history_change_reason == "via pack"


def test_the_second_import_changes_nothing():
    import_pack(TERMINAL, PLANT)
    before = traces()
    assert import_pack(TERMINAL, PLANT).summary == "0 new, 0 changed, 10 unchanged."
    assert traces() == before


def test_plain_data_gives_the_same_as_its_text():
    assert (
        import_pack(TERMINAL, PLANT, dry_run=True).diff == import_pack(TERMINAL, yaml.safe_load(PLANT)).diff
    )


def test_data_that_is_not_plain_is_refused():
    assert "plain data" in problems({"pack": 1, "applications": [{"code": object()}]})[0].message


def test_a_dry_run_shows_the_diff_and_saves_nothing():
    import_pack(TERMINAL, PLANT)
    before = traces()
    diff = import_pack(TERMINAL, plant_with("max: 10000", "max: 500"), dry_run=True).diff
    assert diff.startswith("~ Delivery MES/CREATE_ORDER\n")
    assert [line.strip() for line in diff.splitlines() if line.startswith(("    +", "    -"))] == [
        "- - {alias: quantity, type: integer, min: 1, max: 10000}",
        "+ - {alias: quantity, type: integer, min: 1, max: 500}",
    ]
    assert traces() == before


def test_one_bad_entry_stops_all_of_it():
    problems(plant_with("forward_to: [MES/NOTE]", "forward_to: [MES/NOPE]"))
    assert not Application.objects.exists()
    assert not OutboundCredential.objects.exists()


@pytest.mark.parametrize(
    ("old", "new", "key", "says"),
    [
        ("timeout_seconds: 10", "timeuot: 10", "connections[0].timeuot", "No such key"),
        ("retention_days: 10", "retention_day: 10", "retention_day", "Did you mean retention_days?"),
        ("retention_days: 10", "retention_days: ten", "retention_days", "whole number"),
        ("retention_days: 10", "retention_days: true", "retention_days", "whole number"),
        ("retention_days: 10", "retention_days: 0", "retention_days", "1"),
        ("timeout_seconds: 10", "timeout_seconds: nan", "timeout_seconds", "a number"),
        ("timeout_seconds: 10", "writes_frozen: false", "writes_frozen", "state of one hub"),
        ("        kind: http", "        kind: pigeon", "kind", "The kinds are"),
        ("credential: mes-login", "credential: nobody", "credential", "no Outbound Credential nobody"),
        ("mode: sync", "mode: later", "mode", "sync, async"),
        ("mode: sync", "exposed: true", "exposed", "cannot expose"),
        ("mode: sync", "forward_to: [MES/CREATE_ORDER]", "forward_to", "Only a Collector"),
        ("limit_per_minute: 30", "exposed: true", "tool.exposed", "cannot expose"),
        ("attempts: 3", "tries: 3", "retry.tries", "attempts, first_delay_seconds"),
        ("path: /notes", "paht: /notes", "operation.paht", "No such key"),
        ("max: 10000", "maximum: 10000", "parameters[1].maximum", "No such key"),
        ("username: hub", "username: hub, secret: hunter2", "secret", "holds no secret"),
        ("username: hub", "username: hub, hosts: [example.com]", "hosts", "holds no secret"),
        ("[MES/NOTE]", "[NOTE]", "forward_to", "APPLICATION/DELIVERY"),
        ("[MES/NOTE]", "MES/NOTE", "forward_to", "Give a list"),
        ("name: Manufacturing execution", 'name: "a\\0b"', "name", "NUL"),
        ("pack: 1", "pack: 2", "pack", "version 1"),
        ("credentials:", "secrets:", "secrets", "No such key"),
    ],
)
def test_an_error_gives_the_line_and_the_key(old, new, key, says):
    pack = plant_with(old, new)
    problem = problems(pack)[-1]
    assert (problem.line, problem.key[-len(key) :]) == (line_of(PLANT, old), key)
    assert says in problem.message
    assert "hunter2" not in str(problem)


def test_every_problem_is_named_at_once_but_not_what_follows_from_one():
    pack = plant_with("        kind: http", "        kind: pigeon").replace('/stock/{material}"', '/s", x: 1')
    pack = pack.replace("forward_to: [MES/NOTE]", "active: true")
    assert [problem.key.rpartition(".")[2] for problem in problems(pack)] == ["x", "kind"]


def test_a_missing_key_is_reported_at_its_entry():
    pack = plant_with("mode: sync\n            connection: api", "mode: sync")
    [problem] = problems(pack)
    assert str(problem) == (
        f"line {line_of(pack, 'CREATE_ORDER')}, applications[1].interfaces[0].deliveries[0].connection: "
        "This key is required."
    )


def test_an_entry_given_twice_is_refused():
    pack = plant_with("code: NOTE", "code: CREATE_ORDER").replace("[MES/NOTE]", "[]")
    assert "twice" in problems(pack)[0].message


@pytest.mark.parametrize("code", ["007", "NO", "ON", "123", "1e3", "0x1F", "true", "NULL", "2027-01-04"])
def test_a_code_is_the_text_that_was_typed(code):
    import_pack(TERMINAL, f"pack: 1\napplications: [{{code: {code}, name: 1.10}}]")
    assert Application.objects.values_list("code", "name").get() == (code, "1.10")
    assert yaml.safe_load(export_pack(TERMINAL))["applications"] == [{"code": code, "name": "1.10"}]


def test_the_values_of_a_text_parameter_are_the_text_that_was_typed():
    import_pack(TERMINAL, plant_with("[L1, L2], default: L1", "[007, NO, 1e3, true, 1.10], default: 007"))
    line = definition("CREATE_ORDER").parameters[2]
    assert (line["values"], line["default"]) == (["007", "NO", "1e3", "true", "1.10"], "007")


def test_numbers_keep_every_digit():
    bounds = "min: 1234567891011.1213141, max: 7615917337495251231000"
    import_pack(TERMINAL, plant_with("integer, min: 1, max: 10000", f"decimal, {bounds}"))
    assert definition("CREATE_ORDER").parameters[1]["min"] == Decimal("1234567891011.1213141")
    assert all(bound in export_pack(TERMINAL) for bound in bounds.split(", "))


def test_no_contract_and_an_empty_one_stay_apart():
    import_pack(TERMINAL, plant_with("retry: {attempts: 3, first_delay_seconds: 0.1}", "parameters: []"))
    assert definition("NOTE").contract.properties == {}
    assert "parameters: []" in export_pack(TERMINAL)


def test_a_key_left_out_goes_back_to_its_default_unless_the_import_is_partial():
    import_pack(TERMINAL, PLANT)
    pack = plant_with("        timeout_seconds: 10\n", "")
    assert import_pack(TERMINAL, pack, partial=True).changes == []
    import_pack(TERMINAL, pack)
    assert Connection.objects.get(application__code="MES").timeout_seconds == 30


def test_an_application_named_by_code_alone_keeps_its_fields_and_nothing_is_deleted():
    import_pack(TERMINAL, PLANT)
    result = import_pack(TERMINAL, "{pack: 1, applications: [{code: MES, interfaces: [{code: QUALITY}]}]}")
    assert [change.title for change in result.changes] == ["+ Interface MES/QUALITY"]
    assert Definition.objects.count() == 3


def test_a_tool_name_can_pass_to_an_earlier_entry():
    import_pack(TERMINAL, plant_with("retry: {attempts: 3, first_delay_seconds: 0.1}", "tool: {name: old}"))
    pack = plant_with("name: create_order", "name: old").replace("retry: {", "tool: {name: new}\n#")
    import_pack(TERMINAL, pack)
    assert (definition("CREATE_ORDER").tool_name, definition("NOTE").tool_name) == ("old", "new")


def test_secrets_to_set_are_listed_until_they_can_be_used():
    assert import_pack(TERMINAL, PLANT).secrets_to_set == {"mes-login": ["127.0.0.1:9001"]}
    credential = OutboundCredential.objects.get()
    credential.secret, credential.hosts = "hunter2", ["127.0.0.1:9001"]
    editing.save(TERMINAL, credential)
    assert import_pack(TERMINAL, PLANT).secrets_to_set == {}
    moved = import_pack(TERMINAL, plant_with(":9001", ":9003"))
    assert moved.secrets_to_set == {"mes-login": ["127.0.0.1:9003"]}
    credential.refresh_from_db()
    assert (credential.secret, credential.hosts) == ("hunter2", ["127.0.0.1:9001"])
    assert "hunter2" not in export_pack(TERMINAL) + moved.diff


def test_export_import_export_gives_the_same_file():
    import_pack(TERMINAL, plant_with("Opens a work order.", '"Opens: «é» 🙂\\n  # two\\nlines \\n"'))
    first = export_pack(TERMINAL)
    assert import_pack(TERMINAL, first).changes == []
    for model in (Definition, Connection, factories.Interface, Application, OutboundCredential):
        model.objects.all().delete()
    import_pack(TERMINAL, first)
    assert export_pack(TERMINAL) == first


def test_an_export_of_one_application_has_only_the_credentials_it_uses():
    import_pack(TERMINAL, PLANT)
    assert "credentials" not in export_data(TERMINAL, ["ERP"])
    assert export_data(TERMINAL, ["MES"])["credentials"][0]["name"] == "mes-login"
    with pytest.raises(PackError, match="no Application WMS"):
        export_data(TERMINAL, ["WMS"])


def test_a_user_imports_and_exports_within_their_role():
    import_pack(TERMINAL, PLANT)
    nouns = ("application", "interface", "connection", "delivery", "collector")
    permissions = [*(f"view_{noun}" for noun in nouns), "change_delivery", "change_collector"]
    ana = Actor(factories.user("ana", permissions, [factories.interface("MES", "ORDERS")]), "admin")
    own = export_pack(ana)
    assert "CREATE_ORDER" in own
    assert "ERP" not in own

    import_pack(ana, own.replace("max: 10000", "max: 5"))
    assert definition("CREATE_ORDER").history.first().history_user == ana.user
    assert "Your Role" in problems(own.replace("timeout_seconds: 10", "timeout_seconds: 5"), ana)[0].message
    assert "Your Role" in problems(PLANT, ana)[0].message  # even unchanged, or it would confirm a guess


def test_an_unchanged_definition_costs_no_query(django_assert_max_num_queries):
    many = "".join(
        f"          - {{code: D{n}, connection: api, parameters: [{{alias: a}}]}}\n" for n in range(40)
    )
    pack = plant_with("          - code: NOTE\n", f"{many}          - code: NOTE\n")
    import_pack(TERMINAL, pack)
    with django_assert_max_num_queries(39):
        assert import_pack(TERMINAL, pack).changes == []


def test_a_change_that_python_holds_equal_is_still_stored():
    def pack(value):
        return plant_with("retry: {", f"input_schema: {{properties: {{a: {{const: {value}}}}}}}\n#")

    import_pack(TERMINAL, pack("1"))
    import_pack(TERMINAL, pack("true"))
    assert definition("NOTE").input_schema["properties"]["a"]["const"] is True
