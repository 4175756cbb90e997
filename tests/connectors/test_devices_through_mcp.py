"""The demo's oven, tank and stock table, as an agent meets them."""

from decimal import Decimal

import pytest

from audit.log import Actor
from cms import demo
from integrations.models import ApiKey, Message
from integrations.pipeline import actions
from tests import factories
from tests.hub import reaches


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
