import asyncio
import http.client
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from io import StringIO
from ipaddress import ip_network
from urllib.parse import urlsplit

import pytest
from django.contrib.messages import get_messages
from django.core.management import call_command
from django.db import connection
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from audit.log import TERMINAL
from audit.models import AuditEntry
from integrations import installation
from integrations.catalogue import Catalogue
from integrations.mcp_client.api import NeedsAuthorization, RemoteFailure, WrongConfiguration
from integrations.models import Attempt, Connection, OAuthGrant, OAuthSignIn, OutboundCredential
from integrations.packs import export_pack
from integrations.secrecy import vault
from integrations.secrecy.key_files import write_private
from tests import factories
from tests.hub import reaches
from tests.mcp_client.using import adopted, on_server, said
from tests.programs import eventually


def signed_in(name):
    client = Client()
    client.force_login(factories.user(name, ["view_connection", "change_connection"]))
    return client


@pytest.fixture
def ana(oauth_link):
    return signed_in("ana")


def press(client, link, button="authorize"):
    return client.post(reverse("admin:integrations_connection_action", args=[link.pk, button]))


def consent(client, link):
    """The address to which the provider sends the browser back."""
    address = urlsplit((pressed := press(client, link)).url)
    assert address.path == "/authorize", told(pressed)
    browser = http.client.HTTPConnection(address.netloc)
    browser.request("GET", f"{address.path}?{address.query}")
    back = browser.getresponse().headers["Location"]
    browser.close()
    return back


def told(response):
    return [str(each) for each in get_messages(response.wsgi_request)][-1]


def authorize(client, link):
    assert told(client.get(consent(client, link))) == "WMS/stores is authorised."


def expire():
    OAuthGrant.objects.update(renew_at=timezone.now())


def change(row, **fields):
    for name, value in fields.items():
        setattr(row, name, value)
    factories.saved(row)


def test_the_addresses_and_the_scope_are_discovered(ana, oauth_link, provider, warehouse):
    authorize(ana, oauth_link)
    assert said(oauth_link, "goods.book", part="A1") == "Booked A1."
    assert (provider.asked["scope"], provider.asked["code_challenge_method"]) == ("stock", "S256")
    assert provider.asked["resource"] == provider.token_requests[0]["resource"] == warehouse.url
    assert AuditEntry.objects.get(action="connection_authorized").actor == "ana"


@pytest.mark.parametrize("client_id", ["hub", "public"])
def test_typed_addresses_need_no_discovery(ana, oauth_link, provider, warehouse, client_id):
    warehouse.provider = None
    assert "publishes no OAuth2 addresses" in told(press(ana, oauth_link))
    typed = {"authorization_url": f"{provider.url}/authorize?tenant=7", "token_url": f"{provider.url}/token"}
    typed |= {"scope": "read write", "extra_parameters": {"audience": "a&b"}}
    change(oauth_link, settings={"oauth2": typed, "oauth2_secret_in": "body"})
    if client_id == "public":
        change(oauth_link.credential, username="public", secret="")
    authorize(ana, oauth_link)
    expire()
    assert said(oauth_link, "goods.book", part="A1") == "Booked A1."
    assert [provider.asked[name] for name in ("tenant", "scope", "audience")] == ["7", "read write", "a&b"]


def test_client_credentials_need_no_person(oauth_link, provider):
    change(oauth_link.credential, kind="oauth2", token_url=f"{provider.url}/token")
    assert said(oauth_link, "echo") == "You sent [redacted]"


def test_the_form_shows_the_redirect_address_of_the_public_url(ana, oauth_link, provider, settings):
    settings.CMS_PUBLIC_URL = "https://hub.example.com"
    form = ana.get(reverse("admin:integrations_connection_change", args=[oauth_link.pk])).text
    assert "https://hub.example.com/admin/oauth/callback/" in form
    assert "Needs authorisation" in form
    assert consent(ana, oauth_link).startswith("https://hub.example.com/admin/oauth/callback/?")


def test_a_state_is_its_users_alone_and_works_once(ana, oauth_link, provider):
    back = consent(ana, oauth_link)
    assert "someone else's" in told(signed_in("bo").get(back))
    assert Client().get(back).url.startswith(reverse("admin:login"))
    assert not provider.token_requests
    assert told(ana.get(back)).endswith("is authorised.")
    assert "used already" in told(ana.get(back))
    assert len(provider.token_requests) == 1


def test_an_answer_that_cannot_be_trusted_gets_no_tokens(ana, oauth_link, provider):
    back = consent(ana, oauth_link)
    OAuthSignIn.objects.update(begun_at=timezone.now() - timedelta(minutes=11))
    assert "expired" in told(ana.get(back))
    assert "another provider" in told(ana.get(consent(ana, oauth_link) + "/other"))
    back = consent(ana, oauth_link)
    change(oauth_link, settings={"oauth2": {"scope": "more"}})
    assert "changed during the sign-in" in told(ana.get(back))
    provider.consents = False
    assert "access_denied" in told(ana.get(consent(ana, oauth_link)))
    assert not provider.token_requests


def test_only_someone_who_may_change_the_connection_authorises_it(oauth_link, client):
    client.force_login(factories.user("viewer", ["view_connection"]))
    assert press(client, oauth_link).status_code == 403


@pytest.mark.parametrize("address", ["authorization_endpoint", "token_endpoint"])
def test_a_discovered_address_must_be_among_the_credentials_hosts(ana, oauth_link, provider, address):
    provider.published = {address: f"http://localhost:{provider.port}/token"}
    assert f"may not be sent to localhost:{provider.port}" in told(press(ana, oauth_link))
    assert not OAuthSignIn.objects.exists()


