import pytest
from django.core.exceptions import PermissionDenied, ValidationError

from audit.log import TERMINAL, Actor
from audit.models import AuditEntry
from integrations import editing
from integrations.models import Definition, Proposal
from integrations.packs import PackError, import_pack, proposals
from tests import factories
from tests.configuration.agent import engineer, new_delivery, pack

pytestmark = pytest.mark.django_db

URL = "https://mes.invalid"  # nothing here connects
REROUTED = pack(deliveries=[{"code": "CREATE_ORDER", "operation": {"path": "/v2/orders"}}])


@pytest.fixture
def delivery():
    return factories.delivery(factories.connection(URL))


@pytest.fixture
def ana():
    return engineer()


@pytest.fixture
def bo():
    return Actor(engineer("bo"), "admin")


def propose(user, data=REROUTED, **options):
    return proposals.apply_or_propose(user, data, **options)[1]


def path():
    return Definition.objects.get(code="CREATE_ORDER").operation["path"]


def test_a_person_applies_it_once_and_both_names_are_recorded(delivery, ana, bo):
    proposal = propose(ana)
    assert path() == "/orders"
    proposals.apply(bo, proposal)
    assert path() == "/v2/orders"
    version = delivery.history.first()
    assert (version.history_user, version.history_change_reason) == (bo.user, "via MCP proposal")
    entries = AuditEntry.objects.filter(action__startswith="proposal")
    assert list(entries.values_list("action", "actor", "via", "detail")) == [
        ("proposal_applied", "bo", "admin", "proposed for ana via MCP"),
        ("proposal_made", "ana", "mcp", ""),
    ]
    for decide in (proposals.apply, proposals.reject):
        with pytest.raises(ValidationError, match="decided it already"):
            decide(bo, proposal)


def test_a_rejected_one_changes_nothing_and_cannot_be_applied(delivery, ana, bo):
    proposals.reject(bo, propose(ana))
    with pytest.raises(ValidationError):
        proposals.apply(bo, Proposal.objects.get(status="rejected", decided_by="bo"))
    assert path() == "/orders"


def test_an_agent_cannot_decide_one(delivery, ana):
    with pytest.raises(ValidationError, match="Only a person"):
        proposals.apply(Actor(ana, "mcp"), propose(ana))


def test_a_dry_run_stores_none_and_a_repeat_adds_none(delivery, ana):
    assert propose(ana, dry_run=True).pk is None
    assert not Proposal.objects.exists()
    assert propose(ana) == propose(ana) == Proposal.objects.get()


def test_only_so_many_can_wait(delivery, ana, monkeypatch):
    monkeypatch.setattr(proposals, "MAX_PENDING", 1)
    propose(ana)
    with pytest.raises(PackError, match="must decide some first"):
        propose(ana, pack(retention_days=2))


def test_what_it_creates_starts_inactive_even_when_a_person_applies_it(delivery, ana, bo):
    forwarder = {"code": "GET_ORDER", "forward_to": ["MES/NEW", "MES/CREATE_ORDER"]}
    factories.collector(delivery.connection)
    data = pack(interface="MORE", deliveries=[new_delivery(active=True)], collectors=[forwarder])
    proposals.apply(bo, propose(ana, data))
    created = Definition.objects.get(code="NEW")
    assert not created.active
    assert Definition.objects.get(code="GET_ORDER").forward_to == [created.pk, delivery.pk]


@pytest.mark.parametrize(
    "meanwhile",
    [
        pack(deliveries=[{"code": "CREATE_ORDER", "operation": {"path": "/v3"}}]),
        pack(deliveries=[{"code": "CREATE_ORDER", "equipment_write": True}]),
        pack(connections=[{"code": "api", "url": "https://live.invalid"}]),
    ],
)
def test_it_is_not_applied_once_its_target_has_changed(delivery, ana, bo, meanwhile):
    proposal = propose(ana)
    import_pack(TERMINAL, meanwhile, partial=True)
    with pytest.raises(ValidationError, match="has changed since"):
        proposals.apply(bo, proposal)
    assert path() != "/v2/orders"
    assert Proposal.objects.get().status == "outdated"


def test_a_draft_that_it_relies_on_is_shown_and_cannot_be_swapped_afterwards(delivery, ana, bo):
    assert not propose(ana, pack(connections=[{"code": "new", "kind": "http", "url": "https://new.invalid"}]))
    proposal = propose(ana, pack(deliveries=[{"code": "CREATE_ORDER", "connection": "new"}]))
    assert "https://new.invalid" in str(proposal.review["relied_on"])
    assert not propose(ana, pack(connections=[{"code": "new", "url": "https://swapped.invalid"}]))
    with pytest.raises(ValidationError, match="has changed since"):
        proposals.apply(bo, proposal)
    assert Definition.objects.get().connection.code == "api"


def test_someone_with_fewer_rights_cannot_apply_it(delivery, ana):
    proposal = propose(ana)
    elsewhere = [factories.interface(code="OTHER")]
    for user in (
        engineer("bo", without=["change_delivery"]),
        engineer("cy", without=["decide_proposal"]),
        engineer("di", elsewhere),
    ):
        with pytest.raises((PackError, PermissionDenied), match="Your Role does not allow"):
            proposals.apply(Actor(user, "admin"), proposal)
    assert (path(), Proposal.objects.get().status) == ("/orders", "pending")


def test_it_switches_off_the_tool_that_it_alters_and_needs_the_right_to(ana, bo):
    factories.delivery(factories.connection(URL), tool=True)
    proposal = propose(engineer("cy", without=["switch_mcp_tools"]))
    assert proposal.review["tools"] == ["create_order (MES/CREATE_ORDER)"]
    assert Definition.objects.get().exposed
    with pytest.raises(PackError, match="Your Role does not allow"):
        proposals.apply(Actor(engineer("di", without=["switch_mcp_tools"]), "admin"), proposal)
    proposals.apply(bo, proposal)
    assert (path(), Definition.objects.get().exposed) == ("/v2/orders", False)


def test_it_switches_off_no_tool_that_the_person_was_not_told_of(ana, bo):
    delivery = factories.delivery(factories.connection(URL), tool=True)
    editing.switch_tool(TERMINAL, delivery, False)
    proposal = propose(ana)
    editing.switch_tool(TERMINAL, delivery, True)
    with pytest.raises(ValidationError, match="has changed since"):
        proposals.apply(bo, proposal)
    assert (path(), Definition.objects.get().exposed) == ("/orders", True)
