"""From a message's input to the request that its connector sends."""

from typing import Any

from asgiref.sync import async_to_sync

from integrations import rules
from integrations.catalogue import Link, Route
from integrations.connectors.base import Job, Request
from integrations.connectors.failures import Business, Unsendable
from integrations.contracts import FINISHED_BODY
from integrations.expressions import ExpressionError
from integrations.models import Definition


class RuleFailed(Unsendable):
    """A Business Error rule could not be evaluated, so nobody knows whether it would have refused."""


async def prepare_request(route: Route, arguments: Any) -> Request:
    """Touches no network. Raises Business or Unsendable."""
    if route.request_rules:
        judge(route.request_rules, input=arguments)
    definition = route.definition
    job = Job(route.operation, definition.content_type, arguments)
    if _is_finished_body(route, arguments):
        job.body = arguments[FINISHED_BODY]
    connection = route.link.connection
    return connection.connector.prepare(job, connection.url, route.link.settings)


def judge(business_rules: list[rules.BusinessErrorRule], **context: Any) -> None:
    try:
        refusal = rules.first_refusal(business_rules, **context)
    except ExpressionError as error:
        raise RuleFailed(f"A Business Error rule could not be checked: {error}") from None
    if refusal:
        raise Business(refusal)


def preview(definition: Definition, arguments: Any) -> Request:
    """What would be sent, for a Definition that need not be saved. It holds no secret.

    Raises InvalidArguments, Business or Unsendable.
    """
    route = Route(definition, Link(definition.connection), [])
    definition.known_destinations = None
    checked = route.contract.check(arguments)
    return async_to_sync(prepare_request)(route, checked)


def _is_finished_body(route: Route, arguments: Any) -> bool:
    """Judged by the input, since the contract may have changed while the message waited."""
    if not (isinstance(arguments, dict) and len(arguments) == 1 and FINISHED_BODY in arguments):
        return False
    declared = FINISHED_BODY in route.contract.properties and not route.contract.body_type
    return route.is_delivery and not declared and isinstance(arguments[FINISHED_BODY], str)
