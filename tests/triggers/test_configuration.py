import pytest
from django.core.exceptions import PermissionDenied, ValidationError
from django.utils import timezone

from audit.log import TERMINAL, Actor
from integrations import editing
from integrations.models import Trigger, TriggerClock
from integrations.packs import PackError, export_pack, import_pack
from tests import factories

pytestmark = pytest.mark.django_db

PACK = """
pack: 1
applications:
  - code: MES
    connections: [{code: api, kind: http, url: "http://127.0.0.1:9"}]
    interfaces:
      - code: ORDERS
        collectors:
          - {code: GET_ORDER, connection: api, parameters: [{alias: order, required: true}]}
    triggers:
      - {code: MORNING, fires: GET_ORDER, cron: 30 6 * * mon-fri,
         time_zone: Europe/Berlin, arguments: {order: 1.10}}
"""


def draft(definition, **fields):
    return Trigger(
        **{"code": "T", "cron": "0 * * * *", "arguments": {"order": "A"}} | fields, definition=definition
    )


@pytest.fixture
def delivery():
    return factories.delivery(factories.connection())


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"interval_seconds": 5}, "either cron or an interval"),
        ({"cron": ""}, "either cron or an interval"),
        ({"cron": "0 0 31 2 *"}, "day-of-month"),
        ({"time_zone": "Berlin"}, "zone's name"),
        ({"arguments": {}}, "order"),
        ({"arguments": ["A"]}, "object"),
    ],
)
def test_a_faulty_trigger_is_refused(delivery, fields, cause):
    with pytest.raises(ValidationError, match=cause):
        factories.saved(draft(delivery, **fields))


def test_the_clock_starts_anew_only_with_a_new_schedule_or_on_activation(delivery):
    trigger, long_ago = factories.saved(draft(delivery)), timezone.now().replace(year=2020)

    def due_after(**changes):
        TriggerClock.objects.update(next_run_at=long_ago)
        vars(trigger).update(changes)
        factories.saved(trigger)
        return TriggerClock.objects.get().next_run_at

    assert due_after(description="new") == long_ago
    assert due_after(cron="5 * * * *").minute == 5
    assert due_after(active=False) is None
    assert due_after(active=True) > timezone.now()


def test_nobody_schedules_what_their_role_does_not_reach(delivery):
    far = factories.delivery(factories.connection(application="OVEN"), "HEAT")
    forwarder = factories.collector(delivery.connection, forward_to=[far.pk])
    rights = ["add_trigger", "change_trigger", "change_delivery", "change_collector"]
    engineer = Actor(factories.user("ana", rights, [delivery.interface]), "admin")
    scheduler = Actor(factories.user("bo", ["add_trigger", "view_delivery"]), "admin")
    for actor, target in ((engineer, far), (engineer, forwarder), (scheduler, delivery)):
        with pytest.raises(PermissionDenied):
            editing.save(actor, draft(target))
    assert not Trigger.objects.exists()
    editing.save(engineer, trigger := draft(delivery))
    trigger.definition = forwarder
    with pytest.raises(PermissionDenied):
        editing.save(engineer, trigger)


def test_an_agent_can_only_draft_one(delivery):
    with pytest.raises(PermissionDenied):
        editing.save(Actor(None, "mcp"), draft(delivery))
    assert editing.save(Actor(None, "mcp"), draft(delivery, active=False))


def test_a_pack_carries_triggers_and_imports_twice_without_a_change():
    import_pack(TERMINAL, PACK)
    trigger = Trigger.objects.get()
    assert (trigger.definition.code, trigger.arguments) == ("GET_ORDER", {"order": "1.10"})
    assert not import_pack(TERMINAL, PACK).changes
    assert not import_pack(TERMINAL, export_pack(TERMINAL)).changes


def test_a_packs_faulty_trigger_is_reported_by_line():
    with pytest.raises(PackError) as refused:
        import_pack(TERMINAL, PACK.replace("30 6", "30 25"))
    assert [(each.line, each.message) for each in refused.value.problems] == [(11, "Bad hour.")]
