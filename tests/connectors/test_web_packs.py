"""The Pack on each web connector's page, pointed at a simulator and called over MCP."""

import re
from pathlib import Path

from audit.log import TERMINAL
from integrations.models import Attempt, Definition, OutboundCredential
from integrations.packs import export_pack, import_pack
from integrations.pipeline import actions
from tests import factories
from tests.connectors.pi_simulator import Pi, sample
from tests.connectors.sap_simulator import Sap
from tests.connectors.suite import SECRET
from tests.connectors.test_soap import lims
from tests.connectors.web import serving
from tests.hub import reaches
from tests.programs import eventually


def install(kind, port):
    """Returns a key that reaches the page's Definitions, each exposed under its code in lower case."""
    page = (Path(__file__).parents[2] / "docs" / "connectors" / f"{kind}.md").read_text()
    pack = re.search(r"```yaml\n(.*?)```", page, re.S)[1].replace("username: HUB", "username: hub")
    import_pack(TERMINAL, re.sub(r"https://[\w.:]+", f"http://127.0.0.1:{port}", pack))
    assert not import_pack(TERMINAL, export_pack(TERMINAL)).changes
    credential = OutboundCredential.objects.get()
    credential.secret, credential.hosts = SECRET, ["127.0.0.1"]
    factories.saved(credential)
    for definition in Definition.objects.all():
        definition.exposed = definition.equipment_write_confirmed = True
        definition.tool_description, definition.tool_return_content = "Does it.", not definition.is_delivery
        factories.saved(definition)
    return factories.api_key()


def test_http(hub, destination):
    key = install("http", destination.url.rpartition(":")[2])
    result = hub.call(key, "report_progress", {"order": "A 1/2", "produced": 5})
    reaches(result["message_id"])
    (sent,) = destination.received
    assert (sent.path, sent.headers["X-Plant"], sent.body) == (
        "/api/orders/A%201%2F2/progress",
        "01",
        '{"produced":5}',
    )
    assert sent.headers["Idempotency-Key"] == result["message_id"]


def test_soap(hub):
    with serving(lims) as port:
        key = install("soap", port)
        reaches(hub.call(key, "register_sample", {"lot": "007", "mass": "0.10"}, "LIMS")["message_id"])
        blocked = reaches(
            hub.call(key, "register_sample", {"lot": "blocked"}, "LIMS")["message_id"], "business_error"
        )
    assert blocked.detail == "The lot is blocked"


def test_sap(hub):
    system = Sap()
    with serving(system.__call__) as port:
        key = install("sap", port)
        item = {"MATERIAL": "000000000007511093", "ENTRY_QNT": "1.500"}
        arguments = {
            "GOODSMVT_HEADER": {"PSTNG_DATE": "2027-01-04"},
            "GOODSMVT_CODE": {"GM_CODE": "01"},
            "GOODSMVT_ITEM": [item],
        }
        reaches(hub.call(key, "post_movement", arguments, "SAP")["message_id"])
    assert list(system.saved.values()) == [[item]]
    assert Definition.objects.get().is_equipment_write


def test_pi(hub):
    system = Pi()
    system.reset()
    system.streams |= {r"\\PISRV01\LAB.DENSITY": [], r"\\AF01\Plant\Tank 1|Level": [sample(7, Timestamp="*")]}
    with serving(system.__call__) as port:
        key = install("pi", port)
        history = hub.call(key, "level_history", {"tank": "Tank 1", "since": "*"}, "HISTORIAN")
        assert history["content"]["level"]["values"][0]["value"] == 7
        assert "at most 2" in hub.call(key, "record_density", {"density": 3}, "HISTORIAN")["situacao"]
        reaches(hub.call(key, "record_density", {"density": "0.998"}, "HISTORIAN")["message_id"])
    assert [str(each["Value"]) for each in system.streams[r"\\PISRV01\LAB.DENSITY"]] == ["0.998"]


def test_the_queue_and_a_person_send_only_what_pi_did_not_take(hub):
    system = Pi()
    system.reset()
    system.refusals[r"\\PI\b"] = 503
    credential = OutboundCredential(
        name="pi", kind="basic", username="hub", secret=SECRET, hosts=["127.0.0.1"]
    )
    with serving(system.__call__) as port:
        url = f"http://127.0.0.1:{port}/piwebapi"
        link = factories.connection(
            url, kind="pi", settings={"server": "PI"}, credential=factories.saved(credential)
        )
        factories.delivery(
            link,
            operation={"points": [{"name": tag, "path": tag} for tag in "abc"]},
            parameters=[{"alias": tag, "type": "integer"} for tag in "abc"],
            retry_first_delay_seconds=0.1,
        )
        uid = hub.deliver(factories.api_key(), "CREATE_ORDER", {"a": 1, "b": 2, "c": 3}).json["message_id"]
        eventually(Attempt.objects.exists)
        system.refusals[r"\\PI\b"] = 409
        failed = reaches(uid, "error")
        system.refusals.clear()
        actions.retry(TERMINAL, failed)
        eventually(lambda: system.streams[r"\\PI\b"])
    assert [[each["Value"] for each in system.streams[rf"\\PI\{tag}"]] for tag in "abc"] == [[1], [2], [3]]
