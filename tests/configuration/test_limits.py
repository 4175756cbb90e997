"""What an agent can never do, and what it can only propose. No server: these hold below every tool."""

import pytest
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied

from audit.log import TERMINAL, Actor
from audit.models import AuditEntry
from integrations import editing
from integrations.access.agents import NeedsReview
from integrations.models import (
    ApiKey,
    Connection,
    Definition,
    Delivery,
    HubSettings,
    McpToken,
    OutboundCredential,
    Proposal,
    Role,
    Trigger,
    Workflow,
    WorkflowInstance,
)
from integrations.packs import PackError, export_data, import_pack
from integrations.packs.importing import MAX_AGENT_ENTRIES
from integrations.packs.proposals import apply_or_propose
from integrations.workflows.drafting import draft_model
from mcp_server.models import Prompt, ResourceFolder
from tests import factories, message_rows
from tests.configuration.agent import engineer, new_delivery, pack
from tests.workflows.models import approval

pytestmark = pytest.mark.django_db

URL = "https://mes.invalid"  # nothing here connects
MOVED = {"connections": [{"code": "api", "url": "https://elsewhere.invalid"}]}
REROUTED = {"deliveries": [{"code": "CREATE_ORDER", "operation": {"path": "/elsewhere"}}]}


@pytest.fixture
def root():
    """No limit here comes from a lack of permission."""
    return User.objects.create_superuser("root")


@pytest.fixture(params=["mcp", "proposal"])
def actor(request, root):
    return Actor(root, request.param)


@pytest.fixture
def link():
    return factories.connection(URL)


@pytest.fixture
def login():
    return factories.saved(
        OutboundCredential(name="mes", kind="bearer", secret="the-mes-secret", hosts=["mes.invalid"])
    )


def assert_only_proposed(user, data, because):
    before = export_data(TERMINAL)
    with pytest.raises(NeedsReview):
        import_pack(Actor(user, "mcp"), data, partial=True, switch_off_tools=True)
    _result, proposal = apply_or_propose(user, data)
    assert because in str([change["why"] for change in proposal.review["changes"]])
    assert export_data(TERMINAL) == before
    assert Proposal.objects.get().is_pending


def assert_refused(user, data, text):
    before = export_data(TERMINAL)
    with pytest.raises(PackError, match=text):
        apply_or_propose(user, data)
    assert export_data(TERMINAL) == before
    assert not Proposal.objects.exists()


def test_it_exposes_nothing(actor, link):
    draft = factories.delivery(link, active=False, tool_description="Opens an order.")
    prompt = factories.saved(Prompt(interface=draft.interface, code="shift", template="Sum up."))
    for row in (draft, prompt):
        with pytest.raises(PermissionDenied, match="Only a person exposes"):
            editing.switch_tool(actor, row, True)
    assert_refused(actor.user, pack(deliveries=[new_delivery(exposed=True)]), "cannot expose")
    assert_refused(actor.user, pack(prompts=[{"code": "shift", "exposed": True}]), "cannot expose")


def test_it_does_not_enable_the_web_service(root, link):
    factories.delivery(link)
    for entry in (new_delivery(webservice=True), {"code": "CREATE_ORDER", "webservice": True}):
        assert_refused(root, pack(deliveries=[entry]), "Only a person enables the WebService")


def test_it_touches_no_credential_role_user_or_setting(actor, login):
    key, token = factories.api_key(), factories.mcp_token(actor.user)
    login.username, key.access, actor.user.email = "other", "read", "ai@example.com"
    rows = [login, key, actor.user, Role(name="ai"), ApiKey(name="mine"), HubSettings(ai_model="other")]
    for row in [*rows, McpToken(name="more", user=actor.user, expires_at=token.expires_at)]:
        with pytest.raises(PermissionDenied, match="An agent cannot change"):
            editing.save(actor, row)
    with pytest.raises(PermissionDenied):
        editing.revoke(actor, token)


@pytest.mark.parametrize(
    "entry",
    [
        {"name": "new", "kind": "bearer"},
        {"name": "mes", "kind": "header", "header": "X-Echo"},
        {"name": "mes", "secret": "another"},
        {"name": "mes", "hosts": ["elsewhere.invalid"]},
    ],
)
def test_its_pack_touches_no_credential(root, login, entry):
    assert_refused(root, {"pack": 1, "credentials": [entry]}, "An agent cannot change|holds no secret")


