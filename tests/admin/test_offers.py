"""The screens of resources, folders and prompts, and their rows on the MCP Servers screen."""

import re

from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from mcp_server.admin import servers
from mcp_server.models import Prompt, Resource, ResourceFolder
from tests import factories
from tests.admin.suite import PageSuite, ScreenSuite
from tests.offers.helpers import prompt, resource


class TestResources(ScreenSuite):
    model = Resource

    def make(self, interface, name):
        return factories.saved(Resource(interface=interface, code=name, uri="plant://a", text="A"))

    def test_a_file_is_uploaded_kept_replaced_and_brought_back(self, admin_client):
        form = {"interface": factories.interface().pk, "code": "logo", "uri": "plant://logo"}
        form |= {"mime_type": "text/plain", "limit_per_minute": 5, "tags": "a, b"}
        admin_client.post(self.screen.url("add"), form | {"upload": SimpleUploadedFile("a.png", b"abc")})
        logo = Resource.objects.get()
        assert (logo.base64, logo.mime_type, logo.tags, logo.exposed) == (
            "YWJj",
            "image/png",
            ["a", "b"],
            False,
        )
        page, first = self.screen.url("change", logo.pk), logo.history.get().pk
        refused = admin_client.post(page, form | {"upload": SimpleUploadedFile("b", bytes(6 << 20))})
        assert "at most 5 MiB" in refused.text
        for url, typed, stored in [
            (page, {}, ("YWJj", "")),
            (page, {"remove_file": "on", "text": " a\r\nb"}, ("", " a\nb")),
            (f"{page}?version={first}", {}, ("YWJj", "")),
        ]:
            assert admin_client.post(url, form | {"text": ""} | typed).status_code == 302
            assert Resource.objects.values_list("base64", "text").get() == stored


class TestPrompts(ScreenSuite):
    model = Prompt

    def make(self, interface, name):
        return factories.saved(Prompt(interface=interface, code=name, template="A"))


class TestFolders(ScreenSuite):
    model = ResourceFolder

    def make(self, interface, name):
        link = factories.connection("https://docs.example.com", interface.application.code, kind="remote")
        return factories.saved(
            ResourceFolder(interface=interface, code=name, connection=link, shared_account=True)
        )


class TestOnTheServersScreen(PageSuite):
    url = "/admin/mcp-servers/"
    permissions = ("view_mcp_servers", "switch_mcp_tools")

    def make(self, interface, name):
        return factories.saved(Prompt(interface=interface, code=name, template="A", exposed=True))

    def test_the_switch_reaches_only_the_users_interfaces(self, client, rows):
        self.sign_in(client, "partial")
        assert "No credential may read" in client.get(self.url).text
        keys = [*(row.key for row in rows), "prompt:x"]
        answers = [client.post(reverse("admin:mcp_offer_switch", args=[key]), {"to": "off"}) for key in keys]
        assert [answer.status_code for answer in answers] == [302, 404, 404]
        assert [each.code for each in Prompt.objects.filter(exposed=True)] == ["FAR_ROW"]

    def test_rows_come_a_page_at_a_time_with_none_lost(self, admin_client, monkeypatch):
        monkeypatch.setattr(servers, "PAGE_SIZE", 2)
        [owner] = {make(code).application_id for make in (prompt, resource) for code in "abc"}
        seen, url = [], self.url
        while names := re.findall(r'data-name="(.*?)"', admin_client.get(url).text):
            seen += names
            url = reverse("admin:mcp_server_offers", args=[owner], query={"after": seen[-1]})
        assert seen == [f"{kind}:{code}" for kind in ("resource", "prompt") for code in "abc"]
