"""Modbus, OPC UA and SQL through a serving hub, the demo plant included."""

from decimal import Decimal

import psycopg
import pytest

from audit.log import Actor
from cms import demo
from integrations.models import ApiKey, Message
from integrations.pipeline import actions
from tests import factories
from tests.hub import reaches
from tests.programs import eventually


@pytest.fixture
def call(hub, settings):
    settings.CMS_DEMO = True
    with demo.running(hub.url, "admin", "unused"):
        key = ApiKey.objects.get().secret
        yield lambda application, tool, **arguments: hub.call(key, tool, arguments, application)
    (settings.CMS_DATA_DIR / "demo.json").unlink()


def approved(result, *statuses):
    assert (result["status"], result["reason"]) == ("queued", "awaiting_approval")
    person = factories.user(f"approver{Message.objects.count()}")
    person.is_superuser = True
    person.save()
    actions.approve(Actor(person, "admin"), Message.objects.get(uid=result["message_id"]))
    return reaches(result["message_id"], *statuses)


def test_an_agent_checks_stock_and_changes_the_oven_once_a_person_agrees(call):
    stock = call("ERP", "check_stock", material="RESIN-10")["content"]
    assert stock[0] == {"plant": "P1", "quantity": Decimal("1250.5"), "unit": "kg"}

    asked = call("OVEN", "set_temperature", celsius=185.1)
    assert call("OVEN", "read_temperature")["content"] == {"actual": 180, "setpoint": 180}
    approved(asked)
    assert call("OVEN", "read_temperature", only="setpoint")["content"] == {"setpoint": Decimal("185.1")}

    refused = approved(call("OVEN", "set_temperature", celsius=250), "business_error")
    assert "celsius is 185.1, and may move by at most 50" in refused.detail
    assert call("OVEN", "set_temperature", celsius=185.15)["isError"]


def test_an_agent_reads_the_tank_and_changes_its_target(call):
    level = call("TANK", "read_tank")["content"]["level"]
    assert (level["value"], level["quality"]) == (Decimal("62.5"), "Good")
    approved(call("TANK", "set_level", percent=63))
    assert call("TANK", "read_tank", only="target")["content"]["target"]["value"] == 63


def test_a_queued_value_that_cannot_fit_is_refused_at_once(hub, plc):
    link = factories.connection(f"tcp://127.0.0.1:{plc.port}", kind="modbus")
    operation = {"points": [{"name": "order", "address": 0, "type": "int16"}]}
    factories.delivery(link, tool=True, mode="async", operation=operation)
    result = hub.call(factories.api_key(), "create_order", {"order": "40000"})
    assert result["isError"] and "outside -32768 to 32767" in str(result)
    assert plc.requests == []


def test_polled_rows_are_forwarded_once_and_an_empty_poll_forwards_nothing(hub, postgres):
    url = postgres.new_database()
    with psycopg.connect(url) as database:
        database.execute("create table source as select generate_series(1, 3) id; create table copy (id int)")
    link = factories.connection(url, kind="sql")
    insert = {"statement": "insert into copy values (:id)"}
    copy = factories.delivery(link, operation=insert, parameters=None)
    polling = {"query": "select * from source", "cursor": "id", "key": ["id"], "max_rows": 2}
    factories.collector(link, operation=polling, parameters=[], forward_to=[copy.pk])
    key = factories.api_key()
    for _ in range(3):
        reaches(hub.collect(key, "GET_ORDER", {}).json["message_id"])
    forwarded = [reaches(each.uid, "done", "error") for each in Message.objects.filter(definition=copy)]
    assert [each.status for each in forwarded] == ["done", "done"]
    with psycopg.connect(url) as database:
        assert sorted(database.execute("select id from copy")) == [(1,), (2,), (3,)]


def test_an_opcua_trigger_forwards_a_change_to_a_modbus_register(hub, tank, plc):
    register = {"points": [{"name": "value", "address": 5, "type": "int16"}]}
    oven = factories.connection(f"tcp://127.0.0.1:{plc.port}", kind="modbus", code="oven")
    write = factories.delivery(oven, operation=register, parameters=None)
    watch = {"nodes": [{"name": "count", "node": "ns=2;s=Count"}], "subscribe": True, "interval_ms": 20}
    source = factories.connection(f"opc.tcp://127.0.0.1:{tank.port}", kind="opcua", code="tank")
    factories.collector(source, operation=watch, parameters=[], forward_to=[write.pk])
    eventually(lambda: plc.writes)
    tank.set("Count", -123)
    eventually(lambda: plc.get(5) == [0xFF85])
