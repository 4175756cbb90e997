"""The REST API through which other systems hand the hub their data."""

from typing import Any
from urllib.parse import parse_qsl

from integrations import bulky, exact_json, media
from integrations.access.callers import Caller
from integrations.api import described
from integrations.api.http import Answer, ApiError, ApiRequest, json_answer
from integrations.api.view import HubView
from integrations.catalogue import Route
from integrations.contracts import FINISHED_BODY
from integrations.models import Message
from integrations.models.message import PENDING
from integrations.pipeline import receipts
from integrations.pipeline.refusals import Refused
from integrations.pipeline.rows import Row
from integrations.pipeline.submit import Call, submit
from integrations.transformers import read_body

_REFUSALS = {"not_found": 404, "invalid_arguments": 400, "rate_limited": 429, "unavailable": 503}  # else 409


class ProducerView(HubView):
    """What REST and SOAP share."""

    async def hand_over(
        self, request: ApiRequest, route: Route, origin: str, arguments: Any, key: Any
    ) -> receipts.Receipt:
        call = Call(self.catalogue, route, self.caller, origin, arguments, idempotency_key=key)
        try:
            receipt = await submit(self.hub, call)
        except Refused as refusal:
            headers = [("retry-after", str(refusal.retry_after))] if refusal.retry_after else []
            message = self.catalogue.scanner.clean_text(refusal.message)
            raise ApiError(_REFUSALS.get(refusal.code, 409), refusal.code, message, headers) from None
        request.summary += f" message={receipt.row.uid} status={receipt.row.status}"
        return receipt


class DefinitionView(ProducerView):
    is_delivery: bool

    async def post(self, request: ApiRequest, application: str, code: str) -> Answer:
        route = self.catalogue.by_code[self.application(application).pk].get(code)
        if not (route and route.is_delivery == self.is_delivery and route.takes_calls_from(self.caller)):
            raise ApiError(
                404, "not_found", "There is no Definition with this code that this credential can use."
            )
        key = request.headers.get("idempotency-key")
        sent = await bulky.work_on(request.body, _sent, request, route, self.caller)
        receipt = await self.hand_over(request, route, "rest", sent, key)
        return json_answer(receipt.fields(), _http_status(receipt.row))


@described.delivery
class DeliveryView(DefinitionView):
    is_delivery = True


@described.collector
class CollectorView(DefinitionView):
    is_delivery = False


@described.message
class MessageView(HubView):
    async def get(self, request: ApiRequest, uid: str) -> Answer:
        own = Message.objects.filter(uid=uid, caller=self.caller.id).exclude(origin="forward")
        for receipt in await self.hub.database(receipts.read, self.catalogue, own, True):
            if self.caller.may_use(receipt.route):
                if not receipt.route.is_delivery or receipt.row.origin not in ("rest", "soap"):
                    receipt.reply = None  # what an agent may see is decided on the MCP side
                return json_answer(receipt.fields_with_history())
        raise ApiError(404, "not_found", "This credential sent no message with this id.")


def _sent(request: ApiRequest, route: Route, caller: Caller) -> Any:
    content_type = request.headers.get("content-type") or "application/json"
    is_xml, is_reshaped = media.family(content_type) == "xml", route.producer_transformer(caller) is not None
    try:
        if route.contract.body_type and not is_reshaped:
            return {FINISHED_BODY: request.body.decode(media.charset(content_type) or "utf-8")}
        if not request.body.strip():
            return dict(parse_qsl(request.scope["query_string"].decode(), errors="strict"))
        if is_reshaped:  # any shape will do; XML may name its own character set
            charset = media.charset(content_type)
            body = request.body if is_xml and not charset else request.body.decode(charset or "utf-8")
            return read_body(body, content_type)
        if is_xml:
            raise ValueError("send the arguments as a JSON object")
        return exact_json.loads(request.body)
    except (ValueError, LookupError) as error:
        raise ApiError(400, "invalid_body", f"The body cannot be read: {error}.") from None


def _http_status(row: Row) -> int:
    if row.status == "done":
        return 200
    if row.status in PENDING:
        return 202
    return 502 if row.status == "error" and row.reason != "unsendable" else 422
