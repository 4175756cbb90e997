from collections.abc import AsyncIterator
from typing import Any

from integrations import exact_json
from integrations.connectors.base import Endpoint, Job, Request, Traits
from integrations.connectors.failures import Permanent, Reply, Temporary, Unknown
from integrations.connectors.http import bodies
from integrations.connectors.http.base import TEMPORARY_STATUSES, WebConnector, failure_of, unreadable
from integrations.connectors.http.bodies import escape
from integrations.connectors.http.request import join
from integrations.connectors.named_values import object_of
from integrations.connectors.pi import options
from integrations.connectors.pi.options import PiSettings, Read, Write

# PI's defence against cross-site requests refuses a write that lacks X-Requested-With.
_HEADERS = {"Accept": "application/json", "X-Requested-With": "integration-cms"}
_STREAMS_PER_REQUEST = 20  # WebIds are long, and they go in the URL
_WEB_IDS_KEPT = 10_000


class PiConnector(WebConnector):
    label = "PI Web API"
    example_url = "https://pi.example.com/piwebapi"
    login_kinds = ("basic", "password", "bearer", "oauth2")
    Settings = PiSettings
    DeliveryOperation = Write
    CollectorOperation = Read

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        self._web_ids: dict[str, str] = {}

    @classmethod
    def check_operation(cls, operation: Any, always_given: set[str] | None, content_type: str) -> None:
        if always_given is not None and (lacking := options.needed_arguments(operation) - always_given):
            raise ValueError(
                f"{', '.join(sorted(lacking))} must be a parameter that is required or has a default."
            )

    @classmethod
    def traits(cls, operation: Read | Write) -> Traits:
        return Traits(equipment_write=True) if isinstance(operation, Write) else Traits(True, read_only=True)

    @classmethod
    def prepare(cls, job: Job, url: str, settings: PiSettings) -> Request:
        make: Any = options.writing if isinstance(job.operation, Write) else options.reading
        return make(job.operation, object_of(job), settings.server)

    async def send(self, request: Request, message_id: str) -> Reply:
        deadline = self.deadline()
        paths = request.get("read") or {value["name"]: value["path"] for value in request["write"]}
        try:
            web_ids = {name: await self._web_id(path, deadline) for name, path in paths.items()}
        except Unknown as failure:  # only a look-up so far
            raise Temporary(f"PI did not say where a point is. {failure.detail}", failure.reply) from None
        try:
            if "write" in request:
                return await self._write(request, web_ids, message_id, deadline)
            if "recorded" in request:
                return await self._recorded(web_ids, deadline, **request["recorded"])
            return await self._current(web_ids, deadline)
        except Permanent:
            for path in paths.values():  # a point that was made again has a new WebId
                self._web_ids.pop(path, None)
            raise
        except (LookupError, TypeError, AttributeError):
            raise Unknown("The reply is not what PI Web API documents.") from None

    async def _ask(
        self, path: str, query: list[str], deadline: float, body: Any = None, key: str = ""
    ) -> Reply:
        url = join(self.endpoint.url, path, query)
        if body is None:
            response = await self.exchange("GET", url, _HEADERS, None, deadline)
        else:
            headers = _HEADERS | {"Content-Type": "application/json", "Idempotency-Key": key}
            response = await self.exchange("POST", url, headers, exact_json.encode(body), deadline)
        reply = Reply(bodies.read(response.body or b"", "application/json"), response.status)
        if response.status >= 300:
            raise failure_of(response, reply, _errors(reply.body))
        if response.body is None:
            raise unreadable(response, body is None)
        return reply

    async def _web_id(self, path: str, deadline: float) -> str:
        if path not in self._web_ids:
            query = [f"path={escape(path)}", "selectedFields=WebId"]
            found = (await self._ask("/attributes" if "|" in path else "/points", query, deadline)).body
            if not isinstance(found, dict) or not isinstance(found.get("WebId"), str):
                raise Permanent(f"The address gave no WebId for {path}: does it end in /piwebapi?")
            if len(self._web_ids) >= _WEB_IDS_KEPT:
                self._web_ids.clear()
            self._web_ids[path] = found["WebId"]
        return self._web_ids[path]

    async def _current(self, web_ids: dict[str, str], deadline: float) -> Reply:
        wanted = list(dict.fromkeys(web_ids.values()))
        found: dict[str, Any] = {}
        for start in range(0, len(wanted), _STREAMS_PER_REQUEST):
            query = [f"webId={escape(each)}" for each in wanted[start : start + _STREAMS_PER_REQUEST]]
            streams = (await self._ask("/streamsets/value", query, deadline)).body["Items"]
            found |= {stream["WebId"]: stream.get("Value") or {} for stream in streams}
        return Reply({name: _sample(found[web_id]) for name, web_id in web_ids.items()}, 200)

    async def _recorded(
        self, web_ids: dict[str, str], deadline: float, start: str, end: str, max_count: int
    ) -> Reply:
        # PI cuts a range short without saying so: one value more than wanted shows that it did.
        query = [f"startTime={escape(start)}", f"endTime={escape(end)}", f"maxCount={max_count + 1}"]
        result = {}
        for name, web_id in web_ids.items():
            items = (await self._ask(f"/streams/{escape(web_id)}/recorded", query, deadline)).body["Items"]
            result[name] = {
                "values": [_sample(item) for item in items[:max_count]],
                "truncated": len(items) > max_count,
            }
        return Reply(result, 200)

    async def _write(
        self, request: Request, web_ids: dict[str, str], message_id: str, deadline: float
    ) -> Reply:
        values = request["write"]
        body = [
            {
                "WebId": web_ids[each["name"]],
                "Value": {"Timestamp": request["timestamp"], "Value": each["value"]},
            }
            for each in values
        ]
        query = ["updateOption=Replace", f"bufferOption={request['buffer']}"]
        answer = await self._ask("/streamsets/value", query, deadline, body, message_id)
        outcomes: list[Any] = (
            answer.body["Items"] if answer.status == 207 else [{"Substatus": answer.status}] * len(values)
        )
        if len(outcomes) != len(values):
            raise Unknown("PI wrote some of the values, and did not say which.", answer)
        report, failed, may_pass = {}, [], False
        for value, outcome in zip(values, outcomes, strict=True):
            status = outcome["Substatus"]
            if status < 300:
                report[value["name"]] = {"status": "buffered" if status == 202 else "written"}
            else:
                report[value["name"]] = {"status": "failed", "error": _errors(outcome) or f"status {status}"}
                failed.append(value)
                may_pass |= status in TEMPORARY_STATUSES or status >= 500
        reply = Reply(report, answer.status)
        if not failed:
            return reply
        problems = "; ".join(f"{each['name']}: {report[each['name']]['error']}" for each in failed)
        detail = f"PI did not take {len(failed)} of {len(values)} values. {problems}"
        raise (Temporary if may_pass else Permanent)(detail, reply, remaining=request | {"write": failed})

    async def check(self) -> AsyncIterator[str]:
        async for step in super().check():
            yield step
        yield "Sign in"
        await self._ask("/system/userinfo", [], self.deadline())


def _errors(body: Any) -> str:
    found = (body.get("Errors") or [body.get("Message")]) if isinstance(body, dict) else []
    messages = (each.get("Message") if isinstance(each, dict) else each for each in found)
    return " ".join(
        " ".join(map(str, each)) if isinstance(each, list) else str(each) for each in messages if each
    )


def _sample(item: dict[str, Any]) -> dict[str, Any]:
    """A state such as "I/O Timeout" comes with a number of its own, which must never pass for a reading."""
    value, time = item.get("Value"), item.get("Timestamp")
    state = value if isinstance(value, dict) else {}
    if item.get("Good") is not True or item.get("Errors") or state.get("IsSystem"):
        return {
            "value": None,
            "quality": "bad",
            "status": state.get("Name") or _errors(item) or "Bad",
            "time": time,
        }
    quality = "uncertain" if item.get("Questionable") else "good"
    sample = {"value": state.get("Name", value), "quality": quality, "time": time}
    return sample | {"unit": item["UnitsAbbreviation"]} if item.get("UnitsAbbreviation") else sample
