import base64
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

from integrations import exact_json, expressions, media, xml_data
from integrations.connectors import name_templates
from integrations.connectors.base import Job, Request, Traits
from integrations.connectors.failures import Reply, Unsendable
from integrations.connectors.http import bodies
from integrations.connectors.http.options import Operation as BodyOptions
from integrations.connectors.listening import Item, Problem, Sink
from integrations.connectors.mqtt.base import BrokerConnector, take_batch
from integrations.connectors.mqtt.options import Publish, Subscribe
from integrations.connectors.mqtt.socket import broker_of


class MqttConnector(BrokerConnector):
    label = "MQTT"
    DeliveryOperation = Publish
    CollectorOperation = Subscribe

    @classmethod
    def check_operation(cls, operation: Any, always_given: set[str] | None, content_type: str) -> None:
        if isinstance(operation, Publish):
            name_templates.check(operation.topic, always_given)

    @classmethod
    def hears(cls, url: str, operation: Any, written_url: str, written: Any) -> bool:
        if not isinstance(operation, Subscribe) or broker_of(url) != broker_of(written_url):
            return False
        levels = name_templates.as_glob(written.topic).split("/")
        return any(_could_match(each.split("/"), levels) for each in operation.topics)

    @classmethod
    def traits(cls, operation: Publish | Subscribe) -> Traits:
        if isinstance(operation, Subscribe):
            return Traits(idempotent=True, read_only=True, fired_by_source=True)
        return Traits(replayed_by_destination=operation.retain)

    @classmethod
    def prepare(cls, job: Job, url: str, settings: Any) -> Request:
        operation: Publish = job.operation
        topic = name_templates.fill(operation.topic, job.arguments, _leaves_its_level)
        if len(topic.encode()) > 65535:
            raise Unsendable("The topic is longer than 65,535 bytes.")
        payload = job.body
        if payload is None:
            try:
                payload = bodies.write(job.arguments, job.content_type, _body_options(operation.xml_root), {})
            except ValueError as error:
                raise Unsendable(f"This input cannot be written as {job.content_type}: {error}.") from None
        return {"topic": topic, "qos": operation.qos, "retain": operation.retain, "payload": payload}

    async def send(self, request: Request, message_id: str) -> Reply:
        link = await self.link()
        await link.publish(request["topic"], request["payload"].encode(), request["qos"], request["retain"])
        return Reply({"topic": request["topic"], "qos": request["qos"]})

    async def listen(self, operation: Subscribe, sink: Sink) -> None:
        if sink.stale_after:  # the broker must not keep a command for longer than the hub's own queue would
            # Version 3.1.1 has no expiry: a session is kept for ever or not at all.
            seconds = min(operation.session_seconds, int(sink.stale_after))
            limits = {"session_seconds": seconds if self.endpoint.settings.version == "5" else 0}
            operation = operation.model_copy(update=limits | {"retained": "never"})
        link = await self.open(sink.name, operation.session_seconds)
        state = {"broker": self.endpoint.url, "topics": operation.topics}
        before = sink.state.get("topics", []) if sink.state.get("broker") == self.endpoint.url else []
        for topic in set(before) - set(operation.topics):
            await link.unsubscribe(topic)
        for topic in operation.topics:
            await link.subscribe(topic, operation.qos)
        if before and not link.session_present:
            detail = "The broker kept no session: what was published while the hub was away is missing."
            await sink.commit([Problem("gap", detail)], state)
        elif state != sink.state:
            await sink.commit([], state)
        await sink.connected()
        new = [topic for topic in operation.topics if topic not in before]
        retained = {"once": new, "never": [], "always": operation.topics}[operation.retained]
        read = partial(_read, operation, _matcher(operation.topics), _matcher(retained))
        while True:
            await take_batch(link, sink, read)


def _could_match(wanted: list[str], levels: list[str]) -> bool:
    if wanted[-1] == "#":
        wanted, levels = wanted[:-1], levels[: len(wanted) - 1]
    return len(wanted) == len(levels) and all(
        each in ("+", level) or name_templates.may_coincide(each, level)
        for each, level in zip(wanted, levels, strict=True)
    )


def _leaves_its_level(text: str) -> bool:
    return text.startswith("$") or not {"/", "+", "#"}.isdisjoint(text)


@lru_cache(maxsize=64)
def _body_options(xml_root: str) -> BodyOptions:
    return BodyOptions(xml_root=xml_root)


def _matcher(filters: list[str]) -> Callable[[str], bool]:
    from paho.mqtt.client import topic_matches_sub

    return lru_cache(10_000)(lambda topic: any(topic_matches_sub(each, topic) for each in filters))


def _read(
    operation: Subscribe,
    is_wanted: Callable[[str], bool],
    is_wanted_retained: Callable[[str], bool],
    message: Any,
) -> list[Item | Problem]:
    topic, raw = message.topic, message.payload
    if not (is_wanted_retained if message.retain else is_wanted)(topic):  # a session outlives an edit
        return []
    if len(raw) > exact_json.MAX_BYTES:
        return [
            Problem("bad_input", f"{topic} sent {len(raw):,} bytes; the limit is {exact_json.MAX_BYTES:,}.")
        ]
    try:
        payload = _payload(raw, operation)
        key = None
        if operation.unique_by:
            if (value := expressions.evaluate(operation.unique_by, topic=topic, payload=payload)) is None:
                raise ValueError(f"it has no {operation.unique_by}")
            key = exact_json.dumps(value)
    except ValueError as error:
        kept = {
            "topic": topic,
            "text": raw.decode(errors="replace"),
            "base64": base64.b64encode(raw).decode(),
        }
        return [
            Problem("bad_input", f"A message on {topic} cannot be read as {operation.format}: {error}.", kept)
        ]
    return [Item(payload if operation.payload_only else {"topic": topic, "payload": payload}, key, topic)]


def _payload(raw: bytes, operation: Subscribe) -> Any:
    match operation.format:
        case "json":
            return exact_json.loads(raw) if raw else None
        case "xml":
            root = media.parse_xml(raw)
            return xml_data.document_to_data(root, operation.xml_lists)
        case "text":
            return raw.decode()
    return base64.b64encode(raw).decode()
