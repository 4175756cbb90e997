import pytest
from django.db import connection
from django.urls import reverse

from audit.models import AuditEntry
from integrations.admin import hub_settings
from integrations.models import HubSettings
from tests import factories
from tests.admin.suite import get_without_writing
from tests.ai.scripted import scripted_ai

pytestmark = pytest.mark.django_db

MENU = reverse("admin:integrations_hubsettings_changelist")
PAGE = reverse("admin:integrations_hubsettings_change", args=[1])
HISTORY = reverse("admin:integrations_hubsettings_history", args=[1])
AI = {"ai_base_url": "http://127.0.0.1:9/v1", "ai_model": "small", "integration_server_enabled": "on"}


def test_it_opens_on_an_empty_installation_without_writing(admin_client):
    assert admin_client.get(MENU).url == PAGE
    for url in (PAGE, HISTORY):
        assert get_without_writing(admin_client, url).status_code == 200


@pytest.mark.parametrize(
    ("permissions", "partial", "opens"),
    [((), False, False), (["view_hubsettings"], False, True), (["change_hubsettings"], True, True)],
)
def test_changing_needs_the_permission_on_all_interfaces(client, permissions, partial, opens):
    client.force_login(factories.user("ana", permissions, [factories.interface()] if partial else None))
    for url in (MENU, PAGE, HISTORY):
        assert client.get(url, follow=True).status_code == (200 if opens else 403)
    assert client.post(PAGE, AI | {"_test_ai": ""}).status_code == 403
    assert not HubSettings.objects.exists()


def test_the_key_is_kept_and_never_shown(admin_client):
    admin_client.post(PAGE, AI | {"new_key": "sk-plant"})
    admin_client.post(PAGE, AI | {"ai_model": "large"})
    assert (HubSettings.load().ai_model, HubSettings.load().ai_api_key) == ("large", "sk-plant")
    assert not any("sk-plant" in admin_client.get(url).text for url in (PAGE, HISTORY))
    admin_client.post(PAGE, AI | {"forget_key": "on"})
    assert HubSettings.load().ai_api_key == ""


def test_the_key_does_not_follow_a_new_address(admin_client):
    admin_client.post(PAGE, AI | {"new_key": "sk-plant"})
    for address in ("http://127.0.0.1:8/v1", ""):
        assert "Enter the key again" in admin_client.post(PAGE, AI | {"ai_base_url": address}).text
    assert HubSettings.load().ai_base_url == AI["ai_base_url"]


def test_an_address_with_a_password_is_refused(admin_client):
    assert "no password" in admin_client.post(PAGE, AI | {"ai_base_url": "http://a:b@127.0.0.1/v1"}).text


def test_the_test_button_asks_the_ai_that_was_just_typed(admin_client):
    with scripted_ai() as ai:
        form = AI | {"ai_base_url": ai.url, "_test_ai": ""}
        assert "The AI works: small answered" in admin_client.post(PAGE, form, follow=True).text
        ai.answers(401)
        assert "refused the API key" in admin_client.post(PAGE, form, follow=True).text
    assert list(AuditEntry.objects.values_list("action", flat=True)[:2]) == ["ai_failed", "ai_tested"]


def test_no_transaction_waits_for_the_ai(admin_client, monkeypatch):
    depths = [len(connection.atomic_blocks)]
    monkeypatch.setattr(hub_settings, "ask", lambda *args: depths.append(len(connection.atomic_blocks)))
    admin_client.post(PAGE, AI | {"_test_ai": ""})
    assert depths[1] == depths[0]
