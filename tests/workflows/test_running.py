import asyncio
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest

from audit.log import TERMINAL
from cms.demo import INVOICE_MODEL
from integrations import editing
from integrations.models import Connection, Delivery, Message, WorkflowInstance, WorkflowStep
from integrations.pipeline import actions
from integrations.workflows.moving import Move
from mcp_server.models import Resource
from tests import factories
from tests.hub import reaches
from tests.official_client import official_client
from tests.workflows.models import approval, expose_all, upload

SUBMIT, NOTE, APPROVE, REJECT = (f"invoice_de_1_0_{key}" for key in ("100_10", "200_10", "200_20", "200_30"))


@pytest.fixture
def call(hub):
    upload(approval())
    Delivery.objects.update(tool_limit_per_minute=1000)
    expose_all()
    key = factories.api_key()
    return lambda tool, **arguments: hub.call(key, tool, arguments)


def submitted(call):
    return call(SUBMIT, workitem={"invoice.total": 5000})["response"]["body"]["id"]


def request(task, event, uid=None, **items):
    place = {"application": "MES", "model": "invoice-de-1.0", "task": task, "event": event}
    return place | {"id": uid, "workitem": items, "caller": "ana"}


def test_an_invoice_goes_from_submitted_to_approved(call):
    editing.switch_tool(TERMINAL, Delivery.objects.get(code=REJECT), False)
    workitem = {"Invoice.Number": "007", "invoice.total": 1000.01, "ref": 7615917337495251231123}
    body = call(SUBMIT, workitem=workitem)["response"]["body"]
    assert (body["task"], body["state"]) == (200, "Waiting")
    assert body["events"] == [
        {"event": 10, "name": "e10_note", "tool": NOTE},
        {"event": 20, "name": "Approve", "tool": APPROVE},
        {"event": 30, "name": "Reject"},
    ]
    reserved = {
        "$uniqueid": body["id"],
        "$taskID": [200],
        "$eventid": "20",
        "$modelversion": "invoice-de-1.0",
    }
    done = call(APPROVE, workitem=reserved | {"by": "ana"})["response"]["body"]
    assert (done["id"], done["state"], done["events"]) == (body["id"], "Approved", [])
    assert WorkflowInstance.objects.get().items == {
        "invoice.number": "007",
        "invoice.total": Decimal("1000.01"),
        "ref": 7615917337495251231123,
        "by": "ana",
    }
    last = WorkflowStep.objects.latest("pk")
    assert (last.caller, last.events, last.changed_items) == ("agent", ["20 (Approve)"], {"by": "ana"})
    assert call(SUBMIT, workitem={"invoice.total": 1000})["response"]["body"]["state"] == "Approved"


def test_the_official_client_runs_the_demos_model(hub):
    upload(INVOICE_MODEL.read_bytes())
    expose_all()
    editing.switch_tool(TERMINAL, Resource.objects.get(), True)
    key = factories.api_key()

    async def use():
        async with official_client(hub.mcp_url(), key) as client:
            rules = await client.read_resource("imixs://workflow/invoice-en-1.0/100/10")
            assert rules.contents[0].text.startswith("# Approving invoices\n\nAn invoice")
            first = await client.call_tool("submit_invoice", {"workitem": {"invoice.number": "INV-7"}})
            uid = first.structured_content["response"]["body"]["id"]
            return await client.call_tool("reject_invoice", {"id": uid})

    with ThreadPoolExecutor(1) as pool:
        result = pool.submit(asyncio.run, use()).result()
    assert result.structured_content["response"]["body"]["state"] == "Rejected"


def test_a_decision_can_wait_for_a_person(call):
    delivery = Delivery.objects.get(code=APPROVE)
    delivery.mode, delivery.requires_approval = "async", True
    factories.saved(delivery)
    message = reaches(call(APPROVE, id=submitted(call))["message_id"], "queued")
    assert WorkflowInstance.objects.get().state == "Waiting"
    actions.approve(TERMINAL, message)
    reaches(message.uid, "done")
    assert WorkflowInstance.objects.get().state == "Approved"


