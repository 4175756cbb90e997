from decimal import Decimal

import pytest

from integrations.admin.messages import showing
from tests import factories
from tests.message_rows import attempt, message

LIST = "/admin/integrations/message/"


@pytest.fixture
def delivery(db):
    return factories.delivery(factories.connection())


def page_of(client, shown, view="change"):
    return client.get(f"{LIST}{shown.uid}/{view}/")


def test_it_shows_the_input_each_attempt_and_the_family(admin_client, delivery):
    parent = message(factories.collector(delivery.connection))
    shown = message(delivery, origin="forward", parent_uid=parent.uid, content={"order": "<b>A1</b>"})
    attempt(shown, {"url": "/first"}, {"status": 503}, "temporary", detail="Busy.")
    attempt(shown, {"url": "/second", "body": '<a b="c"/>'}, {"status": 201, "body": {"document": "49"}})
    child = message(delivery, parent_uid=shown.uid)
    text = page_of(admin_client, shown).text
    for expected in ("&lt;b&gt;A1", "/first", "503", "Busy.", "&lt;a b=&quot;c&quot;/&gt;", "document"):
        assert expected in text
    assert parent.uid in text
    assert child.uid in text


def test_long_numbers_keep_their_digits(admin_client, delivery):
    numbers = [7615917337495251231, Decimal("1234567891011.1213141"), Decimal("0.00000001")]
    shown = message(delivery, "error", content={"n": numbers})
    for response in (
        admin_client.get(LIST),
        page_of(admin_client, shown),
        page_of(admin_client, shown, "resend"),
    ):
        for digits in ("7615917337495251231", "1234567891011.1213141", "0.00000001"):
            assert digits in response.text


def test_an_agents_message_carries_the_robot_wherever_it_is_shown(admin_client, delivery):
    by_agent = message(delivery, origin="mcp", tool="create_order", caller_name="planner")
    by_person = message(delivery, parent_uid=by_agent.uid, origin="admin", tool="create_order")
    for response in (
        admin_client.get(LIST),
        page_of(admin_client, by_agent),
        page_of(admin_client, by_person),
    ):
        assert 'title="From an agent: tool create_order, credential planner"' in response.text
        assert response.text.count("smart_toy") == 1


@pytest.mark.parametrize("permitted", [False, True])
def test_encrypted_content_needs_its_permission_on_that_interface(client, delivery, permitted):
    shown = message(delivery, "error", content={"pay": "SALARY"}, encrypted=True)
    tried = attempt(shown, {"body": "SALARY"}, {"body": "SALARY"})
    person = factories.user("ana", ["view_message", "operate_message"])
    where = delivery.interface if permitted else factories.interface("ERP")
    person.groups.add(*factories.user("reader", ["view_encrypted_content"], [where]).groups.all())
    client.force_login(person)
    for view in ("change", "resend", "content/input", f"content/reply-{tried.pk}"):
        assert ("SALARY" in page_of(client, shown, view).text) == permitted, view
    assert "gAAAA" not in client.get(LIST).text


def test_a_waiting_message_names_what_blocks_it_unless_that_is_out_of_reach(client, admin_client, delivery):
    other = factories.delivery(delivery.connection, "HIDDEN_ONE", within="OTHER")
    held = message(other, "error", line="A1", has_turn=True)
    waiting = message(delivery, "queued", line="A1")
    assert held.uid in page_of(admin_client, waiting).text
    assert "Waiting now: 1." in page_of(admin_client, held).text
    client.force_login(factories.user("ana", ["view_message"], [delivery.interface]))
    text = page_of(client, waiting).text
    assert "waits behind" in text
    assert "HIDDEN_ONE" not in text


def test_long_content_is_cut_on_screen_and_whole_in_its_download(admin_client, delivery):
    body = "x" * showing.SHOWN_CHARACTERS + "THE_END"
    shown = message(delivery, content={"corpo": body})
    assert "THE_END" not in page_of(admin_client, shown).text
    assert page_of(admin_client, shown, "content/input").text == body


def test_characters_that_reorder_text_are_shown_and_not_obeyed(admin_client, delivery):
    assert "\\u202e052" in page_of(admin_client, message(delivery, content={"celsius": "\u202e052"})).text
