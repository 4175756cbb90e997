"""The steps of a write: take the turn, read the preconditions, write once, read back."""

import asyncio
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar
from urllib.parse import urlsplit

from integrations.connectors.base import Connector, Endpoint, Job, Options, Request
from integrations.connectors.device.safeguards import Input, Named, Point, is_within_step, unmet
from integrations.connectors.device.turns import Turns
from integrations.connectors.device.values import shown
from integrations.connectors.failures import (
    Business,
    Failure,
    Permanent,
    Reply,
    Temporary,
    Unknown,
    Unsendable,
)
from integrations.connectors.named_values import check_given, input_of

SETTLE_SECONDS = 1.0  # a PLC may show a written value only after its next scan
_KEPT_FOR_THE_WRITE = 0.25  # of the timeout: a write sent at the last moment would end as unknown
_GRAVEST_FIRST = (Unknown, Business, Permanent, Failure)


def now() -> float:
    return asyncio.get_running_loop().time()


def declared(points: Iterable[Options]) -> list[Point]:
    return [point.model_dump(exclude_defaults=True) for point in points]


def picked(points: Sequence[Named], argument: str, job: Job) -> list[Point]:
    """An argument chooses among the declared points, and never gives an address."""
    wanted = job.arguments.get(argument) if argument else None
    if wanted in (None, []):
        return declared(points)
    names, known = wanted if isinstance(wanted, list) else [wanted], [point.name for point in points]
    if unknown := [name for name in names if name not in known]:
        raise Unsendable(f"{argument}: {shown(unknown[0])} is not one of {', '.join(known)}.")
    return declared(point for point in points if point.name in names)


def filled(inputs: Iterable[Input], job: Job) -> list[Point]:
    given = input_of(job)
    try:
        return [each.filled(given) for each in inputs]
    except ValueError as error:
        raise Unsendable(str(error)) from None


class DeviceConnector(Connector):
    """A request is `read`, or `write` with its `preconditions`; each is a list of points."""

    default_port: ClassVar[int]

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        parts = urlsplit(endpoint.url)
        self.host, self.port = parts.hostname or "", parts.port or self.default_port
        self._turns = Turns(self.device_name())

    @classmethod
    def check_operation(cls, operation: Any, always_given: set[str] | None, content_type: str) -> None:
        inputs = operation.inputs if cls.traits(operation).equipment_write else []
        check_given((each.name for each in inputs if each.value is None), always_given, "have a fixed value")

    def device_name(self) -> str:
        """Connections with the same one take turns to write."""
        return f"{self.host}:{self.port}"

    @abstractmethod
    async def collect(self, points: list[Point], deadline: float) -> dict[str, Any]:
        """A Collector's content."""

    @abstractmethod
    async def read(self, points: list[Point], deadline: float) -> list[Any]:
        """Each point's value, or None where it cannot be trusted."""

    async def convert(self, request: Request, deadline: float) -> list[Point]:
        """What to write, each value as the device will hold them, where only the device can tell."""
        return request["write"]

    @abstractmethod
    async def write(self, points: list[Point], deadline: float) -> list[Failure | None]:
        """Each point's outcome, None if it was written. The list ends early if the rest were not sent."""

    async def send(self, request: Request, message_id: str) -> Reply:
        deadline = now() + self.endpoint.timeout
        if "read" in request:
            return Reply(await self.collect(request["read"], deadline))
        last_start = deadline - self.endpoint.timeout * _KEPT_FOR_THE_WRITE
        async with self._turns.take(last_start):
            targets = await self.convert(request, last_start)
            await self._check_preconditions(request["preconditions"], targets, last_start)
            return await self.apply(request, targets, deadline)

    async def apply(self, request: Request, targets: list[Point], deadline: float) -> Reply:
        outcomes = await self.write(targets, deadline)
        report = {each["name"]: {"value": each["value"], "outcome": "not sent"} for each in targets}
        failures = {}
        for target, failure in zip(targets, outcomes, strict=False):
            report[target["name"]]["outcome"] = _outcome(failure)
            if failure:
                failures[target["name"]] = failure
        if failures:
            raise _failure_of_batch(request, failures, report)
        await self._read_back([each for each in targets if each.get("read_back", True)], report, deadline)
        return Reply(report)

    async def _check_preconditions(
        self, conditions: list[Point], targets: list[Point], deadline: float
    ) -> None:
        stepped = [each for each in targets if "max_step" in each]
        points = conditions + stepped
        if not points:
            return
        values = await self.read(points, deadline)
        refusals = []
        for position, (point, value) in enumerate(zip(points, values, strict=True)):
            found = f"{point['name']} is {'not reliable' if value is None else shown(value)}"
            if position < len(conditions):
                if wanted := unmet(point, value):
                    refusals.append(f"{found}, and must be {wanted}.")
            elif not is_within_step(point, value):
                step, wanted = shown(point["max_step"]), shown(point["value"])
                refusals.append(f"{found}, and may move by at most {step}, so not to {wanted}.")
        if refusals:
            read = {point["name"]: {"read": value} for point, value in zip(points, values, strict=True)}
            raise Business(f"Nothing was written: {' '.join(refusals)}", Reply(read))

    async def _read_back(self, targets: list[Point], report: dict[str, Any], deadline: float) -> None:
        settled = now() + min(SETTLE_SECONDS, (deadline - now()) / 2)
        while targets:
            try:
                values = await self.read(targets, deadline)
            except Failure as failure:
                detail = f"The device accepted the write, but reading it back failed. {failure.detail}"
                raise Unknown(detail, Reply(report)) from None
            for target, value in zip(targets, values, strict=True):
                report[target["name"]]["read_back"] = value
            targets = [each for each, value in zip(targets, values, strict=True) if value != each["value"]]
            if targets and now() >= settled:
                raise _not_held({each["name"]: report[each["name"]] for each in targets}, Reply(report))
            if targets:
                await asyncio.sleep(0.05)

    async def close(self) -> None:
        await self._turns.close()


def _outcome(failure: Failure | None) -> str:
    if failure is None:
        return "written"
    return "unknown" if isinstance(failure, Unknown) else "not written"


def _failure_of_batch(request: Request, failures: dict[str, Failure], report: dict[str, Any]) -> Failure:
    kind = next(
        type(each) for grave in _GRAVEST_FIRST for each in failures.values() if isinstance(each, grave)
    )
    detail = " ".join(f"{name}: {failure.detail}" for name, failure in failures.items())
    written = [name for name, entry in report.items() if entry["outcome"] == "written"]
    if not written:
        return kind(detail, Reply(report))
    remaining = request | {"write": [each for each in request["write"] if each["name"] not in written]}
    kind = kind if issubclass(kind, _GRAVEST_FIRST[:-1]) else Temporary  # Offline would say nothing was sent
    return kind(f"{detail} Already written: {', '.join(written)}.", Reply(report), remaining=remaining)


def _not_held(entries: dict[str, Any], reply: Reply) -> Failure:
    if doubtful := [name for name, entry in entries.items() if entry["read_back"] is None]:
        return Unknown(
            f"The device accepted the write, but {', '.join(doubtful)} is not reliable now.", reply
        )
    differences = (
        f"{name} holds {shown(entry['read_back'])}, not {shown(entry['value'])}"
        for name, entry in entries.items()
    )
    return Business(f"The device accepted the write, but {'; '.join(differences)}.", reply)
