"""The OPC UA Trigger. It reads the server's messages itself, since asyncua would hide a gap."""

from asyncio import Queue, timeout
from collections.abc import Iterator
from datetime import UTC, datetime
from hashlib import blake2b
from typing import NoReturn

from asyncua import ua

from integrations import exact_json
from integrations.connectors.device.connector import now
from integrations.connectors.failures import Offline, Permanent
from integrations.connectors.listening import Item, Problem, Sink
from integrations.connectors.opcua.declarations import Read
from integrations.connectors.opcua.session import Session
from integrations.connectors.opcua.variants import reading

KEEP_ALIVE_MS = 2000
SLACK_SECONDS = 5  # for a slow network, or a busy server
_SERVER_QUEUE = 1000  # changes of one node that the server keeps while the hub is busy
_OVERFLOW = 0x0480  # flags of a status: the server's queue dropped a value beside this one


class Subscription:
    """Its state: when the server was last heard, why it was lost, and a digest of each node's last value."""

    def __init__(self, session: Session, operation: Read, sink: Sink) -> None:
        self.session, self.operation, self.sink = session, operation, sink
        self.messages: Queue[ua.PublishResult] = Queue(maxsize=16)
        known = sink.state.get("last", {})
        self.last = {each.node: known[each.node] for each in operation.nodes if each.node in known}
        self.reported: set[int] = set()
        self.next_number = 1
        self.heard_at = _clock()

    async def run(self) -> NoReturn:
        patience = await self._subscribe()
        gaps = []
        if since := self.sink.state.get("heard_at"):
            cause = self.sink.state.get("lost", "The hub was not listening.")
            gaps.append(Problem("gap", f"Changes from {since} to {_clock()} may have been missed. {cause}"))
        await self._commit(list(gaps))
        await self.sink.connected()
        while True:
            items: list[Item | Problem] = []
            try:
                async with timeout(patience):
                    message = await self.messages.get()
                items.extend(self._unpack(message.NotificationMessage))
            except TimeoutError:
                await self._lose(items, "The server stopped reporting on the subscription.")
            except Offline as ended:
                await self._lose(items, ended.detail)
            self.heard_at = _clock()
            if items:
                await self._commit(items)

    async def _subscribe(self) -> float:
        """Returns the longest silence that a living subscription can keep, in seconds."""
        deadline, interval = now() + self.session.client.endpoint.timeout, self.operation.interval_ms
        quiet_intervals = max(1, KEEP_ALIVE_MS // interval)
        wanted = ua.CreateSubscriptionParameters(
            RequestedPublishingInterval=interval,
            RequestedMaxKeepAliveCount=quiet_intervals,
            RequestedLifetimeCount=quiet_intervals * 30,
            MaxNotificationsPerPublish=1000,
        )
        request = ua.CreateMonitoredItemsParameters(TimestampsToReturn=ua.TimestampsToReturn.Both)
        for handle, each in enumerate(self.operation.nodes):
            watched = ua.ReadValueId(await self.session.node_id(each.node, deadline), ua.AttributeIds.Value)
            how = ua.MonitoringParameters(handle, interval, QueueSize=_SERVER_QUEUE, DiscardOldest=True)
            if deadband := self.operation.deadband:
                trigger = ua.DataChangeTrigger.StatusValue
                how.Filter = ua.DataChangeFilter(trigger, ua.DeadbandType.Absolute, float(deadband))
            request.ItemsToCreate.append(
                ua.MonitoredItemCreateRequest(watched, ua.MonitoringMode.Reporting, how)
            )
        async with self.session.asking(deadline) as driver:
            granted = await driver.create_subscription(wanted, self.messages.put)
            request.SubscriptionId = granted.SubscriptionId
            results = await driver.create_monitored_items(request)
        for each, result in zip(self.operation.nodes, results, strict=True):
            if not result.StatusCode.is_good():
                raise Permanent(
                    f"The server will not watch {each.name} ({each.node}): {result.StatusCode.name}."
                )
        keep_alive = granted.RevisedPublishingInterval * (granted.RevisedMaxKeepAliveCount + 1) / 1000
        return 2 * keep_alive + SLACK_SECONDS

    def _unpack(self, message: ua.NotificationMessage) -> Iterator[Item | Problem]:
        notifications = message.NotificationData or []
        for each in notifications:
            if isinstance(each, ua.StatusChangeNotification):
                ending = (
                    f"ended the subscription: {each.Status.name}" if self.session.is_alive else "went away"
                )
                raise Offline(f"The server {ending}.")
        if message.SequenceNumber > self.next_number:
            yield Problem("gap", f"Changes after {self.heard_at} were lost on their way from the server.")
        # A keep-alive bears the number that the next real message will have.
        self.next_number = message.SequenceNumber + bool(notifications)
        for each in notifications:
            for change in getattr(each, "MonitoredItems", None) or []:
                yield from self._change(change.ClientHandle, change.Value)

    def _change(self, handle: int, data: ua.DataValue) -> Iterator[Item | Problem]:
        watched, found = self.operation.nodes[handle], reading(data)
        if data.StatusCode and data.StatusCode.value & _OVERFLOW == _OVERFLOW:
            yield Problem(
                "gap", f"{watched.name} changed too fast, and the server dropped some of its values."
            )
        digest = blake2b(exact_json.encode([found["value"], found["quality"]]), digest_size=8).hexdigest()
        # A new subscription begins with every current value, which is no news if it was already stored.
        if handle in self.reported or self.last.get(watched.node) != digest:
            yield Item({"name": watched.name, "node": watched.node} | found)
        self.reported.add(handle)
        self.last[watched.node] = digest

    async def _commit(self, items: list[Item | Problem], **more: str) -> None:
        await self.sink.commit(items, {"heard_at": self.heard_at, "last": dict(self.last), **more})

    async def _lose(self, items: list[Item | Problem], cause: str) -> NoReturn:
        await self._commit(items, lost=cause)
        raise Offline(cause) from None


def _clock() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
