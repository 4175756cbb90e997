from datetime import timedelta

import pytest
from axes.models import AccessAttempt
from django.db.models import F

from audit.models import AuditEntry
from tests import factories


@pytest.fixture(autouse=True)
def people(db):
    factories.user("ana"), factories.user("rui")


def sign_in(client, name, password, address="10.0.0.7"):
    form = {"username": name, "password": password, "next": "/admin/"}
    return client.post("/admin/login/", form, REMOTE_ADDR=address)


def recorded():
    return list(AuditEntry.objects.filter(via="admin").order_by("pk").values_list("actor", "action"))


def test_signing_in_and_out_and_failing_to_are_recorded_with_the_address(client):
    sign_in(client, "ana", "wrong")
    sign_in(client, "ana", "ana")
    assert AuditEntry.objects.first().detail == "10.0.0.7"
    client.post("/admin/logout/")
    assert recorded() == [("ana", "sign_in_failed"), ("ana", "signed_in"), ("ana", "signed_out")]


def test_a_password_typed_as_the_name_is_not_recorded(client):
    sign_in(client, "hunter2-secret", "x")
    assert recorded() == [("(unknown user)", "sign_in_failed")]


def test_five_failures_pause_that_name_at_that_address_for_a_while(client):
    assert [sign_in(client, "ana", "wrong").status_code for _ in range(5)] == [200] * 4 + [429]
    refused = sign_in(client, "ana", "ana")
    assert refused.status_code == 429
    assert "Too many failed sign-ins" in refused.text
    assert "--color-primary-600" in refused.text
    assert sorted(recorded()) == [("ana", "locked_out")] + [("ana", "sign_in_failed")] * 5

    assert sign_in(client, "rui", "rui").status_code == 302
    assert sign_in(client, "ana", "ana", "10.0.0.8").status_code == 302
    AccessAttempt.objects.update(attempt_time=F("attempt_time") - timedelta(minutes=16))
    assert sign_in(client, "ana", "ana").status_code == 302
