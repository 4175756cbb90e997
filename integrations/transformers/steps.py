"""The two places where a Transformer meets a message."""

from dataclasses import replace
from typing import Any

from integrations import exact_json, media, xml_data
from integrations.connectors.base import Job
from integrations.connectors.failures import Unsendable
from integrations.contracts import FINISHED_BODY, Contract, InvalidArguments
from integrations.transformers.kinds import Body, Transformer, TransformerError


def read_body(body: Any, content_type: str) -> Any:
    """A body as a Transformer sees it: JSON, XML and forms as data, all else as text. Raises ValueError."""
    match media.family(content_type):
        case "json":
            return exact_json.loads(body)
        case "xml":
            root = media.parse_xml(body)
            return xml_data.document_to_data(root)
        case "form" if body.lstrip().startswith(("{", "[")):  # as curl labels JSON unless told otherwise
            return exact_json.loads(body)
        case "form":
            return media.parse_form(body.strip(), strict_parsing=True, errors="strict")
    return body


def seen_as_input(arguments: Any, body: str | None, content_type: str) -> Any:
    try:
        return arguments if body is None else read_body(body, content_type)
    except ValueError as error:
        raise TransformerError(f"The body is not {content_type}: {error}.") from None


async def for_producer(transformer: Transformer, sent: Any, contract: Contract) -> Any:
    """What a producer sent, as arguments for the contract to check. Raises InvalidArguments."""
    try:
        body = contract.finished_body_in(sent) if contract.body_type else None
        result = await transformer.apply(seen_as_input(sent, body, contract.body_type or ""))
    except TransformerError as error:
        raise InvalidArguments([f"The producer's Transformer refused it. {error}"]) from None
    if not contract.body_type:
        return exact_json.loads(result) if isinstance(result, Body) else result
    if not isinstance(result, Body) and media.family(contract.body_type) != "json":
        raise InvalidArguments([f"The producer's Transformer must write {contract.body_type} as text."])
    return {FINISHED_BODY: str(result) if isinstance(result, Body) else exact_json.dumps(result)}


async def reshape(transformer: Transformer, job: Job) -> Job:
    """Data replaces the arguments. A finished body leaves them, for the path and the headers.

    Raises Unsendable.
    """
    try:
        given = seen_as_input(job.arguments, job.body, job.content_type)
        result = await transformer.apply(given)
    except TransformerError as error:
        raise Unsendable(str(error)) from None
    if isinstance(result, Body):
        return replace(job, arguments=given, body=str(result))
    return replace(job, arguments=result, body=None)
