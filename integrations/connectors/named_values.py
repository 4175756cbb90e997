"""For kinds that take values by name, where others send a body."""

from collections.abc import Iterable
from typing import Any

from integrations import exact_json
from integrations.connectors.base import Job
from integrations.connectors.failures import Unsendable
from integrations.contracts import FINISHED_BODY


def input_of(job: Job) -> Any:
    """The arguments, or what a finished body or a Transformer's text holds."""
    if job.body is None:
        return job.arguments
    try:
        return exact_json.loads(job.body)
    except exact_json.InvalidJson as error:
        raise Unsendable(f"The body must be JSON: {error}.") from None


def value_named(name: str, given: Any) -> Any:
    if not isinstance(given, dict):
        raise Unsendable(f"The input must be an object that holds {name}.")
    if name not in given:
        raise Unsendable(f"The input has no {name}.")
    return given[name]


def check_given(names: Iterable[str], always_given: set[str] | None, otherwise: str) -> None:
    if always_given is None or always_given == {FINISHED_BODY}:
        return
    for name in names:
        if name not in always_given:
            raise ValueError(f"{name} must be a parameter that is required or has a default, or {otherwise}.")


def object_of(job: Job) -> dict[str, Any]:
    if not isinstance(given := input_of(job), dict):
        raise Unsendable("The input must be an object of named values.")
    return given
