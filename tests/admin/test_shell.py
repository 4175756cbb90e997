import pytest
from django.urls import reverse

from cms.menu import MENU
from integrations.models import Application
from tests import factories
from tests.admin.forms import errors_of, submit, url_of

pytestmark = pytest.mark.django_db


def menu_of(client):
    groups = client.get(reverse("admin:index")).context["sidebar_navigation"]
    return {str(item["title"]): item["link"] for group in groups for item in group["items"]}


def test_every_menu_entry_opens_on_an_empty_installation(admin_client):
    links = menu_of(admin_client)
    assert len(links) == sum(len(entries) for _title, entries in MENU)
    for link in links.values():
        assert admin_client.get(link, follow=True).status_code == 200, link


def test_the_menu_shows_only_what_the_role_allows(client):
    client.force_login(factories.user("ana", ["view_delivery"]))
    assert list(menu_of(client)) == ["Dashboard", "Deliveries"]


def test_the_language_can_be_switched(admin_client):
    admin_client.post(reverse("set_language"), {"language": "pt-br"})
    assert '<html lang="pt-br"' in admin_client.get(reverse("admin:index")).text


def test_an_application_is_set_offline_on_its_form(admin_client):
    submit(admin_client, url_of(factories.interface().application), {"offline": "on"})
    assert Application.objects.get().offline


def test_a_code_cannot_be_used_twice_in_an_application(admin_client):
    second = factories.interface(code="STOCK")
    factories.interface(code="ORDERS")
    assert "already used" in str(errors_of(submit(admin_client, url_of(second), {"code": "ORDERS"})))


def test_history_pages_compare_across_their_edge(admin_client):
    application = factories.interface().application
    for number in range(21):
        application.name = f"v{number}"
        factories.saved(application)
    first, second = (admin_client.get(url_of(application, "history"), {"p": p}).context for p in (1, 2))
    assert first["versions"][-1]["changes"] == [("Name", "v0", "v1")]
    assert [each["changes"] for each in second["versions"]] == [[("Name", "", "v0")], []]
