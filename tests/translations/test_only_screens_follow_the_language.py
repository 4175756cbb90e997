import socket

import pytest
from django.contrib import admin
from django.utils import translation

from audit.log import TERMINAL
from audit.models import AuditEntry
from integrations.ai.client import AiError
from integrations.ai.description import suggest
from integrations.connectors import connector_class
from integrations.models.fields import Problems
from integrations.packs import import_pack
from integrations.pipeline import runtime
from tests import factories
from tests.admin.forms import submit

admin.autodiscover()


@pytest.fixture
def portuguese():
    with translation.override("pt-br"):
        yield


@pytest.fixture
def operator(admin_client, portuguese):
    admin_client.cookies["django_language"] = "pt-br"
    return admin_client


def recorded(action):
    return AuditEntry.objects.get(action=action).detail


def test_a_connectors_fields_and_steps_are_translated_on_screen(operator):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))  # and never listens
        link = factories.connection(f"http://127.0.0.1:{deaf.getsockname()[1]}")
        url = f"/admin/integrations/connection/{link.pk}/"
        form = operator.get(f"{url}change/").text
        assert "Caminho de teste" in form and "Arquivo (local ou SFTP)" in form
        assert "Falhou em: Conectar" in submit(operator, f"{url}change/", to=f"{url}draft/check/").text


@pytest.mark.parametrize(
    ("operation", "advice"),
    [
        ({"points": []}, "Adicione ao menos 1."),
        ({"points": [{"address": 1, "type": "int16"}]}, "Campo obrigatório."),
        ({"points": [{"name": "a", "address": "x"}]}, "Informe um número inteiro."),
        ({"points": [{"name": "a", "address": 70000}]}, "Informe no máximo 65535."),
        ({"points": [{"name": "a", "address": 1, "type": "int16", "scale": 0}]}, "A escala não pode ser 0."),
    ],
)
def test_a_bad_setting_is_refused_in_portuguese(portuguese, operation, advice):
    problems = Problems()
    with problems.of("operation"):
        connector_class("modbus").CollectorOperation(**operation)
    assert [error.params["text"] for error in problems.by_field["operation"]] == [advice]


def test_a_dead_end_keeps_the_menu_and_the_language(operator):
    page = operator.get("/admin/nothing/")
    assert page.status_code == 404
    assert "Não encontrado" in page.text and "Coletores" in page.text
    operator.logout()
    assert "Collectors" not in operator.get("/nothing/").text


def test_a_rows_name_keeps_its_case_in_the_header(operator):
    page = operator.get(f"/admin/integrations/apikey/{factories.api_key('planner').pk}/change/").text
    assert "planner" in page and "Planner" not in page


def test_an_import_is_recorded_in_english(db, portuguese):
    result = import_pack(TERMINAL, {"pack": 1, "applications": [{"code": "MES"}]})
    assert result.summary.startswith("novos: 1")
    assert recorded("pack_imported") == "1 new, 0 changed, 0 unchanged."


def test_a_failure_of_the_ai_is_recorded_in_english(db, portuguese):
    with pytest.raises(AiError, match="Nenhuma IA"):
        suggest(TERMINAL, factories.delivery(factories.connection()))
    assert recorded("ai_failed").startswith("No AI is configured")


def test_the_hub_works_in_english_whatever_screen_calls_it(hub, portuguese):
    async def language():
        return translation.get_language()

    async def languages(running):
        with translation.override("pt-br"):  # as the Playground does
            spawned = await running.spawn(language())
        return await language(), spawned

    assert runtime.call(languages) == ("en", "en")


def test_the_api_takes_no_language_from_its_caller(hub):
    api, screen = (
        hub.request("GET", path, headers={"Accept-Language": "pt-BR"}).headers.get("Content-Language")
        for path in ("/api/mcp/health", "/admin/login/")
    )
    assert (api, screen) == (None, "pt-br")