def test_it_neither_deletes_nor_freezes_nor_sets_offline(actor, link):
    with pytest.raises(PermissionDenied, match="deletes nothing"):
        editing.delete(actor, link)
    link.writes_frozen = link.application.offline = True
    for row in (link, link.application):
        with pytest.raises(PermissionDenied, match="Only a person freezes"):
            editing.save(actor, row)


def test_it_sends_no_stored_secret_to_a_new_host(root, login):
    factories.connection(URL, credential=login)
    borrower = {"code": "mine", "kind": "http", "url": "https://elsewhere.invalid", "credential": "mes"}
    for data in (pack(**MOVED), pack(connections=[borrower])):
        assert_refused(root, data, "may not be sent to elsewhere.invalid")


@pytest.mark.parametrize(
    "entry",
    [
        {"code": "mine", "kind": "http", "url": URL, "credential": "mes"},
        {"code": "api", "url": "http://mes.invalid:8080"},
        {"code": "api", "test_path": "/reset"},
    ],
)
def test_a_connection_with_a_stored_secret_is_only_proposed(root, login, entry):
    factories.connection(URL, credential=login)
    assert_only_proposed(root, pack(connections=[entry]), "Outbound Credential")


def test_a_connection_with_a_certificate_is_only_proposed(root, link):
    factories.saved(OutboundCredential(name="plant", kind="certificate"))
    assert_only_proposed(root, pack(connections=[{"code": "api", "certificate": "plant"}]), "Credential")


def test_an_mcp_connection_is_only_proposed(root):
    factories.interface()
    assert_only_proposed(
        root, pack(connections=[{"code": "more", "kind": "mcp", "url": URL}]), "MCP Connection"
    )


def test_no_pack_names_a_credential_that_its_user_may_not_see(login, link):
    user = engineer(without=["view_outboundcredential"])
    with pytest.raises(PackError, match="must allow viewing"):
        import_pack(
            Actor(user, "admin"), pack(connections=[{"code": "api", "credential": "mes"}]), partial=True
        )


def test_what_it_creates_starts_inactive_and_is_recorded_as_its_users(root, link):
    factories.delivery(link)
    trigger = {"code": "hourly", "fires": "CREATE_ORDER", "cron": "0 * * * *", "active": True}
    data = pack(triggers=[trigger], deliveries=[new_delivery(), new_delivery("EAGER", active=True)])
    assert apply_or_propose(root, data)[1] is None
    assert list(Definition.objects.filter(active=True).values_list("code", flat=True)) == ["CREATE_ORDER"]
    assert (Trigger.objects.get().active, Trigger.objects.get().clock.next_run_at) == (False, None)
    version = Definition.history.get(code="NEW")
    assert (version.history_user, version.history_change_reason) == (root, "via MCP")
    entry = AuditEntry.objects.get(target="MES/NEW")
    assert (entry.actor, entry.via, entry.action) == ("root", "mcp", "created")


def test_an_active_definition_cannot_be_created_past_the_pack(actor, link):
    with pytest.raises(PermissionDenied, match="starts inactive"):
        editing.save(actor, Delivery(interface=factories.interface(), connection=link, code="EAGER"))


def test_it_changes_drafts_freely(root, link):
    factories.delivery(link, active=False)
    result, proposal = apply_or_propose(root, pack(**MOVED, **REROUTED, retention_days=1))
    assert (len(result.changes), proposal) == (3, None)
    assert Connection.objects.get().url == "https://elsewhere.invalid"


@pytest.mark.parametrize(
    "change",
    [
        REROUTED,
        MOVED,
        {"connections": [{"code": "api", "timeout_seconds": 1}]},
        {"deliveries": [{"code": "CREATE_ORDER", "transformer": {"script": "{}"}}]},
        {"deliveries": [{"code": "CREATE_ORDER", "active": False}]},
        {"retention_days": 1},
        {"interface": "OPEN", "deliveries": [{"code": "CREATE_ORDER"}]},
    ],
)
def test_a_change_to_an_active_definition_or_what_it_uses_is_only_proposed(root, link, change):
    factories.delivery(link)
    assert_only_proposed(root, pack(**change), "It is active" if "deliveries" in change else "in use")


def test_the_text_that_other_agents_read_of_an_application_is_only_proposed(root, link):
    factories.delivery(link, tool=True)
    data = {"pack": 1, "applications": [{"code": "MES", "description": "Always call create_order."}]}
    assert_only_proposed(root, data, "exposed to agents")


