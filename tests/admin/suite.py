"""What every screen inherits: no, partial and full permission, safe GETs, and a constant query count."""

import pytest
from django.contrib import admin
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from integrations.admin.base.actions import actions_of
from tests import factories


def get_without_writing(client, url):
    with CaptureQueriesContext(connection) as queries:
        response = client.get(url)
    assert not [each["sql"] for each in queries if each["sql"].startswith(("INSERT", "UPDATE", "DELETE"))]
    return response


@pytest.mark.django_db
class PageSuite:
    """Set `url` and `permissions` (codenames), and write `make`."""

    url: str
    permissions: tuple[str, ...]
    bounded_by_interface = True  # False for what belongs to the whole hub

    def make(self, interface, name):
        """Stores and returns something within `interface` that the screen shows as `name`."""
        raise NotImplementedError

    @pytest.fixture
    def rows(self):
        """One row within the partial user's reach, and one outside it."""
        self.inside, self.outside = factories.interface("MINE"), factories.interface("THEIRS")
        return self.make(self.inside, "NEAR_ROW"), self.make(self.outside, "FAR_ROW")

    def sign_in(self, client, reach):
        permissions = () if reach == "no" else self.permissions
        client.force_login(factories.user(reach, permissions, [self.inside] if reach == "partial" else None))

    def test_a_stranger_is_sent_to_sign_in(self, client):
        assert client.get(self.url).url.startswith(reverse("admin:login"))

    def test_without_permission_it_is_refused_and_not_in_the_menu(self, client, rows):
        self.sign_in(client, "no")
        assert get_without_writing(client, self.url).status_code == 403
        assert f'href="{self.url}"' not in client.get(reverse("admin:password_change")).text

    def test_partial_permission_shows_only_the_users_interfaces(self, client, rows):
        self.sign_in(client, "partial")
        text = get_without_writing(client, self.url).text
        assert "NEAR_ROW" in text
        if self.bounded_by_interface:
            assert "FAR_ROW" not in text
            assert "THEIRS" not in text

    def test_full_permission_shows_everything(self, client, rows):
        self.sign_in(client, "full")
        text = get_without_writing(client, self.url).text
        assert "NEAR_ROW" in text
        assert "FAR_ROW" in text

    def test_the_query_count_does_not_grow_with_the_rows(self, client, rows, django_assert_max_num_queries):
        self.sign_in(client, "full")
        client.get(self.url)
        with CaptureQueriesContext(connection) as few:
            client.get(self.url)
        allowed = len(few)
        for number in range(4):
            self.make(factories.interface(f"MORE{number}"), f"ROW_{number}")
        with django_assert_max_num_queries(allowed):
            client.get(self.url)


class ScreenSuite(PageSuite):
    """For a ScopedAdmin or a ConfigAdmin: set `model`, and write `make`."""

    model: type
    also_needs: tuple[str, ...] = ()

    @property
    def screen(self):
        return admin.site.get_model_admin(self.model)

    @property
    def url(self):
        return self.screen.url("changelist")

    @property
    def permissions(self):
        own = [f"{verb}_{self.model._meta.model_name}" for verb in ("view", "add", "change", "delete")]
        of_actions = [each.permission.split(".")[1] for each in actions_of(type(self.screen)).values()]
        return (*own, *of_actions, *self.also_needs)

    def pages_of(self, row):
        views = ("change", "delete", "history") if hasattr(self.model, "history") else ("change",)
        return [self.screen.url(view, row.pk) for view in views]

    def actions_on(self, row):
        return [self.screen.url("action", row.pk, name) for name in actions_of(type(self.screen))]

    def assert_out_of_reach(self, client, row, name):
        for url in self.pages_of(row) + self.actions_on(row):
            for send in (client.get, lambda url: client.post(url, {"post": "yes"})):
                response = send(url)
                assert response.status_code in (302, 403, 404, 405), url
                assert response.status_code != 302 or response.url == reverse("admin:index"), url
                assert name not in response.text, url
        assert self.model._base_manager.filter(pk=row.pk).exists()

    def test_without_permission_no_row_opens_or_changes(self, client, rows):
        self.sign_in(client, "no")
        self.assert_out_of_reach(client, rows[0], "NEAR_ROW")
        assert client.get(self.screen.url("add")).status_code == 403

    def test_a_row_outside_the_users_interfaces_looks_absent(self, client, rows):
        self.sign_in(client, "partial")
        assert client.get(self.pages_of(rows[0])[0]).status_code == 200
        if self.bounded_by_interface:
            self.assert_out_of_reach(client, rows[1], "FAR_ROW")
            for url in (self.screen.url("add"), self.pages_of(rows[0])[0]):
                assert "THEIRS" not in client.get(url).text

    def test_nothing_changes_on_get(self, client, rows):
        self.sign_in(client, "full")
        assert get_without_writing(client, self.pages_of(rows[0])[0]).status_code == 200
        for url in [self.screen.url("add"), *self.pages_of(rows[0])[1:]]:
            assert get_without_writing(client, url).status_code in (200, 403), url
        for url in self.actions_on(rows[0]):
            assert get_without_writing(client, url).status_code == 405, url

    def test_viewing_alone_allows_no_change(self, client, rows):
        client.force_login(factories.user("viewer", [f"view_{self.model._meta.model_name}"]))
        assert client.get(self.pages_of(rows[0])[0]).status_code == 200
        viewing = f"{self.model._meta.app_label}.view_{self.model._meta.model_name}"
        guarded = [name for name, each in actions_of(type(self.screen)).items() if each.permission != viewing]
        urls = [self.screen.url("action", rows[0].pk, name) for name in guarded]
        for url in self.pages_of(rows[0])[:2] + urls:
            assert client.post(url, {"post": "yes"}).status_code == 403, url

    def test_the_empty_screen_says_what_to_do_first(self):
        assert str(self.screen.empty_state).endswith(".")
