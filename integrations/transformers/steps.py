"""The two places where a Transformer meets a message."""

from dataclasses import replace
from typing import Any

from integrations import exact_json, media
from integrations.connectors.base import Job
from integrations.connectors.failures import Unsendable
from integrations.contracts import FINISHED_BODY, Contract, InvalidArguments
from integrations.transformers.kinds import Body, Transformer, TransformerError


def read_body(body: str, content_type: str) -> Any:
    """A finished body as a Transformer sees it: JSON, XML and forms as data, all else as text."""
    from integrations.connectors import http_bodies

    return http_bodies.read(body.encode(), content_type.partition(";")[0]) if body else body


async def for_producer(transformer: Transformer, sent: Any, contract: Contract) -> Any:
    """What a producer sent, as arguments for the contract to check. Raises InvalidArguments."""
    try:
        result = await transformer.apply(sent)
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
    given = job.arguments if job.body is None else read_body(job.body, job.content_type)
    try:
        result = await transformer.apply(given)
    except TransformerError as error:
        raise Unsendable(str(error)) from None
    if isinstance(result, Body):
        return replace(job, arguments=given, body=str(result))
    return replace(job, arguments=result, body=None)
