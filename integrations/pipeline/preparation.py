"""From a message's input to the request that its connector sends."""

from typing import Any

from asgiref.sync import async_to_sync

from integrations import bulky, rules
from integrations.access.callers import TERMINAL_CALLER, Caller
from integrations.catalogue import Link, Route
from integrations.connectors.base import CallContext, Job, Request
from integrations.connectors.failures import Business, Unsendable
from integrations.expressions import ExpressionError
from integrations.models import Definition
from integrations.transformers import reshape


class RuleFailed(Unsendable):
    """A Business Error rule could not be evaluated, so nobody knows whether it would have refused."""


async def prepare_request(route: Route, arguments: Any, caller: Caller) -> Request:
    """Touches no network. Raises Business or Unsendable."""
    if route.request_rules:
        judge(route.request_rules, input=arguments)
    definition = route.definition
    job = Job(route.operation, definition.content_type, arguments)
    if route.is_delivery:
        job.body = route.contract.finished_body_in(arguments)
    if route.transformer:
        job = await reshape(route.transformer, job)
    connection = route.link.connection
    if route.traits.needs_context:
        tool = definition.tool_name or definition.code
        job.context = CallContext(connection.application.code, tool, caller.identity)
    prepare = connection.connector.prepare
    return await bulky.work_on(job.body or job.arguments, prepare, job, connection.url, route.link.settings)


def judge(business_rules: list[rules.BusinessErrorRule], **context: Any) -> None:
    try:
        refusal = rules.first_refusal(business_rules, **context)
    except ExpressionError as error:
        raise RuleFailed(f"A Business Error rule could not be checked: {error}") from None
    if refusal:
        raise Business(refusal)


def preview(definition: Definition, arguments: Any, caller: Caller = TERMINAL_CALLER) -> Request:
    """What would be sent, for a Definition that need not be saved. It holds no secret.

    Raises InvalidArguments, Business or Unsendable.
    """
    route = Route(definition, Link(definition.connection), [])
    definition.known_destinations = None
    checked = route.contract.check(arguments)
    return async_to_sync(prepare_request)(route, checked, caller)
