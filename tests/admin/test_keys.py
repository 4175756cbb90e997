import base64
import re

import pytest
from django.contrib.auth.models import User
from django.urls import reverse
from django.utils import timezone

from audit.models import AuditEntry
from integrations.models import ApiKey, InboundCredential, McpToken, ToolUsage
from integrations.secrecy import vault
from tests import factories
from tests.admin.suite import ScreenSuite, get_without_writing


class KeySuite(ScreenSuite):
    also_needs = ("view_application", "copy_secret")

    def make(self, interface, name):
        return factories.api_key(name, [interface], model=self.model)

    def copies(self):
        return list(AuditEntry.objects.filter(action="secret_copied").values_list("actor", "target"))

    def test_the_secret_is_on_no_page(self, client, rows):
        self.sign_in(client, "full")
        key = rows[0]
        for url in [self.url, *self.pages_of(key), self.screen.url("connect", key.pk)]:
            assert key.issued_secret not in get_without_writing(client, url).text

    def test_copying_gives_the_secret_and_records_who_took_it(self, client, rows):
        self.sign_in(client, "partial")
        url = self.screen.url("copy", rows[0].pk, "secret")
        assert client.get(url).status_code == 405
        response = client.post(url)
        assert response.json() == {"text": rows[0].issued_secret}
        assert "no-store" in response["Cache-Control"]
        assert self.copies() == [("partial", "NEAR_ROW")]

    def test_copying_needs_its_permission_on_every_interface_of_the_key(self, client, rows):
        shared = factories.api_key("shared", [self.inside, self.outside], model=self.model)
        self.sign_in(client, "partial")
        assert client.post(self.screen.url("copy", rows[1].pk, "secret")).status_code == 404
        assert client.post(self.screen.url("copy", shared.pk, "secret")).status_code == 403
        for view in ("change", "connect", "history"):
            assert "THEIRS" not in client.get(self.screen.url(view, shared.pk)).text
        client.force_login(factories.user("editor", set(self.permissions) - {"copy_secret"}))
        assert client.post(self.screen.url("copy", rows[0].pk, "secret")).status_code == 403
        assert "data-copy-url" not in client.get(self.url).text
        assert self.copies() == []

    def test_connect_follows_the_users_reach(self, client, rows):
        self.sign_in(client, "no")
        assert client.get(self.screen.url("connect", rows[0].pk)).status_code == 403
        self.sign_in(client, "partial")
        assert client.get(self.screen.url("connect", rows[1].pk)).status_code == 404
        text = client.get(self.screen.url("connect", rows[0].pk)).text
        assert "http://testserver/api/mcp/applications/MINE" in text
        assert self.header in text

    def test_a_new_one_is_read_only_by_default_and_opens_for_copying(self, client, rows):
        self.sign_in(client, "partial")
        add = self.screen.url("add")
        assert client.get(add).context["adminform"].form["access"].value() == "read"
        form = {"name": "new", "access": "read", "_save": ""}
        assert client.post(add, form | {"interfaces": [self.outside.pk]}).context["errors"]
        response = client.post(add, form | {"interfaces": [self.inside.pk]})
        key = self.model.objects.get(name="new")
        assert response.url == self.screen.url("change", key.pk)
        assert key.digest == vault.digest(key.secret)

    def test_a_revoked_one_is_no_longer_copied(self, client, rows):
        self.sign_in(client, "full")
        client.post(self.screen.url("action", rows[0].pk, "revoke"))
        assert [key.name for key in client.get(self.url, {"state": "revoked"}).context["cl"].result_list] == [
            "NEAR_ROW"
        ]
        assert client.post(self.screen.url("copy", rows[0].pk, "secret")).status_code == 403

    def test_the_list_shows_the_last_tool_call(self, client, rows):
        tool, now = factories.delivery(factories.connection(), tool=True), timezone.now()
        ToolUsage.objects.create(definition=tool, caller=f"credential:{rows[0].pk}", last_used_at=now)
        self.sign_in(client, "full")
        listed = client.get(self.url).context["cl"].result_list
        assert {key.name: key.last_call for key in listed} == {"NEAR_ROW": now, "FAR_ROW": None}


class TestApiKeys(KeySuite):
    model = ApiKey
    header = "Authorization: Bearer YOUR_API_KEY"


class TestInboundCredentials(KeySuite):
    model = InboundCredential
    header = "Authorization: Basic YOUR_BASIC_TOKEN"

    def test_the_basic_token_is_ready_for_the_header(self, client, rows):
        self.sign_in(client, "full")
        token = client.post(self.screen.url("copy", rows[0].pk, "basic")).json()["text"]
        assert base64.b64decode(token).decode() == f"NEAR_ROW:{rows[0].issued_secret}"


class TestMcpTokens(ScreenSuite):
    model = McpToken

    def make(self, interface, name):
        return factories.mcp_token(User.objects.create_user(f"owner_{name}"), name)

    def sign_in(self, client, reach):
        """Someone without all Interfaces reaches their own tokens only."""
        super().sign_in(client, reach)
        if reach == "partial":
            McpToken.objects.filter(name="NEAR_ROW").update(user=User.objects.get(username="partial"))

    def issue(self, client, owner):
        form = {"name": "new", "user": owner.pk, "access": "read", "expires_at": "2999-01-01T00:00"}
        return client.post(self.screen.url("add"), form)

    def test_a_token_is_shown_once_and_not_kept(self, client, rows):
        self.sign_in(client, "partial")
        response = self.issue(client, User.objects.get(username="partial"))
        secret = re.search(r"cms_mcp_\w{32}", response.text)[0]
        token = McpToken.objects.get(name="new")
        assert (token.digest, token.secret) == (vault.digest(secret), "")
        assert "no-store" in response["Cache-Control"]
        assert "reaches no tool yet" in response.text
        assert not any(secret in client.get(url).text for url in [self.url, *self.pages_of(token)])

    @pytest.mark.parametrize("reach", ["partial", "full"])
    def test_no_token_is_issued_as_someone_with_more_rights(self, client, rows, reach):
        self.sign_in(client, reach)
        assert self.issue(client, User.objects.create_superuser("root")).context["errors"]
        assert not McpToken.objects.filter(name="new").exists()

    def test_a_token_does_not_change_hands(self, client, rows):
        self.sign_in(client, "full")
        other = rows[1].user
        form = {"name": "renamed", "user": other.pk, "access": "read", "expires_at": "2999-01-01T00:00"}
        client.post(self.screen.url("change", rows[0].pk), form)
        assert McpToken.objects.get(name="renamed").user == rows[0].user


def test_connect_needs_a_sign_in_and_offers_all_three_ways(client, db):
    url = reverse("admin:mcp_connect", args=["MES"])
    assert client.get(url).status_code == 302
    client.force_login(factories.user())
    assert set(re.findall(r"YOUR_\w+", client.get(url).text)) == {
        "YOUR_API_KEY",
        "YOUR_BASIC_TOKEN",
        "YOUR_MCP_TOKEN",
    }
