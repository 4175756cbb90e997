from typing import Any

from lxml import etree

from integrations import bulky, xml_data
from integrations.api.http import Answer, ApiError, ApiRequest
from integrations.api.producers import ProducerView
from integrations.api.webservice import answers, wsdl
from integrations.api.webservice.shapes import Shape, code_of
from integrations.catalogue import Route
from integrations.connectors.soap import envelope as soap_envelope
from integrations.connectors.soap.envelope import SOAP_11, SOAP_12
from integrations.contracts import FINISHED_BODY, IDEMPOTENCY_KEY
from integrations.transformers.steps import read_body

# HTTP clients act on these statuses, so they are kept; any other Fault has SOAP's own.
_KEPT_STATUSES = (401, 403, 405, 429, 503)


class WebServiceView(ProducerView):
    """An Application's WSDL by GET, and its operations by POST."""

    schema = None
    version = SOAP_11

    async def serve(self, request: ApiRequest, **kwargs: str) -> Answer:
        if request.headers.get("content-type", "").lower().startswith("application/soap+xml"):
            self.version = SOAP_12
        try:
            return await super().serve(request, **kwargs)
        except ApiError as error:
            keeps_status = error.status in _KEPT_STATUSES or request.method == "GET"
            return answers.fault(
                self.version,
                error.message,
                blames_server=error.status >= 500,
                status=error.status if keeps_status else None,
                headers=error.answer().headers,
            )

    async def get(self, request: ApiRequest, application: str) -> Answer:
        routes = self.catalogue.by_code[self.application(application).pk]
        operations = [
            (code, route.definition.description, _shape(route))
            for code, route in sorted(routes.items())
            if self._is_offered(route)
        ]
        if not operations:
            raise ApiError(404, "not_found", 'No Delivery within reach has "Enable WebService (WSDL)" on.')
        address = request.public_url + request.path
        return Answer(200, wsdl.document(application, address, operations), (), b"text/xml; charset=utf-8")

    async def post(self, request: ApiRequest, application: str) -> Answer:
        routes = self.catalogue.by_code[self.application(application).pk]
        element = await bulky.work_on(request.body, self._operation_in, request)
        operation, namespace = etree.QName(element), wsdl.namespace_of(application)
        route = routes.get(code_of(operation.localname))
        if operation.namespace != namespace or not route or not self._is_offered(route):
            problem = f"This credential can use no such operation in the namespace {namespace}. See ?wsdl."
            raise ApiError(404, "not_found", problem)
        arguments = await bulky.work_on(request.body, lambda: _shape(route).read(xml_data.to_data(element)))
        key = arguments.pop(IDEMPOTENCY_KEY, None) if isinstance(arguments, dict) else None
        key = key or request.headers.get("idempotency-key")
        if route.contract.body_type and route.producer_transformer(self.caller):
            arguments = _unwrapped(arguments, route.contract.body_type)
        receipt = await self.hand_over(request, route, "soap", arguments, key)
        return answers.of_receipt(receipt, operation, self.version)

    def _is_offered(self, route: Route) -> bool:
        return route.definition.webservice and route.takes_calls_from(self.caller)

    def _operation_in(self, request: ApiRequest) -> etree._Element:
        try:
            body = soap_envelope.read_body(request.body, request.headers.get("content-type", ""))
            self.version = etree.QName(body).namespace or SOAP_11
            operations = list(body.iterchildren(etree.Element))
            if len(operations) != 1:
                raise ValueError("its Body must hold exactly one operation")
        except (ValueError, LookupError) as error:
            raise ApiError(400, "invalid_body", f"The request cannot be read: {error}.") from None
        return operations[0]


def _unwrapped(arguments: Any, content_type: str) -> Any:
    """A producer's Transformer reads the finished body itself, as it does over REST."""
    body = arguments.get(FINISHED_BODY) if isinstance(arguments, dict) else None
    try:
        return read_body(body, content_type) if isinstance(body, str) else arguments
    except ValueError as error:
        raise ApiError(
            400, "invalid_body", f"{FINISHED_BODY} must parse as {content_type}: {error}."
        ) from None


def _shape(route: Route) -> Shape:
    if Shape not in route.memo:
        route.memo[Shape] = Shape.of(route.contract)
    return route.memo[Shape]
