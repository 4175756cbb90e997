import pytest
from django.urls import reverse

from tests import factories
from tests.programs import free_port

pytestmark = pytest.mark.django_db(transaction=True)


def oven(port):
    return factories.connection(f"tcp://127.0.0.1:{port}", kind="modbus", code="plc")


def test_a_panel_is_only_for_those_who_may_change_the_applications_collectors(client, plc):
    url = reverse("admin:modbus_words", args=[oven(plc.port).pk])
    people = {
        403: factories.user("viewer", ["view_collector", "view_connection"]),
        404: factories.user("stranger", ["change_collector"], [factories.interface("ERP")]),
        200: factories.user("owner", ["change_collector"], [factories.interface()]),
    }
    for status, person in people.items():
        assert plc.requests == []
        client.force_login(person)
        assert client.post(url, {"table": "input", "address": "299"}).status_code == status
    assert plc.requests == [(4, 299)] * 3  # four words, two, then the one there is


@pytest.mark.parametrize(("address", "told"), [("0", "refused the connection"), ("-1", "from 0 to 65535")])
def test_a_panel_says_why_it_has_nothing_to_show(admin_client, address, told):
    url = reverse("admin:modbus_words", args=[oven(free_port()).pk])
    assert told in admin_client.post(url, {"table": "holding", "address": address}).text
