import json
from pathlib import Path

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from integrations.models import Definition
from tests import factories
from tests.programs import free_port

SHOP = Path(__file__).parents[1] / "openapi" / "shop.yaml"
URL = "/admin/import-openapi/"
DEVELOPER = [
    f"{verb}_{noun}"
    for verb in ("view", "add", "change")
    for noun in ("application", "interface", "connection", "delivery", "collector")
]


def review(client, file, picked, **choices):
    page = client.post(URL, {"file": SimpleUploadedFile("api", file)})
    fields = {"description": page.context["file"], "application": "MES", "interface": "ORDERS"}
    return client.post(URL, fields | {"picked": " ".join(picked)} | choices)


def test_an_operator_uploads_picks_reviews_and_applies(page, signed_in):
    signed_in(URL)
    page.locator("[type=file]").set_input_files(SHOP)
    page.get_by_role("button", name="Pick operations").click()
    page.locator("#id_application").fill("MES")
    page.locator("#id_interface").fill("SHOP")
    page.get_by_label("Filter by path").fill("orders")
    page.get_by_label("Pick all that are shown").check()
    page.get_by_label("POST /orders").uncheck()
    page.get_by_label("Filter by path").fill("")
    page.get_by_label("POST /drawings").check()
    page.get_by_role("button", name="Show the diff").click()
    page.get_by_text("Its body is multipart/form-data").wait_for()
    assert not Definition.objects.exists()
    page.get_by_role("button", name="Apply").click()
    page.get_by_text("Set the secret and hosts").wait_for()
    assert dict(Definition.objects.values_list("code", "exposed")) == {
        "LIST_ORDERS": False,
        "CHANGE_ORDER": False,
    }


@pytest.mark.django_db
def test_it_takes_the_permission_and_stays_within_the_role(client):
    mine = factories.interface("MES", "ORDERS")
    client.force_login(factories.user("viewer", ["view_delivery"]))
    assert client.get(URL).status_code == client.post(URL).status_code == 403

    client.force_login(factories.user("ana", DEVELOPER, [mine]))
    assert "Your Role" in review(client, SHOP.read_bytes(), ["LIST_ORDERS"], application="ERP").text
    page = review(client, SHOP.read_bytes(), ["LIST_ORDERS"])
    assert "Choose an Outbound Credential" in page.text
    client.post(URL, page.context["carried"] | {"reviewed": page.context["reviewed"]})
    assert Definition.objects.get().history.get().history_user.username == "ana"


def test_a_bad_file_or_choice_is_explained(admin_client):
    assert "Swagger 2.0" in admin_client.post(URL, {"file": SimpleUploadedFile("a", b"swagger: '2.0'")}).text
    assert "Pick at least one" in review(admin_client, SHOP.read_bytes(), []).text
    assert "Give the address" in review(admin_client, SHOP.read_bytes(), ["LIST_ORDERS"], url="mes").text


def test_text_of_the_file_stays_text_and_progress_can_be_read(admin_client, monkeypatch):
    monkeypatch.setattr("integrations.admin.pack_review._PROGRESS_STEP", 1)
    monkeypatch.setattr("integrations.admin.pack_review._PROGRESS_SECONDS", 600)
    hostile = {"get": {"operationId": "x", "summary": "<img src=x>"}}
    file = json.dumps({"openapi": "3.1.0", "paths": {"/a": hostile}}).encode()
    text = review(admin_client, file, ["X"], url="http://127.0.0.1:9").text
    assert "&lt;img src=x&gt;" in text
    assert "<img src=x>" not in text
    assert admin_client.get(reverse("admin:packs_progress")).json() == {"done": 4, "total": 4}


def test_an_import_needs_no_redis(admin_client, settings, monkeypatch):
    monkeypatch.setattr("integrations.admin.pack_review._PROGRESS_STEP", 1)
    away = f"redis://127.0.0.1:{free_port()}"
    settings.CACHES = {
        "default": {"BACKEND": "django.core.cache.backends.redis.RedisCache", "LOCATION": away}
    }
    file = json.dumps({"openapi": "3.1.0", "paths": {"/a": {"get": {"operationId": "x"}}}}).encode()
    assert "reviewed" in review(admin_client, file, ["X"], url="http://127.0.0.1:9").text
    assert admin_client.get(reverse("admin:packs_progress")).json() == {}