def test_a_refused_call_names_the_cause_and_changes_nothing(call):
    uid = submitted(call)
    upload(approval(version="other"), interface="OTHER")
    foreign = Move.look_up(request(100, 10) | {"model": "other"}, "m")
    foreign_id = foreign.commit(foreign.work_out())["id"]
    for tool, arguments, cause in [
        (SUBMIT, {"id": uid}, f"20 (Approve) by the tool {APPROVE}"),
        (APPROVE, {}, f"A new one starts with: 10 (e10) by the tool {SUBMIT}"),
        (APPROVE, {"id": "nothing"}, "has no instance nothing"),
        (APPROVE, {"id": foreign_id}, "has no instance"),
        (APPROVE, {"id": "a\0"}, "the text that an earlier call returned"),
        (APPROVE, {"id": uid, "workitem": {"$uniqueid": "x"}}, "different instances"),
        (APPROVE, {"id": uid, "workitem": {"$eventid": 30}}, "$eventid is 30, but this tool is for 20"),
        (APPROVE, {"id": uid, "workitem": {"$owner": "me"}}, "not $owner"),
        (SUBMIT, {"workitem": {"a": 1, "A": 2}}, "ignore case"),
        (SUBMIT, {"workitem": {"invoice.total": "5.000,00"}}, "invoice.total must be a number"),
        (NOTE, {"id": uid, "workitem": {"text": "x" * (1 << 20)}}, "at most 1 MiB"),
    ]:
        refusal = call(tool, **arguments)
        assert refusal["isError"] and cause in str(refusal), (cause, refusal)
    assert list(WorkflowInstance.objects.values_list("moves", flat=True)) == [1, 1]


def test_of_racing_decisions_one_wins_and_racing_notes_are_all_kept(call):
    uid = submitted(call)
    with ThreadPoolExecutor(8) as pool:
        notes = list(pool.map(lambda n: call(NOTE, id=uid, workitem={f"n{n}": n}), range(8)))
        decisions = list(pool.map(lambda tool: call(tool, id=uid), [APPROVE, REJECT] * 4))
    assert {each["status"] for each in notes} == {"done"}
    assert sorted(each["status"] for each in decisions) == ["business_error"] * 7 + ["done"]
    assert (len(WorkflowInstance.objects.get().items), WorkflowStep.objects.count()) == (9, 10)


def test_a_move_commits_only_on_the_instance_and_the_model_that_it_read(db):
    upload(approval())
    first = Move.look_up(request(100, 10, **{"invoice.total": 5000}), "first")
    uid = first.commit(first.work_out())["id"]
    approve, reject = (Move.look_up(request(200, event, uid), str(event)) for event in (20, 30))
    assert approve.commit(approve.work_out())["state"] == "Approved"
    assert reject.commit(reject.work_out()) is None
    late = Move.look_up(request(100, 10), "late")
    upload(approval(condition="true"))
    assert late.commit(late.work_out()) is None
    assert WorkflowInstance.objects.get().state == "Approved"


def test_a_repeated_message_moves_once_and_gets_the_same_answer(transactional_db):
    upload(approval())
    link = Connection.objects.get()
    connector = link.connector(link.endpoint())

    def repeated(request, message_id):
        async def send():
            together = await asyncio.gather(*(connector.send(request, message_id) for _ in range(4)))
            return [*together, await connector.send(request, message_id)]

        with ThreadPoolExecutor(1) as pool:
            replies = pool.submit(asyncio.run, send()).result()
        assert all(reply == replies[0] for reply in replies)
        return replies[0].body

    uid = repeated(request(100, 10, **{"invoice.total": 5000}), "one")["id"]
    repeated(request(200, 10, uid), "two")
    assert repeated(request(200, 20, uid), "three")["state"] == "Approved"
    connector.database.close()
    assert WorkflowInstance.objects.get().moves == WorkflowStep.objects.count() == 3


def test_encrypted_content_is_never_forwarded_into_an_instance(hub, call, destination):
    source = factories.connection(destination.url, code="payroll")
    factories.collector(source, encrypt_content=True, forward_to=[Delivery.objects.get(code=SUBMIT).pk])
    destination.answers({"workitem": {"salary": 1}})
    parent = hub.collect(factories.api_key("hr"), "GET_ORDER", {"order": "1"}).json["message_id"]
    assert reaches(Message.objects.get(parent_uid=parent).uid, "error", "done").reason == "unsendable"
    assert not WorkflowInstance.objects.exists()
