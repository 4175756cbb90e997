import pytest
from django.core.exceptions import ValidationError

from tests import factories

pytestmark = pytest.mark.django_db


def broker(code="broker", url="mqtt://127.0.0.1"):
    return factories.connection(url, code=code, kind="mqtt")


def publisher(link, topic, code="OUT", **fields):
    return factories.delivery(link, code, operation={"topic": topic}, **fields)


def subscriber(link, topic, destination, code="IN", **fields):
    operation = {"topics": [topic]}
    return factories.collector(
        link, code, operation=operation, parameters=None, forward_to=[destination.pk], **fields
    )


@pytest.mark.parametrize(
    "heard, published", [("a/#", "a"), ("#", "a/b"), ("a/+", "a/b"), ("a/L1", "a/L{order}")]
)
def test_a_collector_cannot_forward_to_a_topic_that_it_hears(heard, published):
    out = publisher(broker("other", "mqtt://127.0.0.1:1883"), published)
    with pytest.raises(ValidationError, match="loop"):
        subscriber(broker(), heard, out)


@pytest.mark.parametrize(
    "heard, published", [("a/+", "a/b/c"), ("a/+/in", "a/{order}/out"), ("a/L1", "a/M{order}")]
)
def test_other_topics_are_no_loop(heard, published):
    link = broker()
    assert subscriber(link, heard, publisher(link, published)).pk


def test_a_loop_by_way_of_a_folder_is_refused_and_named():
    link, share = broker(), factories.connection("file:.", code="share", kind="file")
    subscriber(link, "a", factories.delivery(share, "SAVE", operation={"path": "in/{order}.CSV"}))
    watch = {"parameters": None, "forward_to": [publisher(link, "a").pk]}
    factories.collector(share, "JSON", operation={"folder": "in", "pattern": "*.json"}, **watch)
    factories.collector(share, "ABOVE", operation={}, **watch)
    with pytest.raises(ValidationError, match=r"MES/SAVE → MES/CSV → MES/OUT|MES/OUT → MES/IN → MES/SAVE"):
        factories.collector(share, "CSV", operation={"folder": "in/", "pattern": "*.csv"}, **watch)


def test_editing_a_delivery_or_a_connection_cannot_close_a_loop():
    near, far = broker(), broker("far", "mqtt://127.0.0.1:1884")
    out = publisher(far, "a")
    subscriber(near, "a", out)
    far.url = near.url
    with pytest.raises(ValidationError, match="loop"):
        factories.saved(far)
    out.connection = near
    with pytest.raises(ValidationError, match="loop"):
        factories.saved(out)


def test_a_listener_cannot_be_a_tool():
    link = broker()
    with pytest.raises(ValidationError, match="source"):
        subscriber(link, "a", publisher(link, "b"), tool=True)


def test_an_equipment_write_is_never_retained():
    with pytest.raises(ValidationError, match="never retained"):
        factories.delivery(broker(), operation={"topic": "a", "retain": True}, equipment_write=True)


def test_only_a_collector_is_split_and_by_its_content():
    link = factories.connection()
    with pytest.raises(ValidationError, match="only content"):
        factories.collector(link, split="rows")
    with pytest.raises(ValidationError, match="does not have this"):
        factories.delivery(link, split="content")
