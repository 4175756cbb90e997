from datetime import timedelta

from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from audit.log import TERMINAL
from integrations import editing
from integrations.models import Application, InboundCredential, Traffic
from tests import factories


def scrape(hub, key):
    response = hub.request("GET", "/metrics", key=key)
    assert response.status == 200
    return {
        (sample.name, *(sample.labels[name] for name in sorted(sample.labels))): sample.value
        for family in text_string_to_metric_families(response.text)
        for sample in family.samples
    }


def test_metrics_follow_real_calls_and_cover_the_credentials_interfaces(hub, destination):
    order = factories.delivery(factories.connection(destination.url), mode="sync", tool=True)
    factories.delivery(factories.connection(application="ERP"), "POST_GOODS")
    erp = Application.objects.get(code="ERP")
    erp.offline = True
    factories.saved(erp)
    Traffic.objects.create(definition=order, hour=timezone.now() - timedelta(days=400), messages=1000)
    key = factories.api_key()
    hub.call(key, "create_order", {"order": "A1"})
    destination.answers({}, 400)
    hub.call(key, "create_order", {"order": "A2"})
    hub.deliver(key, "POST_GOODS", {"order": "A1"}, "ERP")

    seen = scrape(hub, key)

    assert seen.pop(("cms_queue_oldest_wait_seconds", "ERP", "POST_GOODS")) > 0
    assert {name: value for name, value in seen.items() if value} == {
        ("cms_queue_running",): 1,
        ("cms_messages_total", "MES", "CREATE_ORDER"): 1002,
        ("cms_message_failures_total", "MES", "CREATE_ORDER"): 1,
        ("cms_tool_calls_total", "MES", "CREATE_ORDER"): 2,
        ("cms_tool_failures_total", "MES", "CREATE_ORDER"): 1,
        ("cms_messages_total", "ERP", "POST_GOODS"): 1,
        ("cms_queue_depth", "ERP", "POST_GOODS", "destination_offline"): 1,
        ("cms_connection_up", "MES", "api"): 1,
    }
    narrow = factories.api_key("narrow", [order.interface], model=InboundCredential)
    assert {name[1] for name in scrape(hub, narrow) if name[1:]} == {"MES"}
    editing.revoke(TERMINAL, key)
    assert [hub.request("GET", "/metrics", key=each).status for each in (None, "wrong", key)] == [401] * 3
