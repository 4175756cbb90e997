"""The buttons, against the real queue and a real destination."""

import pytest

from audit.models import AuditEntry
from integrations.admin.base import looking_back
from integrations.models import Message
from tests import factories
from tests.hub import reaches
from tests.message_rows import message

LIST = "/admin/integrations/message/"


@pytest.fixture
def link(hub, destination):
    return factories.connection(destination.url)


@pytest.fixture
def operator(client, hub):
    client.force_login(factories.user("ana", ["view_message", "operate_message"]))
    return client


def press(client, shown, button, **data):
    return client.post(f"{LIST}{shown.uid}/do/{button}/", data, follow=True)


def resend(client, shown, text=None, **data):
    form = client.get(url := f"{LIST}{shown.uid}/resend/").context["form"]
    return client.post(url, form.initial | ({"input": text} if text else {}) | data)


def test_retry_warns_before_passing_newer_messages(operator, link, destination):
    delivery = factories.delivery(link)
    failed = message(delivery, "error")
    message(delivery)
    assert "out of order" in press(operator, failed, "retry").text
    assert Message.objects.get(pk=failed.pk).status == "error"
    press(operator, failed, "retry", confirmed="")
    reaches(failed.uid)
    assert [each.headers["Idempotency-Key"] for each in destination.received] == [failed.uid]
    assert AuditEntry.objects.get(action="message_retried").actor == "ana"


def test_a_correction_is_checked_sent_once_and_leaves_the_original(operator, link, destination):
    parameters = [{"alias": "serial", "type": "integer", "required": True}]
    failed = message(factories.delivery(link, parameters=parameters), "error", content={"serial": 1})
    assert "This is not JSON" in resend(operator, failed, '{"serial": ').text
    assert "Nothing was stored or sent" in resend(operator, failed, '{"serial": "x"}').text
    twice = [resend(operator, failed, '{"serial": 7615917337495251231}', once="k").url for _ in range(2)]
    copy = reaches(Message.objects.get(parent_uid=failed.uid).uid)
    assert twice == [f"{LIST}{copy.uid}/change/"] * 2
    assert [each.json for each in destination.received] == [{"serial": 7615917337495251231}]
    assert (copy.caller_name, Message.objects.get(pk=failed.pk).input) == ("ana", {"serial": 1})


def test_a_finished_body_is_corrected_as_text_and_keeps_its_line_ends(operator, link, destination):
    note = factories.delivery(link, parameters=None, content_type="text/plain", mode="sync")
    resend(operator, message(note, "error", content={"corpo": "a\nb"}), "a\r\nc")
    assert destination.received[0].body == "a\nc"


def test_encrypted_input_is_resent_unchanged_by_someone_who_may_not_read_it(operator, link, destination):
    sealed = message(factories.delivery(link, mode="sync"), "error", encrypted=True)
    resend(operator, sealed, '{"order": "FORGED"}')
    assert destination.received[0].json == {"order": "A1"}
    assert Message.objects.get(parent_uid=sealed.uid).encrypted


@pytest.mark.parametrize(("button", "status"), [("mark_done", "done"), ("cancel", "cancelled")])
def test_settling_a_held_failure_lets_its_line_move(operator, hub, link, destination, button, status):
    factories.delivery(link, hold_on_failure=True)
    key = factories.api_key()
    destination.answers({}, 500)
    held = reaches(hub.deliver(key, "CREATE_ORDER", {"order": "A1"}).json["message_id"], "error")
    destination.answers({})
    behind = hub.deliver(key, "CREATE_ORDER", {"order": "A2"}).json["message_id"]
    assert "1 failed message holds up" in operator.get("/admin/").text
    press(operator, held, button)
    reaches(behind)
    assert Message.objects.get(pk=held.pk).status == status


def test_a_bulk_retry_goes_oldest_first_past_the_page_and_leaves_unknown_outcomes(
    operator, link, destination
):
    delivery, orders = factories.delivery(link), [str(number) for number in range(looking_back.PAGE_SIZE + 2)]
    unknown = message(delivery, "error", reason="outcome_unknown")
    outside = message(delivery, "cancelled")
    *_, last = [message(delivery, "error", content={"order": order}) for order in orders]
    shown = operator.get(url := f"{LIST}?status=failed").context["found"].ids
    message(delivery, "error", content={"order": "failed after the page was opened"})
    form = {"action": "retry", "selected": shown, "all_matching": "on", "confirmed": "on"}
    text = operator.post(url, form, follow=True).text
    assert f"{len(orders)} done" in text
    assert "1 left as they were: An unknown outcome" in text
    reaches(last.uid)
    assert [each.json["order"] for each in destination.received] == orders
    assert [Message.objects.get(pk=each.pk).status for each in (unknown, outside)] == ["error", "cancelled"]


def test_a_bulk_resend_copies_each_selected_message(operator, link, destination):
    delivery = factories.delivery(link, mode="sync", ordering="none")
    chosen = [message(delivery, "error", content={"order": order}).pk for order in ("A1", "A2", "A3")][:2]
    operator.post(LIST, {"action": "resend", "selected": chosen})
    assert [each.json["order"] for each in destination.received] == ["A1", "A2"]
