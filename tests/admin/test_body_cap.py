import http.client

import pytest

from cms.body_cap import ANYONE_MB, SIGNED_IN_MB

SMALL = ANYONE_MB << 20


def post(hub, body, **headers):
    """A list is sent in chunks, with no length. The 403 for no CSRF token shows that Django got it."""
    connection = http.client.HTTPConnection("127.0.0.1", hub.port, timeout=30)
    connection.request("POST", "/admin/login/", body, headers)
    with connection.getresponse() as response:
        answer = response.status, response.read().decode()
    connection.close()
    return answer


@pytest.mark.parametrize("sent_as", [bytes, lambda size: [bytes(size)]], ids=["length", "chunks"])
def test_only_a_signed_in_user_may_send_a_large_request(hub, admin_client, sent_as):
    refusal = (413, "A request to the admin can have at most 1 MB before you sign in.\n")
    assert post(hub, sent_as(SMALL))[0] == 403
    assert post(hub, sent_as(SMALL + 1)) == refusal
    assert post(hub, sent_as(SMALL + 1), Cookie="sessionid=" + "a" * 32) == refusal
    assert post(hub, sent_as(SMALL + 1), Cookie=f"sessionid={admin_client.session.session_key}")[0] == 403


def test_a_request_past_the_limit_for_users_is_refused_before_its_body_comes(hub, admin_client):
    headers = {"Cookie": f"sessionid={admin_client.session.session_key}"}
    headers["Content-Length"] = str((SIGNED_IN_MB << 20) + 1)
    assert post(hub, None, **headers) == (413, "A request to the admin can have at most 64 MB.\n")


def test_an_unknown_host_name_is_told_which_setting_to_change(hub):
    status, text = post(hub, None, Host="plant-hub:8000")
    assert (status, "CMS_PUBLIC_URL" in text) == (400, True)