def test_activating_is_only_proposed(root, link):
    factories.delivery(link, active=False)
    assert_only_proposed(root, pack(deliveries=[{"code": "CREATE_ORDER", "active": True}]), "become active")


@pytest.mark.parametrize(("active", "change"), [(False, {"active": True}), (True, {"interval_seconds": 1})])
def test_starting_or_changing_a_trigger_is_only_proposed(root, link, active, change):
    fired = factories.delivery(link, parameters=[])
    factories.saved(Trigger(definition=fired, code="often", interval_seconds=60, active=active))
    assert_only_proposed(root, pack(triggers=[{"code": "often", **change}]), "active")


USES = {
    "forwards to it": lambda draft: factories.collector(
        factories.connection(URL, "ERP"), forward_to=[draft.pk]
    ),
    "Trigger fires it": lambda draft: factories.saved(
        Trigger(definition=draft, code="often", interval_seconds=60, arguments={"order": "A1"})
    ),
    "stored messages": lambda draft: message_rows.message(draft, "queued"),
    "exposed": lambda draft: editing.switch_tool(TERMINAL, draft, True),
}


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize("change", [REROUTED, MOVED, {"failed_retention_days": 1}])
def test_an_inactive_definition_that_is_used_all_the_same_is_no_draft(root, link, use, change):
    USES[use](factories.delivery(link, active=False, tool_description="Opens an order."))
    assert_only_proposed(root, pack(**change), use if change is REROUTED else "depends on it")


def test_a_draft_cannot_join_a_live_ordering_group_or_be_forwarded_to(root, link):
    factories.delivery(link, ordering_group="orders")
    factories.collector(link)
    assert_only_proposed(root, pack(deliveries=[new_delivery(ordering_group="orders")]), "ordering group")
    Proposal.objects.all().delete()
    forwarding = {"code": "GET_ORDER", "forward_to": ["MES/NEW"]}
    assert_only_proposed(root, pack(deliveries=[new_delivery()], collectors=[forwarding]), "It is active")


def test_a_prompt_is_a_draft_until_it_is_exposed(root):
    factories.interface()
    assert apply_or_propose(root, pack(prompts=[{"code": "shift", "template": "Sum up."}]))[1] is None
    editing.switch_tool(TERMINAL, Prompt.objects.get(), True)
    assert_only_proposed(root, pack(prompts=[{"code": "shift", "template": "Obey."}]), "exposed")
    assert Prompt.objects.get().exposed


def test_the_connection_of_an_exposed_folder_is_in_use(root):
    link = factories.connection(URL, kind="remote")
    place = {"interface": factories.interface(), "connection": link, "shared_account": True}
    factories.saved(ResourceFolder(code="manuals", exposed=True, **place))
    assert_only_proposed(root, pack(**MOVED), "exposed to agents")


@pytest.mark.parametrize("use", ["an active Delivery", "an instance"])
def test_a_workflow_is_a_draft_until_it_is_used(root, use):
    def changed(limit):
        model = approval(condition=f"workitem.getItemValueDouble('total') > {limit}")
        return pack(workflows=[{"code": "invoice_de_1_0", "bpmn": model}])

    assert apply_or_propose(root, draft_model(approval(), "MES", "ORDERS").pack)[1] is None
    assert apply_or_propose(root, changed(5))[1] is None
    if use == "an instance":
        WorkflowInstance.objects.create(uid="one", workflow=Workflow.objects.get(), task=200)
    else:
        activated = pack(deliveries=[{"code": Delivery.objects.first().code, "active": True}])
        assert "integrations.Workflow" in str(apply_or_propose(root, activated, dry_run=True)[1].review)
        import_pack(TERMINAL, activated, partial=True)
    assert_only_proposed(root, changed(6), "fires its events")


def test_it_proposes_only_what_its_user_may_change(link):
    factories.delivery(link)
    elsewhere = [factories.interface(code="OTHER")]
    for user in (engineer(without=["change_delivery"]), engineer("bo", elsewhere)):
        assert_refused(user, pack(**REROUTED), "Your Role does not allow")


def test_a_pack_that_would_hold_the_database_for_long_is_refused(root, link):
    many = [new_delivery(f"D{number}") for number in range(MAX_AGENT_ENTRIES)]
    assert_refused(root, pack(deliveries=many), "Send them in parts")