def test_discovery_passes_the_fence_and_the_hosts(ana, oauth_link, provider, warehouse, settings):
    change(oauth_link.credential, hosts=[f"127.0.0.1:{warehouse.port}"])
    assert f"may not be sent to 127.0.0.1:{provider.port}" in told(press(ana, oauth_link))
    settings.CMS_ALLOWED_NETWORKS = [ip_network("10.0.0.0/8")]
    assert "CMS_ALLOWED_NETWORKS" in told(press(ana, oauth_link))


def test_the_three_errors_are_distinct(ana, oauth_link, provider):
    with pytest.raises(NeedsAuthorization) as needs:
        said(oauth_link, "echo")
    assert needs.value.link == reverse("admin:integrations_connection_change", args=[oauth_link.pk])
    authorize(ana, oauth_link)
    expire()
    provider.is_broken = True
    with pytest.raises(RemoteFailure, match="503"):
        said(oauth_link, "echo")
    provider.is_broken = False
    change(oauth_link.credential, secret="not the client's secret")
    with pytest.raises(WrongConfiguration, match="invalid_client"):
        said(oauth_link, "echo")
    change(oauth_link.credential, username="public", secret="")
    authorize(ana, oauth_link)
    expire()
    provider.refresh_tokens.clear()
    with pytest.raises(NeedsAuthorization):
        said(oauth_link, "echo")
    assert AuditEntry.objects.filter(action="authorization_lapsed").exists()


def test_connectors_that_share_only_the_database_refresh_once(ana, oauth_link, provider, monkeypatch):
    authorize(ana, oauth_link)
    expire()
    asked, take_turn = [], OAuthGrant.take_turn

    def counted(grant, lease):
        asked.append(grant)
        return take_turn(grant, lease)

    def three_calls(number):
        def at_once(server):
            return asyncio.gather(*(server.call_tool("echo", {"text": "hi"}) for _ in range(3)))

        try:
            return on_server(oauth_link, at_once)
        finally:
            connection.close()

    monkeypatch.setattr(OAuthGrant, "take_turn", counted)
    provider.may_answer.clear()
    with ThreadPoolExecutor(4) as threads:
        results = threads.map(three_calls, range(4))
        eventually(lambda: len(asked) > 6)
        provider.may_answer.set()
        assert [each["content"][0]["text"] for three in results for each in three] == ["hi"] * 12
    assert provider.refreshes == 1


def test_a_process_that_died_refreshing_is_replaced(ana, oauth_link, provider):
    authorize(ana, oauth_link)
    expire()
    assert OAuthGrant.objects.get().take_turn(timedelta(seconds=0.3))
    assert said(oauth_link, "echo", text="hi") == "hi"


def test_a_token_revoked_early_is_refreshed_and_the_write_runs_once(ana, oauth_link, provider, warehouse):
    async def around_a_revocation(server):
        await server.validate()
        provider.access_tokens.clear()
        return await server.call_tool("goods.book", {"part": "A1"})

    authorize(ana, oauth_link)
    on_server(oauth_link, around_a_revocation)
    assert (warehouse.booked, provider.refreshes) == ([("A1", 1)], 1)


def test_tokens_do_not_follow_a_connection_to_another_address(ana, oauth_link, warehouse):
    authorize(ana, oauth_link)
    change(oauth_link, url=f"{warehouse.url}?other")
    with pytest.raises(NeedsAuthorization):
        said(oauth_link, "echo")
    assert not warehouse.headers


def test_tokens_are_encrypted_scanned_for_rotated_and_never_exported(ana, oauth_link, provider):
    installation.prepare()
    authorize(ana, oauth_link)
    expire()
    assert said(oauth_link, "echo") == "You sent [redacted]"
    tokens = [provider.issued[-1][name] for name in ("access_token", "refresh_token")]
    assert Catalogue.load().scanner.clean(tokens) == ["[redacted]"] * 2
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT * FROM {OAuthGrant._meta.db_table}")
        kept = [cursor.fetchall(), export_pack(TERMINAL), list(AuditEntry.objects.values())]
    kept += [list(model.history.values()) for model in (Connection, OutboundCredential)]
    assert not [token for token in tokens if token in repr(kept)]
    keys = vault.ENCRYPTION_KEY_FILE.read_text().strip()
    try:
        call_command("rotate_keys", "--yes", stdout=StringIO())
        write_private(vault.ENCRYPTION_KEY_FILE, vault.ENCRYPTION_KEY_FILE.read_text().split()[0])
        assert list(OAuthGrant.objects.values_list("access_token", "refresh_token").get()) == tokens
    finally:
        write_private(vault.ENCRYPTION_KEY_FILE, keys)


def test_a_queued_write_waits_for_the_authorisation(ana, oauth_link, provider, warehouse, hub):
    authorize(ana, oauth_link)
    adopted(oauth_link, "echo", mode="async")
    key = factories.api_key()
    reaches(hub.deliver(key, "ECHO", {}, "WMS").json["message_id"])
    assert "You sent [redacted]" in Attempt.objects.get().reply
    press(ana, oauth_link, "forget_authorization")
    uid = hub.deliver(key, "ECHO", {"text": "hi"}, "WMS").json["message_id"]
    assert "Needs authorisation" in reaches(uid, "destination_offline").detail
    authorize(ana, oauth_link)
    assert reaches(uid).attempts == 1
